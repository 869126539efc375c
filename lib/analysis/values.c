// SPDX-License-Identifier: MIT
#include "common/abi/schema.h"
#include "values.h"

__u64 analysis_value_key(__u32 type, const struct ktrace_read_value *value)
{
	__u64 hash = value->length;
	__u32 i;

	if (!ktrace_type_is_variable(type))
		return value->u;
	for (i = 0; i < value->length; i++)
		hash = analysis_mix(hash + 1) ^ ((const __u8 *)value->data)[i];
	return hash;
}

static bool has_bytes(const struct analysis_args *args, __u32 i)
{
	return ktrace_type_is_variable(args->fields[i].type) && args->values[i].data;
}

/* Returns room for @extra bytes after the copy. */
static char *keep(struct analysis_args *args, struct ktrace_buffer *kept, size_t extra)
{
	size_t size = args->count * sizeof(*args->values) + extra;
	struct ktrace_read_value *values;
	char *at;
	__u32 i;

	for (i = 0; i < args->count; i++)
		size += has_bytes(args, i) ? args->values[i].length : 0;
	values = analysis_need(ktrace_buffer_reserve(kept, size));
	at = (char *)(values + args->count);
	for (i = 0; i < args->count; i++) {
		values[i] = args->values[i];
		if (has_bytes(args, i)) {
			values[i].data = memcpy(at, values[i].data, values[i].length);
			at += values[i].length;
		}
	}
	args->values = values;
	return at;
}

void analysis_keep_args(struct analysis_args *args, struct ktrace_buffer *kept)
{
	if (args->count)
		keep(args, kept, 0);
}

void analysis_keep_event(struct ktrace_read_event *event, struct ktrace_buffer *kept)
{
	struct analysis_args args = analysis_event_args(event);
	char *text = keep(&args, kept, event->text ? event->text_length : 0);

	event->values = args.values;
	if (event->text)
		event->text = memcpy(text, event->text, event->text_length);
}
