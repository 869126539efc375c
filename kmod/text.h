/* SPDX-License-Identifier: GPL-2.0-only */
/* A program's event, put into tracefs in the program's own context. */
#ifndef KTRACE_TEXT_H
#define KTRACE_TEXT_H

#include "producer.h"

/* One call's strings. All but .given are escaped and end with a NUL. */
struct ktrace_text {
	char given[KTRACE_MAX_TEXT];
	char escaped[KTRACE_MAX_TEXT + 1];
	char category[KTRACE_MAX_NAME + 1];
	char name[KTRACE_MAX_NAME + 1];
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
