// SPDX-License-Identifier: MIT
#include <locale.h>
#include <stdlib.h>

#include "slice.h"

#define SECOND 1000000000ULL

bool ktrace_slice_skip(struct ktrace_slice *slice, const char *text)
{
	size_t length = strlen(text);

	if (ktrace_slice_length(*slice) < length || memcmp(slice->at, text, length))
		return false;
	slice->at += length;
	return true;
}

struct ktrace_slice ktrace_slice_split(struct ktrace_slice *slice, const char *separator)
{
	const char *found = memmem(slice->at, ktrace_slice_length(*slice), separator,
				   strlen(separator));
	struct ktrace_slice before = { slice->at, found ?: slice->end };

	slice->at = found ? found + strlen(separator) : slice->end;
	return before;
}

/* Above 35 for what is neither a digit nor a letter. */
static unsigned int digit_of(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z' ? (c | 0x20) - 'a' + 10 : 36;
}

bool ktrace_slice_number(struct ktrace_slice *slice, unsigned int base, __u64 *number)
{
	const char *at = slice->at;
	__u64 sum = 0;

	for (; at < slice->end && digit_of(*at) < base; at++) {
		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit_of(*at), &sum))
			return false;
	}
	if (at == slice->at)
		return false;
	slice->at = at;
	*number = sum;
	return true;
}

bool ktrace_slice_word(struct ktrace_slice *slice, struct ktrace_slice *word)
{
	const char *at = slice->at;

	while (at < slice->end && (digit_of(*at) < 36 || *at == '_'))
		at++;
	if (at == slice->at || digit_of(*slice->at) < 10)
		return false;
	*word = (struct ktrace_slice){ slice->at, at };
	slice->at = at;
	return true;
}

char *ktrace_slice_copy(char *to, size_t room, struct ktrace_slice slice)
{
	size_t length = ktrace_min(ktrace_slice_length(slice), room - 1);

	memcpy(to, slice.at, length);
	to[length] = '\0';
	return to;
}

bool ktrace_slice_real(struct ktrace_slice *slice, double *real)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
	char copy[400], *end;

	if (!plain)
		return false;
	*real = strtod_l(ktrace_slice_copy(copy, sizeof(copy), *slice), &end, plain);
	freelocale(plain);
	slice->at += end - copy;
	return end > copy;
}

bool ktrace_slice_fraction(struct ktrace_slice *slice, __u64 seconds, __u64 *ns)
{
	__u64 unit = SECOND;

	*ns = seconds * SECOND;
	if (ktrace_slice_skip(slice, ".")) {
		for (; slice->at < slice->end && *slice->at >= '0' && *slice->at <= '9';
		     slice->at++) {
			unit /= 10;
			*ns += unit * (*slice->at - '0');
		}
	}
	return seconds < INT64_MAX / SECOND;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

void ktrace_slice_trim(struct ktrace_slice *slice)
{
	while (slice->at < slice->end && is_blank(*slice->at))
		slice->at++;
	while (slice->at < slice->end && is_blank(slice->end[-1]))
		slice->end--;
}
