/* SPDX-License-Identifier: MIT */
#ifndef KTRACE_SELFTEST_INTERNAL_H
#define KTRACE_SELFTEST_INTERNAL_H

#include <stdarg.h>

#include "selftest.h"

/* The text of the calling function's own printf arguments. */
#define FORMAT_ARGUMENTS(format)                 \
	({                                       \
		va_list args;                    \
		char *text;                      \
		va_start(args, format);          \
		text = kt_vformat(format, args); \
		va_end(args);                    \
		text;                            \
	})

char *kt_vformat(const char *format, va_list args) __attribute__((format(printf, 1, 0)));

#endif /* KTRACE_SELFTEST_INTERNAL_H */
