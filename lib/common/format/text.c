// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "text.h"

#define TEN(t) t, '0', t, '1', t, '2', t, '3', t, '4', t, '5', t, '6', t, '7', t, '8', t, '9'

const char ktrace_digit_pairs[200] = { TEN('0'), TEN('1'), TEN('2'), TEN('3'), TEN('4'),
				       TEN('5'), TEN('6'), TEN('7'), TEN('8'), TEN('9') };

#define FIVE(n) (n), 10 * (n), 100 * (n), 1000 * (n), 10000 * (n)

const __u64 ktrace_powers_of_ten[20] = { FIVE(1ULL), FIVE(100000ULL), FIVE(10000000000ULL),
					 FIVE(1000000000000000ULL) };

/* How much of @length fits. */
static size_t fit(struct ktrace_text *text, size_t length)
{
	if (length <= ktrace_text_left(text))
		return length;
	text->cut = true;
	return ktrace_text_left(text);
}

void ktrace_text_add_cut(struct ktrace_text *text, const void *data, size_t length)
{
	length = fit(text, length);
	if (length)
		memcpy(text->data + text->length, data, length);
	text->length += length;
}

void ktrace_text_add_number(struct ktrace_text *text, __u64 n, bool hex)
{
	char digits[KTRACE_PUT_MAX];
	const char *end = hex ? ktrace_put_hex(digits, n) : ktrace_put_unsigned(digits, n);

	ktrace_text_add_cut(text, digits, end - digits);
}

void ktrace_text_fill(struct ktrace_text *text, char c, size_t count)
{
	count = fit(text, count);
	if (count)
		memset(text->data + text->length, c, count);
	text->length += count;
}

void ktrace_text_padded(struct ktrace_text *text, __u64 n, unsigned int width, char pad)
{
	unsigned int length = ktrace_decimal_length(n);

	if (width > length)
		ktrace_text_fill(text, pad, width - length);
	ktrace_text_unsigned(text, n);
}

void ktrace_text_bytes(struct ktrace_text *text, const void *data, size_t length)
{
	const __u8 *bytes = data;
	size_t i;

	for (i = 0; i < length; i++) {
		ktrace_text_char(text, "0123456789abcdef"[bytes[i] >> 4]);
		ktrace_text_char(text, "0123456789abcdef"[bytes[i] & 15]);
	}
}

void ktrace_text_insert(struct ktrace_text *text, size_t at, const char *unit, size_t length,
			size_t count)
{
	size_t tail = text->length - at, gap, i;

	text->length = at;
	gap = fit(text, length * count);
	text->length += gap;
	tail = fit(text, tail);
	if (tail)
		memmove(text->data + at + gap, text->data + at, tail);
	text->length += tail;
	for (i = 0; i < gap; i++)
		text->data[at + i] = unit[i % length];
}
