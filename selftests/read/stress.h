/* SPDX-License-Identifier: MIT */
/* What each stress event holds, so that a reader can tell a torn one. */
#ifndef KTRACE_SELFTEST_STRESS_H
#define KTRACE_SELFTEST_STRESS_H

#include <stdint.h>

#define STRESS_THREADS 16

static inline uint64_t stress_check(uint64_t thread, uint64_t n)
{
	return (thread << 40 | n) * 0x9e3779b97f4a7c15ULL;
}

static inline const char *stress_text(uint64_t check)
{
	static const char text[] =
		"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+/";

	return text + (check >> 58);
}

#endif
