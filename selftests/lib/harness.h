/* SPDX-License-Identifier: MIT */
/* The kernel's test harness and our helpers: the one header that a test program needs. */
#ifndef KTRACE_HARNESS_H
#define KTRACE_HARNESS_H

#include <kselftest_harness.h>

#include "selftest.h"

/* The harness allows a case 30 s, which emulation on a loaded host can use up. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT (2 * KT_WAIT_SECONDS)

/* Says what the text was, which EXPECT_NE(NULL, strstr()) cannot. */
#define EXPECT_CONTAINS(text, part)                                   \
	do {                                                          \
		const char *kt_text = (text), *kt_part = (part);      \
		EXPECT_TRUE(strstr(kt_text, kt_part) != NULL)         \
		TH_LOG("'%s' is not in:\n%.4000s", kt_part, kt_text); \
	} while (0)

#endif /* KTRACE_HARNESS_H */
