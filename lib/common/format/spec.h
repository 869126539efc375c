/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One conversion of a printf format. */
#ifndef KTRACE_COMMON_FORMAT_SPEC_H
#define KTRACE_COMMON_FORMAT_SPEC_H

#include "plan.h"
#include "text.h"

#define KTRACE_SPEC_LEFT (1U << 0)
#define KTRACE_SPEC_PLUS (1U << 1)
#define KTRACE_SPEC_SPACE (1U << 2)
#define KTRACE_SPEC_ALTERNATE (1U << 3)
#define KTRACE_SPEC_ZERO (1U << 4)
#define KTRACE_SPEC_GROUP (1U << 5) /* ' and I change nothing in the C locale */
#define KTRACE_SPEC_LOCAL (1U << 6)
#define KTRACE_SPEC_RUST (1U << 7) /* exponents as in 1e7, not 1e+07; NaN has no sign */

#define KTRACE_NO_ARGUMENT (-1)

/* Arguments count from 0, and may lie past those that exist. */
struct ktrace_spec {
	unsigned int flags;
	int width;
	int precision; /* or KTRACE_NO_PRECISION */
	int width_from, precision_from, argument; /* or KTRACE_NO_ARGUMENT */
	int bits; /* of an integer, as the length modifier says */
	char conversion; /* 0 if the format ends first */
};

int ktrace_spec_number(const char **at);
const char *ktrace_spec_parse(struct ktrace_spec *spec, const char *at, int *next_argument);

static inline bool ktrace_spec_is_wide(const struct ktrace_spec *spec)
{
	return spec->bits == 64 || spec->conversion == 'S' || spec->conversion == 'C';
}

/* The sign that a number gets, or 0. */
static inline char ktrace_spec_sign(const struct ktrace_spec *spec, bool negative)
{
	if (negative)
		return '-';
	if (spec->flags & KTRACE_SPEC_PLUS)
		return '+';
	return spec->flags & KTRACE_SPEC_SPACE ? ' ' : 0;
}

/* What stands before a number's digits: a sign, then perhaps 0 and a letter for its base. */
struct ktrace_prefix {
	char sign;
	char base;
	bool zeros; /* padding goes between it and the digits */
};

size_t ktrace_spec_open(struct ktrace_text *text, const struct ktrace_spec *spec,
			struct ktrace_prefix prefix, size_t length);

#endif
