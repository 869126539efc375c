/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What rules say about functions, each of which they see as the event func:NAME. */
#ifndef KTRACE_COMMON_FUNCTION_RULES_H
#define KTRACE_COMMON_FUNCTION_RULES_H

#include "common/abi/rules.h"

#define KTRACE_FUNCTION_CATEGORY "func"

struct ktrace_function_choice {
	bool is_on; /* for all functions, unless .needs_names */
	bool needs_names;
	bool needs_paths;
	__u32 depth; /* 0 for no limit */
};

void ktrace_function_choice(struct ktrace_function_choice *choice, const struct ktrace_rules *own,
			    const struct ktrace_rules *tool);

/* 1 for "func:depth=N", -EINVAL if N is no number, and 0 for any other pattern. */
int ktrace_function_depth(const char *pattern, __u32 *depth);

/* Whether a pattern speaks of functions in so many words. */
bool ktrace_is_function_rule(const char *pattern);

#endif
