/* SPDX-License-Identifier: MIT */
/* Copies of values, which outlast the reader's next event. */
#ifndef KTRACE_ANALYSIS_VALUES_H
#define KTRACE_ANALYSIS_VALUES_H

#include "base.h"

/* Named values. The fields must outlast every copy. */
struct analysis_args {
	const struct ktrace_read_field *fields;
	const struct ktrace_read_value *values;
	__u32 count;
};

static inline struct analysis_args analysis_event_args(const struct ktrace_read_event *event)
{
	return (struct analysis_args){ event->type->fields, event->values, event->type->nr_fields };
}

/* Equal values of one @type have equal keys, and others almost never do. */
__u64 analysis_value_key(__u32 type, const struct ktrace_read_value *value);

/* These copy what their first argument points to into @kept, and point it there. */
void analysis_keep_args(struct analysis_args *args, struct ktrace_buffer *kept);
void analysis_keep_event(struct ktrace_read_event *event, struct ktrace_buffer *kept);

#endif
