/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The names that someone may have meant by a rule that matches nothing. Not for the kernel. */
#ifndef KTRACE_COMMON_NEAREST_H
#define KTRACE_COMMON_NEAREST_H

#include "common/abi/base.h"

#define KTRACE_NEAREST_COUNT 3
#define KTRACE_NEAREST_NAME (2 * KTRACE_MAX_NAME + 2)
#define KTRACE_NEAREST_TEXT (KTRACE_NEAREST_COUNT * (KTRACE_NEAREST_NAME + 8) + 32)

struct ktrace_nearest {
	char wanted[KTRACE_NEAREST_NAME];
	bool is_prefix;
	unsigned int count;
	unsigned int distance; /* of all these */
	char names[KTRACE_NEAREST_COUNT][KTRACE_NEAREST_NAME];
};

void ktrace_nearest_start(struct ktrace_nearest *nearest, const char *pattern);
void ktrace_nearest_offer(struct ktrace_nearest *nearest, const char *category, const char *name);
/* "; did you mean 'a' or 'b'?", or an empty string if nothing is near. Returns @text. */
char *ktrace_nearest_text(const struct ktrace_nearest *nearest, char text[KTRACE_NEAREST_TEXT]);

#endif
