/* SPDX-License-Identifier: MIT */
/* Turns one boot's counter into CLOCK_MONOTONIC, along straight lines between samples. */
#ifndef KTRACE_READ_CLOCK_H
#define KTRACE_READ_CLOCK_H

#include "map.h"

#define KTRACE_CLOCK_SHIFT 48

/* Zeroed, it takes a tick for a nanosecond. */
struct ktrace_clock {
	struct ktrace_buffer samples; /* rising in both the counter and CLOCK_MONOTONIC */
	__u64 rate; /* ns a tick, << KTRACE_CLOCK_SHIFT: for where the samples do not reach */

	/* The line last used. */
	struct {
		__u64 counter;
		__u64 ticks;
		__u64 monotonic;
		__u64 rate;
	} line;
	struct {
		__u64 monotonic;
		__u64 length;
		__u64 offset;
	} wall;
};

/* 0 if the samples are not in order. */
__u64 ktrace_clock_rate(const struct ktrace_clock_sample *from,
			const struct ktrace_clock_sample *to);

/* Adds a sample that is true. -EINVAL if it contradicts the order of the others. */
int ktrace_clock_add(struct ktrace_clock *clock, const struct ktrace_clock_sample *sample);

/*
 * Adds a sample that anyone may have written, if it is older than all others and agrees with the
 * rate. Its wall-clock time is not used. Returns whether the clock now agrees with it.
 */
bool ktrace_clock_offer(struct ktrace_clock *clock, const struct ktrace_clock_sample *sample);

/* Lets go of samples long before @monotonic. */
void ktrace_clock_trim(struct ktrace_clock *clock, __u64 monotonic);
void ktrace_clock_clear(struct ktrace_clock *clock);

__u64 ktrace_clock_find(struct ktrace_clock *clock, __u64 counter);
__u64 ktrace_clock_find_realtime(struct ktrace_clock *clock, __u64 monotonic);

/* The result is at most INT64_MAX. */
static inline __u64 ktrace_clock_convert(struct ktrace_clock *clock, __u64 counter)
{
	__u64 ticks = counter - clock->line.counter;

	if (__builtin_expect(ticks >= clock->line.ticks, 0))
		return ktrace_clock_find(clock, counter);
	return clock->line.monotonic +
	       (__u64)((unsigned __int128)ticks * clock->line.rate >> KTRACE_CLOCK_SHIFT);
}

/* 0 without samples. */
static inline __u64 ktrace_clock_realtime(struct ktrace_clock *clock, __u64 monotonic)
{
	if (__builtin_expect(monotonic - clock->wall.monotonic >= clock->wall.length, 0))
		return ktrace_clock_find_realtime(clock, monotonic);
	return monotonic + clock->wall.offset;
}

#endif
