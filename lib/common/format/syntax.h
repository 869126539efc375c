/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The two syntaxes behind ktrace_format_message(). */
#ifndef KTRACE_COMMON_FORMAT_SYNTAX_H
#define KTRACE_COMMON_FORMAT_SYNTAX_H

#include "format.h"

void ktrace_format_printf(struct ktrace_text *text, const struct ktrace_desc *desc,
			  const struct ktrace_datum *data);
void ktrace_format_braces(struct ktrace_text *text, const struct ktrace_desc *desc,
			  const struct ktrace_datum *data);

static inline bool ktrace_type_is_integer(__u32 type)
{
	return type >= KTRACE_TYPE_UNSIGNED && type <= KTRACE_TYPE_POINTER;
}

/* Fills the buffer that ends at @end backwards, and returns the first digit. 0 has none. */
static inline char *ktrace_put_radix(char *end, __u64 n, unsigned int bits, bool upper)
{
	const char *alphabet = upper ? "0123456789ABCDEF" : "0123456789abcdef";

	for (; n; n >>= bits)
		*--end = alphabet[n & ((1U << bits) - 1)];
	return end;
}

/* The bits in a digit of conversion x, X, p, o, b or B; 0 for decimal. */
static inline unsigned int ktrace_radix_bits(char conversion)
{
	switch (conversion) {
	case 'x':
	case 'X':
	case 'p':
		return 4;
	case 'o':
		return 3;
	case 'b':
	case 'B':
		return 1;
	default:
		return 0;
	}
}

#endif
