/* SPDX-License-Identifier: MIT */
/*
 * Finds the events that an earlier input has given already, as when a merged trace is read beside one
 * of its own inputs. Such events have equal times, so only those of one instant are remembered.
 */
#ifndef KTRACE_READ_REPEATS_H
#define KTRACE_READ_REPEATS_H

#include "source.h"

struct ktrace_feed;

/* Zeroed, it has seen nothing. */
struct ktrace_repeats {
	__u64 order; /* of the instant, as ktrace_event_order() gives it */
	struct ktrace_map seen;
};

/*
 * For each event that ties with another input's, and all later ones of that instant. One input's
 * must come in a row. Returns 1 if @feed's event is a repeat, 0 if not, or -ENOMEM.
 */
int ktrace_repeats_check(struct ktrace_repeats *repeats, struct ktrace_reader *reader,
			 struct ktrace_feed *feed);
void ktrace_repeats_clear(struct ktrace_repeats *repeats);

/* Whether most of @source's events so far were in another input too, and have counted once. */
bool ktrace_source_is_repeated(struct ktrace_reader *reader, const struct ktrace_source *source);

#endif
