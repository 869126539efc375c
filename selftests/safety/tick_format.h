/* SPDX-License-Identifier: MIT */
/* What a tick holds, so that a reader can tell whether it is whole. */
#ifndef KTRACE_TEST_TICK_FORMAT_H
#define KTRACE_TEST_TICK_FORMAT_H

#include <stdint.h>

#define TICK_TEXT "abcdefghijklmnopqrstuvwxyz0123456789"

static inline uint64_t tick_check(uint64_t series, uint64_t n)
{
	return (series << 40 ^ n) * 0x9e3779b97f4a7c15;
}

static inline const char *tick_text(uint64_t n)
{
	return &TICK_TEXT[n % sizeof(TICK_TEXT)];
}

#endif
