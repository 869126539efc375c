// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "catalog.h"
#include "event_copy.h"

static const void *keep(char **at, const void *data, size_t length)
{
	char *copy = *at;

	if (!data)
		return NULL;
	*at = mempcpy(copy, data, length);
	return copy;
}

void *ktrace_event_copy(const struct ktrace_read_event *event, size_t size)
{
	const struct ktrace_read_type *type = event->type;
	size_t total = size + type->nr_fields * sizeof(*event->values), i;
	struct ktrace_read_value *values;
	struct ktrace_read_event *copy;
	char *at;

	total += event->text ? event->text_length : 0;
	for (i = 0; i < type->nr_fields; i++)
		total += ktrace_type_is_variable(type->fields[i].type) ? event->values[i].length :
									 0;
	copy = calloc(1, total);
	if (!copy)
		return NULL;
	*copy = *event;
	values = (struct ktrace_read_value *)((char *)copy + size);
	copy->values = values;
	at = (char *)(values + type->nr_fields);
	for (i = 0; i < type->nr_fields; i++) {
		values[i] = event->values[i];
		if (ktrace_type_is_variable(type->fields[i].type))
			values[i].data = keep(&at, values[i].data, values[i].length);
	}
	copy->text = keep(&at, event->text, event->text_length);
	return copy;
}
