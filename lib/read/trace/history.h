/* SPDX-License-Identifier: MIT */
/* The recent past of a stream of events, kept compactly in case a trigger fires. */
#ifndef KTRACE_READ_TRACE_HISTORY_H
#define KTRACE_READ_TRACE_HISTORY_H

#include "codec.h"
#include "encoder.h"
#include "store.h"

struct ktrace_stretch;

/* The caller sets the first three, and zeroes the rest. */
struct ktrace_history {
	struct ktrace_catalog *catalog;
	__u64 length; /* in ns: what must be kept, in a temporary file if need be */
	bool keeps_more; /* as much as fits in memory */

	struct ktrace_stretch *oldest;
	struct ktrace_stretch *newest;
	struct ktrace_store store;

	/* The stretch being filled. */
	struct ktrace_item_events open;
	struct ktrace_codec codec;
	struct ktrace_buffer bytes;
};

int ktrace_history_add(struct ktrace_history *history, const struct ktrace_read_event *event);
/* Appends the events from @since on to @encoder, at most *@budget, and forgets all. */
int ktrace_history_replay(struct ktrace_history *history, __u64 since,
			  struct ktrace_encoder *encoder, __u64 *budget);
void ktrace_history_clear(struct ktrace_history *history);

#endif
