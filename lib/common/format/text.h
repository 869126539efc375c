/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Text built in a caller's buffer. It is not NUL-terminated. What does not fit is left out and sets
 * .cut. All of this is async-signal-safe.
 */
#ifndef KTRACE_COMMON_FORMAT_TEXT_H
#define KTRACE_COMMON_FORMAT_TEXT_H

#include "common/abi/base.h"

struct ktrace_text {
	char *data;
	size_t length;
	size_t room;
	bool cut; /* something did not fit */
};

/* The most that a ktrace_put_*() call writes, unless its width is more. */
#define KTRACE_PUT_MAX 20

extern const char ktrace_digit_pairs[200] __attribute__((visibility("hidden")));
extern const __u64 ktrace_powers_of_ten[20] __attribute__((visibility("hidden")));

static inline unsigned int ktrace_decimal_length(__u64 n)
{
	/* 1233 / 4096 is log10(2), near enough to be at most one short. */
	unsigned int guess = (64 - __builtin_clzll(n | 1)) * 1233 >> 12;

	return guess + ((n | 1) >= ktrace_powers_of_ten[guess]);
}

/* The ktrace_put_*() calls check no room, and return the end of what they wrote. */

/* The last @width digits of @n, with leading zeros. */
static inline char *ktrace_put_digits(char *at, __u64 n, unsigned int width)
{
	unsigned int left = width;

	for (; left >= 2; n /= 100) {
		left -= 2;
		memcpy(at + left, &ktrace_digit_pairs[n % 100 * 2], 2);
	}
	if (left)
		*at = (char)('0' + n % 10);
	return at + width;
}

static inline char *ktrace_put_unsigned(char *at, __u64 n)
{
	return ktrace_put_digits(at, n, ktrace_decimal_length(n));
}

static inline char *ktrace_put_signed(char *at, __s64 n)
{
	*at = '-';
	return ktrace_put_unsigned(at + (n < 0), n < 0 ? -(__u64)n : (__u64)n);
}

/* In lower case, with no prefix. */
static inline char *ktrace_put_hex(char *at, __u64 n)
{
	char *end = at + (67 - __builtin_clzll(n | 1)) / 4, *digit = end;

	for (; digit > at; n >>= 4)
		*--digit = "0123456789abcdef"[n & 15];
	return end;
}

void ktrace_text_add_cut(struct ktrace_text *text, const void *data, size_t length);
void ktrace_text_add_number(struct ktrace_text *text, __u64 n, bool hex);

static inline size_t ktrace_text_left(const struct ktrace_text *text)
{
	return text->room - text->length;
}

static inline void ktrace_text_add(struct ktrace_text *text, const void *data, size_t length)
{
	if (__builtin_expect(length > ktrace_text_left(text), 0)) {
		ktrace_text_add_cut(text, data, length);
	} else if (length) {
		memcpy(text->data + text->length, data, length);
		text->length += length;
	}
}

static inline void ktrace_text_char(struct ktrace_text *text, char c)
{
	if (__builtin_expect(text->length < text->room, 1))
		text->data[text->length++] = c;
	else
		text->cut = true;
}

static inline void ktrace_text_string(struct ktrace_text *text, const char *string)
{
	ktrace_text_add(text, string, strlen(string));
}

static inline void ktrace_text_unsigned(struct ktrace_text *text, __u64 n)
{
	if (__builtin_expect(ktrace_text_left(text) >= KTRACE_PUT_MAX, 1))
		text->length = ktrace_put_unsigned(text->data + text->length, n) - text->data;
	else
		ktrace_text_add_number(text, n, false);
}

static inline void ktrace_text_signed(struct ktrace_text *text, __s64 n)
{
	if (n < 0)
		ktrace_text_char(text, '-');
	ktrace_text_unsigned(text, n < 0 ? -(__u64)n : (__u64)n);
}

/* In lower case, with no prefix. */
static inline void ktrace_text_hex(struct ktrace_text *text, __u64 n)
{
	if (__builtin_expect(ktrace_text_left(text) >= KTRACE_PUT_MAX, 1))
		text->length = ktrace_put_hex(text->data + text->length, n) - text->data;
	else
		ktrace_text_add_number(text, n, true);
}

void ktrace_text_fill(struct ktrace_text *text, char c, size_t count);
/* @n after as many of @pad as make it @width wide. */
void ktrace_text_padded(struct ktrace_text *text, __u64 n, unsigned int width, char pad);
/* Two lower-case hex digits a byte. */
void ktrace_text_bytes(struct ktrace_text *text, const void *data, size_t length);
/* Puts @count copies of the @length bytes of @unit before the text from offset @at on. */
void ktrace_text_insert(struct ktrace_text *text, size_t at, const char *unit, size_t length,
			size_t count);

/* The length of the well-formed character that starts @length (not 0) bytes, or 0 if none does. */
unsigned int ktrace_utf8_decode(const void *data, size_t length, __u32 *code);
/* Writes at most 4 bytes; U+FFFD for what is no character. Returns the length. */
unsigned int ktrace_utf8_encode(char *at, __u32 code);

/*
 * Appends untrusted text so that it can neither drive a terminal nor forge a line. \n, \r and \t
 * stand as such; other C0 controls, DEL and bytes that are not UTF-8 as \xNN; C1 controls, line
 * separators and bidi controls as \u{N}. A backslash stays, so escaping twice changes nothing.
 * The result is at most KTRACE_ESCAPE_GROWTH times as long.
 */
#define KTRACE_ESCAPE_GROWTH 4
void ktrace_text_escaped(struct ktrace_text *text, const void *data, size_t length);
/* The same in place, for the text from offset @start on. */
void ktrace_text_escape_from(struct ktrace_text *text, size_t start);
/* Between two of @quote, as Rust's {:?} writes a string or a char. As safe as the above. */
void ktrace_text_quoted(struct ktrace_text *text, const void *data, size_t length, char quote);

#endif
