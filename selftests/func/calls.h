/* SPDX-License-Identifier: MIT */
/* What the tests of function tracing share. */
#ifndef KTRACE_SELFTESTS_FUNC_CALLS_H
#define KTRACE_SELFTESTS_FUNC_CALLS_H

#include "selftest.h"

/* Gives the commands that follow an empty place to trace to. */
void calls_start(void);
char *calls_subject(const char *name);

/*
 * The calls among @events, as "main(parse run(step))", with " | " between threads. An entry alone
 * is "name!", and a call that did not return "name(". It dies if a return is not its call's.
 */
char *calls_shape(const json_t *events);
/* The shape of what has been traced since calls_start(). */
char *calls_traced(void);
/* The same for one subject's run, which must succeed. @prefix may set variables. */
char *calls_of(const char *prefix, const char *subject, const char *arguments);
size_t calls_count(const json_t *events, const char *name);

#endif
