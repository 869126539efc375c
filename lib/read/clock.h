/* SPDX-License-Identifier: MIT */
/*
 * Turns one boot's counter into CLOCK_MONOTONIC, along straight lines between samples.
 *
 * During a suspend CLOCK_MONOTONIC stands still, while the counter may run on. Between two samples
 * that show this, a straight line would shrink every duration. So the counter keeps its usual rate
 * there, from the later sample backwards as far as that fits, and else from the earlier one forwards.
 */
#ifndef KTRACE_READ_CLOCK_H
#define KTRACE_READ_CLOCK_H

#include "util/map.h"

#define KTRACE_CLOCK_SHIFT 48

/* From .counter on, for so many .ticks. */
struct ktrace_clock_line {
	__u64 counter;
	__u64 ticks;
	__u64 monotonic;
	__u64 rate;
};

/* For times that are on CLOCK_MONOTONIC already. */
#define KTRACE_CLOCK_SAME_LINE \
	((struct ktrace_clock_line){ .ticks = INT64_MAX, .rate = 1ULL << KTRACE_CLOCK_SHIFT })

/* Zeroed, it takes a tick for a nanosecond. */
struct ktrace_clock {
	struct ktrace_buffer samples; /* rising in both the counter and CLOCK_MONOTONIC */
	__u64 rate; /* ns a tick, << KTRACE_CLOCK_SHIFT: for where the samples do not reach */
	bool has_guessed; /* some value could have been from either side of a suspend */

	/* The lines last used. */
	struct ktrace_clock_line line;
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

/* If the counter has gone back since the last sample, how many ticks @sample is behind; else 0. */
__u64 ktrace_clock_lag(const struct ktrace_clock *clock, const struct ktrace_clock_sample *sample);

/* Lets go of samples long before @monotonic. */
void ktrace_clock_trim(struct ktrace_clock *clock, __u64 monotonic);
void ktrace_clock_clear(struct ktrace_clock *clock);

__u64 ktrace_clock_find(struct ktrace_clock *clock, __u64 counter);
__u64 ktrace_clock_find_realtime(struct ktrace_clock *clock, __u64 monotonic);

static inline __u64 ktrace_clock_along(const struct ktrace_clock_line *line, __u64 ticks)
{
	return line->monotonic +
	       (__u64)((unsigned __int128)ticks * line->rate >> KTRACE_CLOCK_SHIFT);
}

/* The result is at most INT64_MAX. */
static inline __u64 ktrace_clock_convert(struct ktrace_clock *clock, __u64 counter)
{
	__u64 ticks = counter - clock->line.counter;

	if (__builtin_expect(ticks >= clock->line.ticks, 0))
		return ktrace_clock_find(clock, counter);
	return ktrace_clock_along(&clock->line, ticks);
}

/* 0 without samples. */
static inline __u64 ktrace_clock_realtime(struct ktrace_clock *clock, __u64 monotonic)
{
	if (__builtin_expect(monotonic - clock->wall.monotonic >= clock->wall.length, 0))
		return ktrace_clock_find_realtime(clock, monotonic);
	return monotonic + clock->wall.offset;
}

#endif
