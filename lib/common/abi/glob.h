/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Patterns that choose events: NAME, CATEGORY, CATEGORY:NAME, each perhaps with @PATH. */
#ifndef KTRACE_COMMON_ABI_GLOB_H
#define KTRACE_COMMON_ABI_GLOB_H

#include "base.h"

/* Globs that point into a pattern's text. A part that it lacks has length 0 and no text. */
struct ktrace_glob {
	const char *text;
	size_t length;
};

struct ktrace_pattern {
	struct ktrace_glob category;
	struct ktrace_glob name; /* without .category, it may match the category as well */
	struct ktrace_glob path;
};

bool ktrace_glob_match(struct ktrace_glob glob, const char *text);
void ktrace_pattern_split(struct ktrace_pattern *pattern, const char *text);
bool ktrace_pattern_match(const struct ktrace_pattern *pattern, const char *category,
			  const char *name, const char *file);

#endif
