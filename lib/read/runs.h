/* SPDX-License-Identifier: MIT */
/*
 * Tells separate runs by their times, for inputs that do not say which recording they are from.
 * Between two runs lies a silence that is long, and longer than any within the first.
 */
#ifndef KTRACE_READ_RUNS_H
#define KTRACE_READ_RUNS_H

#include "source.h"

struct ktrace_feed;
struct ktrace_timeline;

/* Zeroed, it has seen nothing. */
struct ktrace_runs {
	__u64 last; /* the last event's ktrace_event_order() */
	__u64 longest_pause; /* since the last break */
	struct ktrace_read_event gap;
};

/* Before @feed's first event is taken. Returns 1 if a break is due, which is in .gap; 0; or -ENOMEM. */
int ktrace_runs_check(struct ktrace_timeline *timeline, const struct ktrace_feed *feed);

static inline void ktrace_runs_see(struct ktrace_runs *runs, const struct ktrace_read_event *event)
{
	__u64 order = ktrace_event_order(event);

	if (ktrace_read_is_break(event))
		runs->longest_pause = 0;
	else if (runs->last & KTRACE_ORDER_THIS_BOOT && order > runs->last)
		runs->longest_pause = ktrace_max(runs->longest_pause, order - runs->last);
	runs->last = order;
}

#endif
