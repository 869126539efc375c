/* SPDX-License-Identifier: GPL-2.0-only */
/* Text that can neither end a line nor drive a terminal. */
#ifndef KTRACE_ESCAPE_H
#define KTRACE_ESCAPE_H

#include <linux/types.h>

size_t ktrace_escape(char *to, size_t room, const char *from, size_t length);

#endif
