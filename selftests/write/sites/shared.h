/* SPDX-License-Identifier: MIT */
#ifndef KTRACE_TEST_SHARED_H
#define KTRACE_TEST_SHARED_H

#include <ktrace.h>

KTRACE_CATEGORY(Values, KTRACE_ON);

#ifdef __cplusplus
inline
#else
static inline
#endif
	void
	in_a_header(int from)
{
	KTRACE_EVENT(Values, "header", from);
}

void in_another_file(void);

#endif
