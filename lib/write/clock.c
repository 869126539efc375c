// SPDX-License-Identifier: MIT
#include "common/host.h"
#include "thread.h"

/*
 * The time for a record that is stamped outside a sequence. It always moves on within a thread, as
 * only the time orders that thread's records across rings.
 */
__u64 ktrace_clock_now(void)
{
	__u64 now;

	if (ktrace_producer.clock == KTRACE_CLOCK_COUNTER)
		now = ktrace_host_counter();
	else if (ktrace_load(&ktrace_quiet) & KTRACE_QUIET_SEALED)
		now = ktrace_host_time(CLOCK_MONOTONIC_COARSE); /* never a system call */
	else
		now = ktrace_host_time(CLOCK_MONOTONIC);
	now = ktrace_max(now, ktrace_thread.last_time + 1);
	ktrace_thread.last_time = now;
	return now;
}
