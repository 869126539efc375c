// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "digits.h"
#include "text.h"

#define BILLION 1000000000U
#define WHOLE_LIMBS 5 /* hold any mantissa */

static __uint128_t low_bits(__uint128_t n, int bits)
{
	return bits < 128 ? n & (((__uint128_t)1 << bits) - 1) : n;
}

/* An IEEE 754 interchange format. */
static void decode_ieee(struct ktrace_real *real, __uint128_t bits, int fraction_bits,
			int exponent_bits)
{
	int top = (1 << exponent_bits) - 1, biased = (int)(bits >> fraction_bits) & top;

	real->negative = bits >> (fraction_bits + exponent_bits) & 1;
	real->mantissa = low_bits(bits, fraction_bits);
	real->exponent = (biased ? biased : 1) - top / 2 - fraction_bits;
	real->fraction_bits = fraction_bits;
	if (biased == top)
		real->class = real->mantissa ? KTRACE_REAL_NAN : KTRACE_REAL_INFINITE;
	else if (biased)
		real->mantissa |= (__uint128_t)1 << fraction_bits;
}

/* The x87 stores its leading bit, and takes a number that lacks it for a NaN. */
static void decode_x87(struct ktrace_real *real, const char *bytes)
{
	__u64 mantissa;
	__u16 top;
	int biased;

	memcpy(&mantissa, bytes, 8);
	memcpy(&top, bytes + 8, 2);
	biased = top & 0x7fff;
	real->negative = top >> 15;
	real->mantissa = mantissa;
	real->exponent = (biased ? biased : 1) - 16383 - 63;
	real->fraction_bits = 60;
	if (biased == 0x7fff && mantissa == 1ULL << 63)
		real->class = KTRACE_REAL_INFINITE;
	else if (biased == 0x7fff || (biased && !(mantissa >> 63)))
		real->class = KTRACE_REAL_NAN;
}

/* A long double that lost bytes is a NaN. */
void ktrace_real_decode(struct ktrace_real *real, __u32 type, const struct ktrace_datum *datum)
{
	__uint128_t bits;

	*real = (struct ktrace_real){ .class = KTRACE_REAL_FINITE };
	if (type == KTRACE_TYPE_DOUBLE || type == KTRACE_TYPE_FLOAT) {
		decode_ieee(real, datum->word, 52, 11);
	} else if (type == KTRACE_TYPE_FLOAT80 && KTRACE_VAR_LENGTH(datum->word) >= 10) {
		decode_x87(real, datum->data);
	} else if (type == KTRACE_TYPE_FLOAT128 && KTRACE_VAR_LENGTH(datum->word) >= 16) {
		memcpy(&bits, datum->data, 16);
		decode_ieee(real, bits, 112, 15);
	} else {
		real->class = KTRACE_REAL_NAN;
	}
}

static void load_whole(struct ktrace_digits *digits, __uint128_t n, int shift)
{
	__u32 *limbs = digits->whole;
	int count = 0, i;
	__u64 carry;

	for (; n >> 64; n /= BILLION)
		limbs[count++] = n % BILLION;
	for (carry = n; carry; carry /= BILLION)
		limbs[count++] = carry % BILLION;
	for (; shift > 0; shift -= 32) {
		for (i = 0; i < count; i++) {
			carry += (__u64)limbs[i] << (shift < 32 ? shift : 32);
			limbs[i] = carry % BILLION;
			carry /= BILLION;
		}
		for (; carry; carry /= BILLION)
			limbs[count++] = carry % BILLION;
	}
	digits->whole_high = count;
	while (digits->whole_low < count && !limbs[digits->whole_low])
		digits->whole_low++;
}

static void trim_fraction(struct ktrace_digits *digits)
{
	while (digits->low < digits->high && !digits->fraction[digits->low])
		digits->low++;
}

/* @n / 2^@bits, which is below 1. */
static void load_fraction(struct ktrace_digits *digits, __uint128_t n, int bits)
{
	int shift = -bits & 31;

	digits->nr_fraction = (bits + shift) / 32;
	digits->fraction[digits->high++] = (__u32)(n << shift);
	for (n >>= 32 - shift; n; n >>= 32)
		digits->fraction[digits->high++] = (__u32)n;
	trim_fraction(digits);
}

static __u32 next_chunk(struct ktrace_digits *digits)
{
	__u64 carry = 0;
	int i;

	if (digits->whole_high)
		return digits->whole[--digits->whole_high];
	for (i = digits->low; i < digits->high; i++) {
		carry += (__u64)digits->fraction[i] * BILLION;
		digits->fraction[i] = (__u32)carry;
		carry >>= 32;
	}
	if (carry && digits->high < digits->nr_fraction) {
		digits->fraction[digits->high++] = carry;
		carry = 0;
	}
	trim_fraction(digits);
	return carry;
}

static bool has_more_chunks(const struct ktrace_digits *digits)
{
	return digits->whole_high > digits->whole_low || digits->low < digits->high;
}

/* Whether only zeros follow. */
static bool is_spent(const struct ktrace_digits *digits)
{
	return digits->at >= digits->end && !has_more_chunks(digits);
}

static void set_chunk(struct ktrace_digits *digits, __u32 chunk, int length)
{
	ktrace_put_digits(digits->chunk, chunk, length);
	while (length && digits->chunk[length - 1] == '0' && !has_more_chunks(digits))
		length--;
	digits->at = 0;
	digits->end = length;
}

void ktrace_digits_start(struct ktrace_digits *digits, const struct ktrace_real *real, __u32 *limbs)
{
	int bits = -real->exponent, length;
	__u32 chunk;

	*digits = (struct ktrace_digits){ .point = 1, .fraction = limbs + WHOLE_LIMBS };
	digits->whole = limbs;
	if (!real->mantissa)
		return;
	if (bits <= 0) {
		load_whole(digits, real->mantissa, -bits);
	} else {
		load_whole(digits, bits < 128 ? real->mantissa >> bits : 0, 0);
		load_fraction(digits, low_bits(real->mantissa, bits), bits);
	}
	digits->point = real->scale + digits->whole_high * KTRACE_DIGITS_CHUNK;
	do {
		chunk = next_chunk(digits);
		digits->point -= KTRACE_DIGITS_CHUNK;
	} while (!chunk);
	length = (int)ktrace_decimal_length(chunk);
	digits->point += length;
	set_chunk(digits, chunk, length);
}

char ktrace_digits_next(struct ktrace_digits *digits)
{
	if (digits->at >= digits->end) {
		if (!has_more_chunks(digits))
			return '0';
		set_chunk(digits, next_chunk(digits), KTRACE_DIGITS_CHUNK);
	}
	return digits->chunk[digits->at++];
}

/*
 * Uses up @digits to round them to @keep, ties to even. Knowing where a carry ends lets a second
 * pass print them as they come, however many there are.
 */
struct ktrace_rounding ktrace_digits_round(struct ktrace_digits *digits, __s64 keep)
{
	struct ktrace_rounding down = { .point = digits->point };
	struct ktrace_rounding up = { .point = digits->point + 1, .count = 1, .last = '1' };
	char digit = '0', next;
	int count;

	for (count = 1; count <= keep && !is_spent(digits); count++) {
		digit = ktrace_digits_next(digits);
		if (digit != '0')
			down = (struct ktrace_rounding){ digits->point, count, digit };
		if (digit != '9')
			up = (struct ktrace_rounding){ digits->point, count, (char)(digit + 1) };
	}
	next = ktrace_digits_next(digits);
	if (keep < 0 || next < '5')
		return down;
	return next > '5' || !is_spent(digits) || digit & 1 ? up : down;
}

/* A double's bounds differ within this many digits, which also fit a __u64. */
#define BOUND_DIGITS 19

struct bound {
	__u64 digits; /* BOUND_DIGITS of them, from .point down */
	int point;
	bool exact;
};

/* With @above, its digits line up with that larger bound's. */
static struct bound take_bound(__u64 mantissa, int exponent, const struct bound *above)
{
	const struct ktrace_real real = { .mantissa = mantissa, .exponent = exponent };
	__u32 limbs[KTRACE_DIGITS_SMALL_LIMBS];
	struct ktrace_digits digits;
	struct bound bound = { 0 };
	int i;

	ktrace_digits_start(&digits, &real, limbs);
	bound.point = above ? above->point : digits.point;
	for (i = bound.point - digits.point; i < BOUND_DIGITS; i++)
		bound.digits = bound.digits * 10 + (ktrace_digits_next(&digits) - '0');
	bound.exact = is_spent(&digits);
	return bound;
}

/* Gives a widened float its own mantissa back, if it is one. */
static bool narrow(__u64 *mantissa, int *exponent)
{
	int shift = *exponent + 29 < -149 ? -149 - *exponent : 29;

	if (shift > 52 || low_bits(*mantissa, shift) || *exponent + shift > 104)
		return false;
	*mantissa >>= shift;
	*exponent += shift;
	return true;
}

/* Replaces a double by the nearest of the shortest decimal numbers that read back as it. */
void ktrace_real_shorten(struct ktrace_real *real, bool is_float)
{
	__u64 mantissa = real->mantissa, low, high, unit = 1, n;
	int exponent = real->exponent;
	struct bound above, below;
	bool lopsided, even;

	if (real->class != KTRACE_REAL_FINITE || !mantissa)
		return;
	is_float = is_float && narrow(&mantissa, &exponent);
	lopsided = !(mantissa & (mantissa - 1)) && exponent > (is_float ? -149 : -1074);
	even = !(mantissa & 1);

	/* Halfway to either neighbour; a reader gives that very point to the even one. */
	above = take_bound(4 * mantissa + 2, exponent - 2, NULL);
	below = take_bound(4 * mantissa - 2 + lopsided, exponent - 2, &above);
	high = above.digits - (above.exact && !even);
	low = below.digits + !(below.exact && even);
	real->scale = above.point - BOUND_DIGITS;
	for (; high / 10 >= (low + 9) / 10; unit *= 10) {
		high /= 10;
		low = (low + 9) / 10;
		real->scale++;
	}
	n = (take_bound(mantissa, exponent, &above).digits + unit / 2) / unit;
	real->mantissa = ktrace_min(ktrace_max(n, low), high);
	real->exponent = 0;
}
