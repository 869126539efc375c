/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a printf format will do with each argument, which decides what a writer captures. */
#ifndef KTRACE_COMMON_FORMAT_PLAN_H
#define KTRACE_COMMON_FORMAT_PLAN_H

#include "common/abi/base.h"

#define KTRACE_NO_PRECISION (-1)

struct ktrace_format_use {
	bool string; /* some %s or %ls reads through it */
	bool wide; /* that is %ls */
	bool address; /* some other conversion prints it */
	int precision; /* the most that any of those reads, or KTRACE_NO_PRECISION */
	int precision_from; /* the argument that holds it instead, from 0, or -1 */
};

struct ktrace_format_plan {
	struct ktrace_format_use uses[KTRACE_MAX_FIELDS];
	bool uses_errno; /* it has %m */
};

void ktrace_format_plan(struct ktrace_format_plan *plan, const char *format);

#endif
