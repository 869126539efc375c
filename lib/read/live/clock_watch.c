// SPDX-License-Identifier: MIT
#include <sys/timerfd.h>
#include <unistd.h>

#include "clock_watch.h"
#include "common/host.h"

/* Anything less may be the error of reading two clocks one after the other. */
#define MIN_STEP_NS 100000
#define MIN_SLEEP_NS 10000000

/* Being preempted between the two readings makes this too small, never too large. */
static __u64 time_asleep(void)
{
	__u64 boottime = ktrace_host_time(CLOCK_BOOTTIME);

	return boottime - ktrace_host_time(CLOCK_MONOTONIC);
}

static __u64 time_asleep_exactly(void)
{
	__u64 first = time_asleep(), second = time_asleep();

	return (__s64)(second - first) > 0 ? second : first;
}

/* The timer never expires. The kernel cancels it when the time is set, as it also is by a resume. */
void ktrace_clock_watch_start(struct ktrace_clock_watch *watch)
{
	const struct itimerspec never = { .it_value.tv_sec = 1LL << 33 };

	watch->fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
	if (watch->fd >= 0)
		timerfd_settime(watch->fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never,
				NULL);
	ktrace_host_sample(&watch->now);
	watch->asleep = time_asleep_exactly();
}

enum ktrace_clock_change ktrace_clock_watch_check(struct ktrace_clock_watch *watch)
{
	__u64 expiries, asleep = watch->asleep;
	__s64 step;

	if (watch->fd >= 0)
		(void)!read(watch->fd, &expiries, sizeof(expiries));
	watch->before = watch->now;
	ktrace_host_sample(&watch->now);
	step = (__s64)((watch->now.realtime - watch->before.realtime) -
		       (watch->now.monotonic - watch->before.monotonic));
	if (step > -MIN_STEP_NS && step < MIN_STEP_NS)
		return KTRACE_CLOCK_STEADY;
	watch->asleep = time_asleep_exactly();
	return (__s64)(watch->asleep - asleep) > MIN_SLEEP_NS ? KTRACE_CLOCK_SUSPENDED :
								KTRACE_CLOCK_SET;
}

void ktrace_clock_watch_end(struct ktrace_clock_watch *watch)
{
	if (watch->fd >= 0)
		close(watch->fd);
}
