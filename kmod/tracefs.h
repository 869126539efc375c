/* SPDX-License-Identifier: GPL-2.0-only */
/* A program's event, put into tracefs in the program's own context. */
#ifndef KTRACE_TRACEFS_H
#define KTRACE_TRACEFS_H

#include "producer.h"

struct ktrace_string {
	const char *data;
	u32 size; /* with its NUL */
};

/* A tracepoint's strings, escaped. */
struct ktrace_text {
	struct ktrace_string category;
	struct ktrace_string name;
	struct ktrace_string body;
};

#ifdef CONFIG_KTRACE_TRACEFS
int ktrace_tracefs_emit(struct ktrace_producer *producer, struct ktrace_call_text *call);
void ktrace_perfetto_emit(const struct ktrace_call_text *call, const struct ktrace_event *event,
			  const struct ktrace_text *text);
void ktrace_line(const char *line, size_t length);
#else
static inline int ktrace_tracefs_emit(struct ktrace_producer *producer,
				      struct ktrace_call_text *call)
{
	return -EOPNOTSUPP;
}
#endif

#endif
