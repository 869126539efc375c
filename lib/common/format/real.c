// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <limits.h>
#include <stdlib.h>

#include "real.h"

struct shape {
	struct ktrace_rounding rounding;
	bool scientific;
	__s64 fraction; /* digits behind the point */
};

static bool is_upper(const struct ktrace_spec *spec)
{
	return spec->conversion < 'a';
}

static char lower_conversion(const struct ktrace_spec *spec)
{
	return (char)(spec->conversion | 0x20);
}

static struct ktrace_prefix prefix_of(const struct ktrace_spec *spec,
				      const struct ktrace_real *real)
{
	return (struct ktrace_prefix){ .sign = ktrace_spec_sign(spec, real->negative),
				       .zeros = spec->flags & KTRACE_SPEC_ZERO };
}

static void write_special(struct ktrace_text *text, const struct ktrace_spec *spec,
			  const struct ktrace_real *real)
{
	struct ktrace_prefix prefix = prefix_of(spec, real);
	bool nan = real->class == KTRACE_REAL_NAN;
	const char *word = nan ? "nan" : "inf";
	size_t pad;

	if (!(spec->flags & KTRACE_SPEC_RUST)) {
		prefix.zeros = false;
		if (is_upper(spec))
			word = nan ? "NAN" : "INF";
	} else if (nan) {
		prefix.sign = 0;
		word = "NaN";
	}
	pad = ktrace_spec_open(text, spec, prefix, 3);
	ktrace_text_add(text, word, 3);
	ktrace_text_fill(text, ' ', pad);
}

#define MAX_EXPONENT sizeof("e+16384")

static size_t spell_exponent(char out[MAX_EXPONENT], const struct ktrace_spec *spec, int exponent)
{
	bool hex = lower_conversion(spec) == 'a', rust = spec->flags & KTRACE_SPEC_RUST;
	char *at = out;

	*at++ = "epEP"[hex + 2 * is_upper(spec)];
	if (exponent < 0 || !rust)
		*at++ = exponent < 0 ? '-' : '+';
	if (!hex && !rust && abs(exponent) < 10)
		*at++ = '0';
	return ktrace_put_unsigned(at, abs(exponent)) - out;
}

/* Drops @bits, with ties to even. */
static __uint128_t round_bits(__uint128_t n, int bits)
{
	return (n + ((__uint128_t)1 << (bits - 1)) - 1 + (n >> bits & 1)) >> bits;
}

static void write_hex(struct ktrace_text *text, const struct ktrace_spec *spec,
		      const struct ktrace_real *real)
{
	const char *alphabet = is_upper(spec) ? "0123456789ABCDEF" : "0123456789abcdef";
	int exponent = real->mantissa ? real->exponent + real->fraction_bits : 0;
	struct ktrace_prefix prefix = prefix_of(spec, real);
	int count = real->fraction_bits / 4;
	__uint128_t n = real->mantissa;
	size_t zeros, tail_length, pad;
	char tail[MAX_EXPONENT];
	bool dot;

	for (; count && !(n & 15); n >>= 4)
		count--;
	if (spec->precision >= 0 && spec->precision < count) {
		n = round_bits(n, 4 * (count - spec->precision));
		count = spec->precision;
	}
	/* Only the x87's first digit is full enough to overflow. */
	if (n >> 4 * count > 15) {
		n >>= 4;
		exponent += 4;
	}
	zeros = spec->precision > count ? spec->precision - count : 0;
	dot = count || zeros || spec->flags & KTRACE_SPEC_ALTERNATE;
	tail_length = spell_exponent(tail, spec, exponent);
	prefix.base = is_upper(spec) ? 'X' : 'x';

	pad = ktrace_spec_open(text, spec, prefix, 1 + dot + count + zeros + tail_length);
	ktrace_text_char(text, alphabet[n >> 4 * count]);
	ktrace_text_fill(text, '.', dot);
	while (count--)
		ktrace_text_char(text, alphabet[n >> 4 * count & 15]);
	ktrace_text_fill(text, '0', zeros);
	ktrace_text_add(text, tail, tail_length);
	ktrace_text_fill(text, ' ', pad);
}

/* Digits before the point; 0 or less where zeros follow it. */
static int whole_digits(const struct shape *shape)
{
	return shape->scientific ? 1 : shape->rounding.point;
}

static void fit_fraction(struct shape *shape, int least)
{
	int fraction = shape->rounding.count - whole_digits(shape);

	shape->fraction = fraction > least ? fraction : least;
}

static void shape_general(struct shape *shape, const struct ktrace_spec *spec,
			  struct ktrace_digits *digits)
{
	__s64 keep = spec->precision < 0 ? 6 : spec->precision + !spec->precision;

	shape->rounding = ktrace_digits_round(digits, keep);
	shape->scientific = shape->rounding.point < -3 || shape->rounding.point > keep;
	/* glibc keeps no zeros where only the rounding called for an exponent. */
	if (spec->flags & KTRACE_SPEC_ALTERNATE && !(shape->scientific && digits->point == keep))
		shape->fraction = keep - whole_digits(shape);
	else
		fit_fraction(shape, 0);
}

static void choose_shape(struct shape *shape, const struct ktrace_spec *spec,
			 struct ktrace_digits *digits)
{
	char conversion = lower_conversion(spec);

	shape->scientific = conversion == 'e';
	if (conversion == 'g') {
		shape_general(shape, spec, digits);
	} else if (conversion == KTRACE_CONVERSION_READABLE) {
		shape->rounding = ktrace_digits_round(digits, spec->precision < 0 ?
								      INT_MAX :
								      spec->precision);
		shape->scientific = shape->rounding.point < -3 || shape->rounding.point > 16;
		fit_fraction(shape, !shape->scientific);
	} else if (spec->precision < 0 && spec->flags & KTRACE_SPEC_RUST) {
		shape->rounding = ktrace_digits_round(digits, INT_MAX);
		fit_fraction(shape, 0);
	} else {
		shape->fraction = spec->precision < 0 ? 6 : spec->precision;
		shape->rounding = ktrace_digits_round(
			digits, shape->fraction + (shape->scientific ? 1 : digits->point));
	}
}

/* Appends the digits from @from up to @to. Digit 0 is the first that is not a leading zero. */
static void write_digits(struct ktrace_text *text, struct ktrace_digits *digits,
			 const struct ktrace_rounding *rounding, __s64 from, __s64 to)
{
	if (from < 0) {
		ktrace_text_fill(text, '0', (to < 0 ? to : 0) - from);
		from = 0;
	}
	for (; from < to && from < rounding->count; from++) {
		char digit = ktrace_digits_next(digits);

		ktrace_text_char(text,
				 (char)(from + 1 == rounding->count ? rounding->last : digit));
	}
	if (from < to)
		ktrace_text_fill(text, '0', to - from);
}

static void write_decimal(struct ktrace_text *text, const struct ktrace_spec *spec,
			  const struct ktrace_real *real, __u32 *limbs)
{
	size_t tail_length = 0, pad;
	struct ktrace_digits digits;
	char tail[MAX_EXPONENT];
	struct shape shape;
	int whole, first;
	bool dot;

	ktrace_digits_start(&digits, real, limbs);
	choose_shape(&shape, spec, &digits);
	whole = whole_digits(&shape);
	first = whole > 0 ? 0 : whole - 1;
	dot = shape.fraction || spec->flags & KTRACE_SPEC_ALTERNATE;
	if (shape.scientific)
		tail_length = spell_exponent(tail, spec, shape.rounding.point - 1);
	pad = ktrace_spec_open(text, spec, prefix_of(spec, real),
			       whole - first + dot + shape.fraction + tail_length);

	ktrace_digits_start(&digits, real, limbs);
	write_digits(text, &digits, &shape.rounding, first, whole);
	ktrace_text_fill(text, '.', dot);
	write_digits(text, &digits, &shape.rounding, whole, whole + shape.fraction);
	ktrace_text_add(text, tail, tail_length);
	ktrace_text_fill(text, ' ', pad);
}

/* Apart, so that only a long double beyond a double's range takes this much stack. */
static __attribute__((noinline)) void write_large(struct ktrace_text *text,
						  const struct ktrace_spec *spec,
						  const struct ktrace_real *real)
{
	__u32 limbs[KTRACE_DIGITS_LARGE_LIMBS];

	write_decimal(text, spec, real, limbs);
}

void ktrace_real_write(struct ktrace_text *text, const struct ktrace_spec *spec,
		       const struct ktrace_real *real)
{
	__u32 limbs[KTRACE_DIGITS_SMALL_LIMBS];

	if (real->class != KTRACE_REAL_FINITE)
		write_special(text, spec, real);
	else if (lower_conversion(spec) == 'a')
		write_hex(text, spec, real);
	else if (real->mantissa && abs(real->exponent) > KTRACE_DIGITS_SMALL_EXPONENT)
		write_large(text, spec, real);
	else
		write_decimal(text, spec, real, limbs);
}
