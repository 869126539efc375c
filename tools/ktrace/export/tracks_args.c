// SPDX-License-Identifier: MIT
/* An event's values as a slice's or a mark's arguments. */
#include "tracks_parts.h"

static bool is_taken(const struct tracks *tracks, const char *name, __u32 count)
{
	__u32 i;

	for (i = 0; i < count; i++) {
		if (!strcmp(tracks->args[i].name, name))
			return true;
	}
	return false;
}

/* A name that one of the first @rivals arguments has already becomes "name#2", as in a type. */
static void add(struct tracks *tracks, const char *name, __u32 rivals, __u32 type,
		const struct ktrace_read_value *value)
{
	const char *distinct = name;
	unsigned int number = 2;

	for (; is_taken(tracks, distinct, rivals); rivals = tracks->nr_args) {
		char buffer[KTRACE_MAX_NAME + KTRACE_PUT_MAX + 1];
		size_t length = strnlen(name, KTRACE_MAX_NAME);

		memcpy(buffer, name, length);
		buffer[length] = '#';
		length = ktrace_put_unsigned(buffer + length + 1, number++) - buffer;
		distinct = export_string(tracks->job, buffer, length);
	}
	tracks->args[tracks->nr_args++] = (struct track_arg){ distinct, type, *value };
}

void tracks_add_value(struct tracks *tracks, const char *name, __u32 type,
		      const struct ktrace_read_value *value)
{
	add(tracks, name, tracks->nr_args, type, value);
}

void tracks_add_number(struct tracks *tracks, const char *name, __u32 type, __u64 value)
{
	add(tracks, name, tracks->nr_args, type, &(struct ktrace_read_value){ .u = value });
}

void tracks_add_values(struct tracks *tracks, const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;
	struct ktrace_read_value text = { 0 };
	bool follows_begin = tracks->nr_args;
	size_t length;
	__u32 i;

	for (i = 0; i < type->nr_fields && i < KTRACE_READ_MAX_FIELDS; i++)
		add(tracks, type->fields[i].name, follows_begin ? tracks->nr_args : 0,
		    type->fields[i].type, &event->values[i]);
	text.data = ktrace_reader_text(tracks->job->reader, event, &length);
	if (text.data) {
		text.length = length;
		if (type->kind == KTRACE_READ_BEGIN)
			text.data = memcpy(cli_need(ktrace_buffer_reserve(&tracks->text, length)),
					   text.data, length);
		add(tracks, "text", tracks->nr_args, KTRACE_TYPE_STRING, &text);
	}
	if (event->flags & KTRACE_READ_TRUNCATED)
		tracks_add_number(tracks, "truncated", KTRACE_TYPE_BOOL, 1);
}
