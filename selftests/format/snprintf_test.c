// SPDX-License-Identifier: MIT
/* Seeded formats and values, against the C library. */
#include <float.h>
#include <math.h>
#include <wchar.h>

#include "harness.h"
#include "sample.h"

#define ROOM 8192
#define LONG_DOUBLE_TYPE (LDBL_MANT_DIG == 64 ? KTRACE_TYPE_FLOAT80 : KTRACE_TYPE_FLOAT128)

/* The stars come first, and %.0d of 0 uses up those that a conversion does without. */
struct trial {
	char format[96];
	int stars[2];
	size_t room;
	char expected[ROOM + 1];
	int length;
};

static char *add_amount(char *at, int *star, int position, int *stars_used)
{
	int amount = random_below(8) ? random_below(24) : random_below(400);

	if (random_below(4))
		return at + sprintf(at, "%d", amount);
	*star = random_below(4) ? amount : -amount;
	(*stars_used)++;
	return at + (position ? sprintf(at, "*%d$", position) : sprintf(at, "*"));
}

/* Given the flag I, glibc 2.41 leaves all digits out of a floating-point number. */
static bool libc_drops_digits(char conversion)
{
	const char *volatile format = "%If";
	char text[32];

	snprintf(text, sizeof(text), format, 1.0);
	return strchr("fFeEgGaA", conversion) && !strchr(text, '1');
}

static void trial_start(struct trial *trial, const char *length, char conversion)
{
	bool positional = !random_below(4);
	int width = 0, precision = 0, used = 0, flags;
	bool starred_width;
	char spec[64], *at = spec;

	for (flags = random_below(5); flags; flags--)
		*at++ = "-+ #0'I"[random_below(libc_drops_digits(conversion) ? 6 : 7)];
	if (random_below(2))
		at = add_amount(at, &width, positional ? 1 : 0, &used);
	/* With numbered arguments, glibc would put the zeros behind a number, and so change it. */
	if (positional && memchr(spec, '0', at - spec))
		width = abs(width);
	trial->stars[0] = width;
	starred_width = used;
	if (random_below(2)) {
		*at++ = '.';
		if (random_below(16))
			at = add_amount(at, &precision, positional ? 2 : 0, &used);
	}
	sprintf(at, "%s%c", length, conversion);
	trial->stars[1] = precision;
	if (!positional && starred_width && used == 1) {
		trial->stars[0] = 0;
		trial->stars[1] = width;
	}
	if (positional)
		sprintf(trial->format, "<%%3$%s>%%2$d%%%%%%1$d", spec);
	else
		sprintf(trial->format, "%.*s<%%%s>%%%%", 4 * (2 - used), "%.0d%.0d", spec);
	trial->room = random_below(8) ? ROOM : random_below(40);
}

#define TRIAL_EXPECT(trial, value)                                                         \
	((trial)->length = snprintf((trial)->expected, (trial)->room + 1, (trial)->format, \
				    (trial)->stars[0], (trial)->stars[1], value))

static bool trial_agrees(const struct trial *trial, struct field value)
{
	struct sample sample = sample_make(trial->format, 0,
					   FIELDS(I(trial->stars[0]), I(trial->stars[1]), value));
	struct ktrace_text *text = text_start(trial->room);
	size_t length = ktrace_min(trial->length, trial->room);

	ktrace_format_message(text, &sample.desc, sample.data);
	if (text->length == length && !memcmp(text->data, trial->expected, length) &&
	    text->cut == ((size_t)trial->length > length))
		return true;
	fprintf(stderr, "# \"%s\" of %d, %d, %#llx in %zu bytes:\n# libc   %s\n# ktrace %s\n",
		trial->format, trial->stars[0], trial->stars[1], value.datum.word, trial->room,
		trial->expected, text_end(text));
	return false;
}

static __u64 random_integer(void)
{
	__u64 n = random_below(4) ? random_word() >> random_below(64) :
				    (1ULL << random_below(64)) - random_below(2);

	return random_below(4) ? n : -n;
}

/* Ties, carries and both ends of the range are where formatters go wrong. */
static double random_double(void)
{
	static const double edges[] = { 0, INFINITY, NAN, DBL_MAX, DBL_MIN, DBL_TRUE_MIN, 1, 0.5 };
	__u64 bits = random_word() >> (random_below(8) ? 0 : random_below(64));
	double sign = random_below(2) ? 1 : -1, value;

	switch (random_below(6)) {
	case 0:
		return copysign(RANDOM_ELEMENT(edges), sign);
	case 1:
		return sign * ldexp(random_below(4096), random_below(40) - 20);
	case 2:
		return sign * (pow(10, random_below(16)) - 0.5) * pow(10, random_below(12) - 8);
	case 3:
		return sign * random_below(1000000) / pow(10, random_below(9));
	default:
		memcpy(&value, &bits, sizeof(value));
		return value;
	}
}

static long double random_long_double(void)
{
	static const long double edges[] = { LDBL_MAX, LDBL_MIN, LDBL_TRUE_MIN, -LDBL_MIN / 3 };

	if (!random_below(64))
		return RANDOM_ELEMENT(edges);
	if (random_below(2))
		return random_double();
	return ldexpl(random_integer(),
		      random_below(16) ? random_below(200) - 130 : random_below(32800) - 16450);
}

TEST(integers)
{
	static const char *const lengths[] = { "",  "",	 "h", "hh", "l", "ll",
					       "q", "L", "j", "z",  "Z", "t" };
	static struct trial trial;
	int i;

	for (i = 0; i < 200000; i++) {
		const char *length = RANDOM_ELEMENT(lengths);
		__u64 n = random_integer();

		trial_start(&trial, length, "diuoxXbB"[random_below(8)]);
		/* With numbered arguments, glibc takes q and L for no modifier at all. */
		if (strchr(trial.format, '$') && strpbrk(length, "qL"))
			continue;
		if (*length && *length != 'h')
			TRIAL_EXPECT(&trial, n);
		else
			TRIAL_EXPECT(&trial, (int)n);
		ASSERT_TRUE(trial_agrees(&trial, random_below(2) ? U(n) : I(n)));
	}
}

TEST(pointers_and_characters)
{
	static struct trial trial;
	int i;

	for (i = 0; i < 20000; i++) {
		__u64 n = random_below(8) ? random_integer() : 0;

		trial_start(&trial, "", 'p');
		TRIAL_EXPECT(&trial, (void *)n);
		ASSERT_TRUE(trial_agrees(&trial, FIELD(POINTER, n, NULL)));
		trial_start(&trial, "", 'c');
		TRIAL_EXPECT(&trial, (int)n);
		ASSERT_TRUE(trial_agrees(&trial, I(n)));
		trial_start(&trial, "l", 'c');
		TRIAL_EXPECT(&trial, (wint_t)(n & 127));
		ASSERT_TRUE(trial_agrees(&trial, U(n & 127)));
	}
}

TEST(strings)
{
	static const char narrow[] = "The quick brown fox";
	static const wchar_t wide[] = L"The quick brown fox";
	static struct trial trial;
	int i;

	for (i = 0; i < 20000; i++) {
		size_t skip = random_below(sizeof(narrow));
		bool null = !random_below(4);
		struct field field = null ? FIELD(STRING, KTRACE_VAR_NULL, NULL) :
					    FIELD(STRING, strlen(narrow + skip), narrow + skip);

		trial_start(&trial, "", 's');
		TRIAL_EXPECT(&trial, null ? NULL : narrow + skip);
		ASSERT_TRUE(trial_agrees(&trial, field));
		trial_start(&trial, "l", 's');
		TRIAL_EXPECT(&trial, null ? NULL : wide + skip);
		ASSERT_TRUE(trial_agrees(&trial, field));
	}
}

TEST(errors)
{
	static struct trial trial;
	int i;

	for (i = 0; i < 20000; i++) {
		int error = random_below(160) - 10;

		trial_start(&trial, "", 'm');
		if (strchr(trial.format, '$'))
			continue;
		errno = error;
		TRIAL_EXPECT(&trial, 0);
		ASSERT_TRUE(trial_agrees(&trial, FIELD(ERRNO, error, NULL)));
	}
}

TEST(doubles)
{
	static struct trial trial;
	int i;

	for (i = 0; i < 200000; i++) {
		double value = random_double();

		trial_start(&trial, random_below(8) ? "" : "l", "fFeEgGaA"[random_below(8)]);
		TRIAL_EXPECT(&trial, value);
		ASSERT_TRUE(trial_agrees(&trial, D(value)));
	}
}

TEST(long_doubles)
{
	static struct trial trial;
	int i;

	for (i = 0; i < 30000; i++) {
		long double value = random_long_double();
		struct field field = { LONG_DOUBLE_TYPE,
				       { LDBL_MANT_DIG == 64 ? 10 : 16, &value } };

		trial_start(&trial, "L", "fFeEgGaA"[random_below(8)]);
		TRIAL_EXPECT(&trial, value);
		ASSERT_TRUE(trial_agrees(&trial, field));
	}
}

/* glibc declares it only to gcc. */
#if defined(__clang__) && defined(__x86_64__)
typedef __float128 quad;
int strfromf128(char *buffer, size_t size, const char *format, quad value);
#elif defined(__x86_64__)
typedef _Float128 quad;
#else
typedef long double quad;
#define strfromf128 strfroml
#endif

TEST(binary128)
{
	static char expected[ROOM];
	char format[16];
	int i;

	for (i = 0; i < 20000; i++) {
		__uint128_t bits = (__uint128_t)random_word() << 64 | random_word();
		quad value = random_long_double();

		if (!random_below(32))
			bits >>= random_below(2) * random_below(128);
		else
			bits = bits << 16 >> 16 | (__uint128_t)(16283 + random_below(200)) << 112;
		if (random_below(2))
			memcpy(&value, &bits, sizeof(value));
		sprintf(format, "%%.%d%c", random_below(50), "fegaEGA"[random_below(7)]);
		if (!random_below(4))
			strcpy(format, "%a");
		strfromf128(expected, sizeof(expected), format, value);
		ASSERT_STREQ(expected, message(format, 0, FIELDS(FIELD(FLOAT128, 16, &value))));
	}
}

static double read_back(const char *digits, bool is_float)
{
	return is_float ? strtof(digits, NULL) : strtod(digits, NULL);
}

static int significant_digits(const char *digits)
{
	int count = 0, last = 0;

	for (; *digits && *digits != 'e'; digits++) {
		if (*digits > '0' || (*digits == '0' && count))
			count++;
		if (*digits > '0')
			last = count;
	}
	return last;
}

TEST(values_are_the_shortest_that_read_back)
{
	int i;

	for (i = 0; i < 100000; i++) {
		bool is_float = i % 2;
		double value = i < 4200 ? ldexp(1, i / 2 - 1075) : random_double();
		struct field field = is_float ? F(value) : D(value);
		struct ktrace_text *text = text_start(ROOM);
		char shorter[40];
		int count;

		value = is_float ? (float)value : value;
		ASSERT_EQ(!!isfinite(value), ktrace_format_real(text, field.type, &field.datum));
		if (isnan(value))
			continue;
		ASSERT_EQ(bits_of(value), bits_of(read_back(text_end(text), is_float)));
		count = significant_digits(text->data);
		if (!isfinite(value) || count < 2)
			continue;
		sprintf(shorter, "%.*e", count - 2, value);
		ASSERT_NE(bits_of(value), bits_of(read_back(shorter, is_float)));
	}
}

TEST_HARNESS_MAIN
