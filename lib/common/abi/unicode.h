/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which characters the module and the libraries always escape. */
#ifndef KTRACE_COMMON_ABI_UNICODE_H
#define KTRACE_COMMON_ABI_UNICODE_H

#include "base.h"

/* Whether a character drives a terminal, ends a line or changes the direction of one. */
static inline bool ktrace_char_is_dangerous(__u32 code)
{
	if (code <= 0x9f)
		return code < ' ' || code >= 0x7f;
	return code == 0x61c || code == 0x200e || code == 0x200f ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

#endif
