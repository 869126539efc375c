// SPDX-License-Identifier: MIT
#include <ctype.h>

#include "common/format/format.h"
#include "words.h"

void export_add_value(struct ktrace_text *out, __u32 type, const struct ktrace_read_value *value)
{
	const struct ktrace_datum datum = ktrace_value_datum(type, value);

	if (ktrace_type_is_variable(type) && value->flags & KTRACE_READ_VALUE_NULL)
		export_literal(out, "(null)");
	else if (type == KTRACE_TYPE_STRING)
		ktrace_text_escaped(out, value->data, value->length);
	else if (type == KTRACE_TYPE_BYTES)
		ktrace_text_bytes(out, value->data, value->length);
	else
		ktrace_format_value(out, type, &datum);
}

void export_add_fields(struct ktrace_text *out, const struct ktrace_read_event *event, __u32 first)
{
	__u32 i;

	for (i = first; i < event->type->nr_fields; i++) {
		const struct ktrace_read_field *field = &event->type->fields[i];
		const struct ktrace_datum datum = ktrace_value_datum(field->type,
								     &event->values[i]);

		if (i > first)
			ktrace_text_char(out, ' ');
		export_add_escaped(out, field->name);
		ktrace_text_char(out, '=');
		ktrace_format_value(out, field->type, &datum);
	}
}

void export_add_title(struct ktrace_text *out, const struct ktrace_read_type *type)
{
	if (!export_is_function(type) || !*type->name) {
		export_add_escaped(out, type->category);
		ktrace_text_char(out, ':');
	}
	export_add_escaped(out, type->name);
}

const char *export_kind_suffix(const struct ktrace_read_type *type)
{
	static const char *const suffixes[KTRACE_READ_LOST + 1] = {
		[KTRACE_READ_BEGIN] = "_begin",		  [KTRACE_READ_END] = "_end",
		[KTRACE_READ_FLOW_BEGIN] = "_flow_begin", [KTRACE_READ_FLOW_STEP] = "_flow_step",
		[KTRACE_READ_FLOW_END] = "_flow_end",
	};

	return suffixes[type->kind] ?: "";
}

const char *export_kind_key(const struct ktrace_read_type *type)
{
	if (type->kind == KTRACE_READ_LOST)
		return "count";
	if (type->kind >= KTRACE_READ_FLOW_BEGIN)
		return "flow";
	return type->kind >= KTRACE_READ_BEGIN ? "span" : NULL;
}

__u64 export_kind_value(const struct ktrace_read_event *event)
{
	if (event->type->kind == KTRACE_READ_LOST)
		return event->count;
	return event->type->kind >= KTRACE_READ_FLOW_BEGIN ? event->flow : event->span;
}

/*
 * Each run of other characters becomes one underscore: "vq->index" is "vq_index". None leads, as
 * babeltrace2 takes "_x" and "x" for one name.
 */
static void add_identifier(struct ktrace_text *out, const char *name)
{
	bool in_gap = false;

	for (; *name; name++) {
		if (!isascii(*name) || !(isalnum(*name) || (*name == '_' && out->length))) {
			in_gap = out->length;
			continue;
		}
		if (in_gap)
			ktrace_text_char(out, '_');
		if (!out->length && isdigit(*name))
			ktrace_text_char(out, 'n');
		ktrace_text_char(out, *name);
		in_gap = false;
	}
	if (!out->length)
		export_literal(out, "value");
}

const char *export_identifier(const struct export_job *job, struct ktrace_map *taken,
			      const char *name)
{
	char buffer[KTRACE_MAX_NAME];
	struct ktrace_text text = { .data = buffer, .room = sizeof(buffer) - KTRACE_PUT_MAX - 1 };
	const char *stem, *result;
	uintptr_t number;

	add_identifier(&text, name);
	stem = result = export_string(job, buffer, text.length);
	/* A stem's entry is the last number that was tried for it. */
	number = (uintptr_t)ktrace_map_get(taken, (uintptr_t)stem) ?: 1;
	while (ktrace_map_get(taken, (uintptr_t)result)) {
		buffer[text.length] = '_';
		result = export_string(job, buffer,
				       ktrace_put_unsigned(buffer + text.length + 1, ++number) -
					       buffer);
	}
	export_need(ktrace_map_set(taken, (uintptr_t)result, (void *)1));
	export_need(ktrace_map_set(taken, (uintptr_t)stem, (void *)number));
	return result;
}
