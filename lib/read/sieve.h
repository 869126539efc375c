/* SPDX-License-Identifier: MIT */
/*
 * Drops short spans from a stream. A begin, and all behind it, waits until the span has either ended
 * or lasted long enough.
 */
#ifndef KTRACE_READ_SIEVE_H
#define KTRACE_READ_SIEVE_H

#include "catalog.h"

struct ktrace_sieve_item;

/* Zeroed, it is empty. */
struct ktrace_sieve {
	__u64 least; /* ns */
	__u64 now; /* no end will come that is earlier; the caller may move it on */
	struct ktrace_sieve_item *first;
	struct ktrace_sieve_item *last;
	struct ktrace_sieve_item *taken;
	struct ktrace_map undecided; /* begins, by span */
	size_t count;
};

int ktrace_sieve_put(struct ktrace_sieve *sieve, const struct ktrace_read_event *event);
/* The next event that has passed, or NULL. It lasts until the next call. */
const struct ktrace_read_event *ktrace_sieve_take(struct ktrace_sieve *sieve);
void ktrace_sieve_clear(struct ktrace_sieve *sieve);

#endif
