/* SPDX-License-Identifier: MIT */
/* The recent past of a stream of events, kept compactly in case a trigger fires. */
#ifndef KTRACE_RECORD_HISTORY_H
#define KTRACE_RECORD_HISTORY_H

#include "read/file/codec.h"
#include "read/file/sink.h"
#include "util/spill.h"

struct ktrace_stretch;

/* The caller sets the first three, and zeroes the rest. */
struct ktrace_history {
	struct ktrace_catalog *catalog;
	__u64 length; /* in ns: what must be kept, in a temporary file if need be */
	size_t room; /* older events are kept too, while all take fewer bytes than this */

	struct ktrace_stretch *oldest;
	struct ktrace_stretch *newest;
	struct ktrace_spill spill;
	__u64 dropped; /* the time of the last event dropped since it was cleared, or 0 */

	/* The stretch being filled. */
	struct ktrace_item_events open;
	struct ktrace_codec codec;
	struct ktrace_buffer bytes;
};

/* In bytes, without the stretch that is being filled. */
static inline size_t ktrace_history_size(const struct ktrace_history *history)
{
	return history->spill.in_memory + history->spill.in_file;
}

int ktrace_history_add(struct ktrace_history *history, const struct ktrace_read_event *event);
/* Drops what need not be kept at @now, until the rest takes less than @room. */
void ktrace_history_trim(struct ktrace_history *history, size_t room, __u64 now);
/* Whether a replay from *@since would leave events out. Raises that to where the history begins. */
bool ktrace_history_leaves_gap(const struct ktrace_history *history, __u64 *since);
/* Forgets all events. It may be used again. */
void ktrace_history_clear(struct ktrace_history *history);

/* Reads a history, which must not change meanwhile. Set the first three, and zero the rest. */
struct ktrace_history_cursor {
	const struct ktrace_history *history;
	__u64 since;
	__u64 until;
	struct ktrace_read_event event; /* the current one */

	/* Private */
	const struct ktrace_stretch *stretch;
	bool is_at_open;
	__u32 left; /* events in .scan */
	struct ktrace_scan scan;
	struct ktrace_codec codec;
	struct ktrace_buffer loaded;
	struct ktrace_read_value values[KTRACE_READ_MAX_FIELDS];
};

/* Returns 1 with .event set, 0 at the end, or a negative errno. */
int ktrace_history_next(struct ktrace_history_cursor *cursor);
void ktrace_history_end(struct ktrace_history_cursor *cursor);

#endif
