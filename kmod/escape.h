/* SPDX-License-Identifier: GPL-2.0-only */
/* Text that can neither end a line nor drive a terminal. */
#ifndef KTRACE_ESCAPE_H
#define KTRACE_ESCAPE_H

#include <linux/string.h>
#include <linux/types.h>

size_t ktrace_escape(char *to, size_t room, const char *from, size_t length);

/* Whether all of @text is printable ASCII, which needs no escaping. */
static inline bool ktrace_is_plain(const char *text, size_t length)
{
	const u64 ones = 0x0101010101010101;
	u64 word, odd = 0;

	/* A borrow or a carry between bytes starts only at one that is odd itself. */
	for (; length >= sizeof(word); text += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		odd |= word | (word - ' ' * ones) | (word + ones);
	}
	for (; length; text++, length--)
		odd |= (u8)(*text | (*text - ' ') | (*text + 1));
	return !(odd & 0x80 * ones);
}

#endif
