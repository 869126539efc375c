/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The exact decimal digits of binary floating-point numbers, by integer arithmetic alone. */
#ifndef KTRACE_COMMON_FORMAT_DIGITS_H
#define KTRACE_COMMON_FORMAT_DIGITS_H

#include "value.h"

enum ktrace_real_class {
	KTRACE_REAL_FINITE,
	KTRACE_REAL_INFINITE,
	KTRACE_REAL_NAN
};

/* mantissa * 2^exponent * 10^scale */
struct ktrace_real {
	__uint128_t mantissa;
	int exponent;
	int scale;
	int fraction_bits; /* of the mantissa, behind its first hexadecimal digit */
	enum ktrace_real_class class;
	bool negative;
};

/* Working space, for exponents of two up to KTRACE_DIGITS_SMALL_EXPONENT and for any. */
#define KTRACE_DIGITS_SMALL_EXPONENT 1100
#define KTRACE_DIGITS_SMALL_LIMBS 44
#define KTRACE_DIGITS_LARGE_LIMBS 556

#define KTRACE_DIGITS_CHUNK 9

/* A number as 0.DIGITS * 10^point, from its first digit that is not 0. Zero has point 1. */
struct ktrace_digits {
	int point;
	__u32 *whole; /* base 10^9, lowest first; those from .whole_low to .whole_high are to come */
	__u32 *fraction; /* base 2^32, lowest first; not 0 only from .low to .high */
	int whole_low, whole_high;
	int low, high, nr_fraction;
	int at, end; /* in .chunk */
	char chunk[KTRACE_DIGITS_CHUNK];
};

/* What rounding makes of the digits. */
struct ktrace_rounding {
	int point;
	int count; /* of digits before only zeros follow */
	char last; /* stands in for the last of them */
};

void ktrace_real_decode(struct ktrace_real *real, __u32 type, const struct ktrace_datum *datum);
void ktrace_real_shorten(struct ktrace_real *real, bool is_float);

void ktrace_digits_start(struct ktrace_digits *digits, const struct ktrace_real *real,
			 __u32 *limbs);
char ktrace_digits_next(struct ktrace_digits *digits);
struct ktrace_rounding ktrace_digits_round(struct ktrace_digits *digits, __s64 keep);

#endif
