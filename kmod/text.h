/* SPDX-License-Identifier: GPL-2.0-only */
/* A program's event, put into tracefs in the program's own context. */
#ifndef KTRACE_TEXT_H
#define KTRACE_TEXT_H

#include "producer.h"

/* A tracepoint's strings, escaped. */
struct ktrace_text {
	const char *category;
	const char *name;
	const char *body;
};

#ifdef CONFIG_KTRACE_TRACEFS
int ktrace_text_emit(struct ktrace_producer *producer, const void __user *user);
void ktrace_line(const char *line, size_t length);
#else
static inline int ktrace_text_emit(struct ktrace_producer *producer, const void __user *user)
{
	return -EOPNOTSUPP;
}
#endif

#endif
