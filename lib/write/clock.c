// SPDX-License-Identifier: MIT
#include "common/host.h"
#include "thread.h"

static __u64 latest;

/* The coarse clock lags, so it goes on from where the fine one stopped. */
void ktrace_clock_seal(void)
{
	if (!(ktrace_load(&ktrace_quiet) & KTRACE_QUIET_SEALED) && ktrace_producer.store &&
	    ktrace_producer.clock != KTRACE_CLOCK_COUNTER)
		ktrace_store(&latest, ktrace_host_time(CLOCK_MONOTONIC));
}

/* Never a system call. Threads share rings, so within a tick they count on from one another. */
static __u64 coarse_time(void)
{
	__u64 tick = ktrace_max(ktrace_host_time(CLOCK_MONOTONIC_COARSE),
				ktrace_thread.last_time + 1);
	__u64 seen = ktrace_load(&latest);

	while (seen < tick) {
		if (__atomic_compare_exchange_n(&latest, &seen, tick, false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED))
			return tick;
	}
	return __atomic_add_fetch(&latest, 1, __ATOMIC_RELAXED);
}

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
		now = coarse_time();
	else
		now = ktrace_host_time(CLOCK_MONOTONIC);
	now = ktrace_max(now, ktrace_thread.last_time + 1);
	ktrace_thread.last_time = now;
	return now;
}
