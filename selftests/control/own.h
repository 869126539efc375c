/* SPDX-License-Identifier: MIT */
/* For tests that are traced programs themselves. Natively, they start with no producer. */
#ifndef KTRACE_TEST_CONTROL_OWN_H
#define KTRACE_TEST_CONTROL_OWN_H

#include <ktrace/control.h>

#include "harness.h"

#define TARGET kt_build_path("selftests/control/progs/target")

/* What note() has been told, a line each. */
static char *notes = "";

static inline void note(void *context, const char *message)
{
	(void)context;
	notes = kt_format("%s%s\n", notes, message);
	errno = EDOM;
}

/* Cases are forks of one program, and would share its producer. */
static inline void take_own_producer(void)
{
	if (!ktrace_status() && ktrace_attach())
		kt_die("cannot attach: %s", ktrace_status_text());
}

static inline char *temp_path(const char *name)
{
	return kt_format("%s/%s", kt_temp_dir(), name);
}

static inline int status_of(pid_t child)
{
	int status = -1;

	waitpid(child, &status, 0);
	return status;
}

#endif
