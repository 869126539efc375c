// SPDX-License-Identifier: MIT
/* An ordinary program, for other C libraries, sanitizers and debuggers. */
#include "../tick.h"

static void *in_thread(void *series)
{
	KTRACE_SCOPE(misc, "thread");
	ticks((uintptr_t)series, amount);
	return NULL;
}

static void two_threads(void)
{
	pthread_t other = spawn(in_thread, 1);

	in_thread(NULL);
	CHECK(!pthread_join(other, NULL));
}

__attribute__((noinline)) void step_through_this(void);

void step_through_this(void)
{
	tick(0, 1);
}

static void for_a_debugger(void)
{
	tick(0, 0);
	step_through_this();
	tick(0, 2);
}

MAIN_WITH_MODES({ "ticks", two_threads }, { "debug", for_a_debugger })
