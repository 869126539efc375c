// SPDX-License-Identifier: MIT
#include "common/format/format.h"
#include "common/function_rules.h"
#include "calls.h"

void dump_add_text(struct dump *dump, const char *text)
{
	ktrace_text_escaped(&dump->out, text, strlen(text));
}

void dump_add_name(struct dump *dump, const struct ktrace_read_type *type)
{
	if (strcmp(type->category, KTRACE_FUNCTION_CATEGORY) != 0) {
		dump_add_text(dump, type->category);
		dump_literal(dump, ":");
	}
	dump_add_text(dump, type->name);
}

void dump_add_values(struct dump *dump, const struct ktrace_read_event *event)
{
	size_t length, i;
	const char *text = ktrace_reader_text(dump->reader, event, &length);

	if (ktrace_read_is_break(event))
		ktrace_text_string(&dump->out, ktrace_read_reason_text(event->reason));
	else if (event->type->kind == KTRACE_READ_LOST)
		ktrace_text_unsigned(&dump->out, event->count);
	if (text)
		ktrace_text_escaped(&dump->out, text,
				    length - (length && text[length - 1] == '\n'));
	for (i = 0; !text && i < event->type->nr_fields; i++) {
		const struct ktrace_read_field *field = &event->type->fields[i];
		struct ktrace_datum datum = ktrace_value_datum(field->type, &event->values[i]);

		ktrace_text_string(&dump->out, i ? ", " : "");
		dump_add_text(dump, field->name);
		dump_literal(dump, "=");
		ktrace_format_value(&dump->out, field->type, &datum);
	}
}

void dump_add_duration(struct dump *dump, __u64 ns)
{
	char digits[32];
	struct ktrace_text text = { .data = digits, .room = sizeof(digits) };

	dump_duration(&text, ns);
	ktrace_text_fill(&dump->out, ' ',
			 DUMP_DURATION_WIDTH - ktrace_min(text.length, DUMP_DURATION_WIDTH));
	ktrace_text_add(&dump->out, digits, text.length);
}
