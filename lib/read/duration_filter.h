/* SPDX-License-Identifier: MIT */
/*
 * Drops short spans from a stream. A begin, and all behind it, waits until the span has either ended
 * or lasted long enough.
 */
#ifndef KTRACE_READ_DURATION_FILTER_H
#define KTRACE_READ_DURATION_FILTER_H

#include "catalog.h"

struct ktrace_duration_filter_item;

/* Zeroed, it is empty. */
struct ktrace_duration_filter {
	__u64 least; /* ns */
	__u64 now; /* no end will come that is earlier; the caller may move it on */
	struct ktrace_duration_filter_item *first;
	struct ktrace_duration_filter_item *last;
	struct ktrace_duration_filter_item *taken;
	struct ktrace_map undecided; /* begins, by span */
	size_t count;
};

int ktrace_duration_filter_put(struct ktrace_duration_filter *durations,
			       const struct ktrace_read_event *event);
/* The next event that has passed, or NULL. It lasts until the next call. */
const struct ktrace_read_event *ktrace_duration_filter_take(
	struct ktrace_duration_filter *durations);
void ktrace_duration_filter_clear(struct ktrace_duration_filter *durations);

#endif
