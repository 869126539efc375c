/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Text built in a caller's buffer. It is not NUL-terminated. */
#ifndef KTRACE_COMMON_TEXT_H
#define KTRACE_COMMON_TEXT_H

#include "base.h"

struct ktrace_text {
	char *data;
	size_t length;
	size_t room;
	bool cut; /* something did not fit */
};

#endif
