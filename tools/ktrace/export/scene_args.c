// SPDX-License-Identifier: MIT
/* An event's values as a slice's or a mark's arguments. */
#include "scene_parts.h"

static bool is_taken(const struct scene *scene, const char *name, __u32 count)
{
	__u32 i;

	for (i = 0; i < count; i++) {
		if (!strcmp(scene->args[i].name, name))
			return true;
	}
	return false;
}

/* A name that one of the first @rivals arguments has already becomes "name#2", as in a type. */
static void add(struct scene *scene, const char *name, __u32 rivals, __u32 type,
		const struct ktrace_read_value *value)
{
	const char *distinct = name;
	unsigned int number = 2;

	for (; is_taken(scene, distinct, rivals); rivals = scene->nr_args) {
		char buffer[KTRACE_MAX_NAME + KTRACE_PUT_MAX + 1];
		size_t length = strnlen(name, KTRACE_MAX_NAME);

		memcpy(buffer, name, length);
		buffer[length] = '#';
		length = ktrace_put_unsigned(buffer + length + 1, number++) - buffer;
		distinct = export_string(scene->job, buffer, length);
	}
	scene->args[scene->nr_args++] = (struct scene_arg){ distinct, type, *value };
}

void scene_add_number(struct scene *scene, const char *name, __u32 type, __u64 value)
{
	add(scene, name, scene->nr_args, type, &(struct ktrace_read_value){ .u = value });
}

void scene_add_values(struct scene *scene, const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;
	struct ktrace_read_value text = { 0 };
	bool follows_begin = scene->nr_args;
	size_t length;
	__u32 i;

	for (i = 0; i < type->nr_fields && i < KTRACE_READ_MAX_FIELDS; i++)
		add(scene, type->fields[i].name, follows_begin ? scene->nr_args : 0,
		    type->fields[i].type, &event->values[i]);
	text.data = ktrace_reader_text(scene->job->reader, event, &length);
	if (text.data) {
		text.length = length;
		add(scene, "text", scene->nr_args, KTRACE_TYPE_STRING, &text);
	}
	if (event->flags & KTRACE_READ_TRUNCATED)
		scene_add_number(scene, "truncated", KTRACE_TYPE_BOOL, 1);
}
