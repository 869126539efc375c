/* SPDX-License-Identifier: MIT */
/* Kernel events and their fields by name: their IDs and layouts differ between kernels. */
#ifndef KTRACE_READ_KERNEL_EVENT_H
#define KTRACE_READ_KERNEL_EVENT_H

#include "read/catalog.h"

static inline bool ktrace_event_is(const struct ktrace_read_event *event, const char *category,
				   const char *name)
{
	return event->type->source == KTRACE_READ_KERNEL && !strcmp(event->type->name, name) &&
	       !strcmp(event->type->category, category);
}

/* The value of the field called @name: all zeros if there is none. */
static inline const struct ktrace_read_value *ktrace_event_value(
	const struct ktrace_read_event *event, const char *name)
{
	static const struct ktrace_read_value none = { .data = "" };
	__u32 i;

	for (i = 0; i < event->type->nr_fields; i++) {
		if (!strcmp(event->type->fields[i].name, name))
			return &event->values[i];
	}
	return &none;
}

#endif
