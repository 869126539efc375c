/* SPDX-License-Identifier: MIT */
/* Merges a reader's sources: on one clock, in time order, and each event once. */
#ifndef KTRACE_READ_TIMELINE_H
#define KTRACE_READ_TIMELINE_H

#include "read/source.h"

#define KTRACE_TIMELINE_REALTIME "realtime"
/* With a clock's name after it, the setting that says how many ns that clock is ahead. */
#define KTRACE_SETTING_OFFSET "offset."

struct ktrace_feed {
	struct ktrace_source *source;
	struct ktrace_input *input; /* NULL if no path named it */
	struct ktrace_read_event *event; /* read from the source and not yet handed out */
	__u64 ahead; /* how far its clock is ahead of the timeline's, modulo 2^64 */
	struct ktrace_clock *counter; /* if its times are ticks of this */
	bool begun;
	bool ended;
};

/* Set .reader, and zero the rest. */
struct ktrace_timeline {
	struct ktrace_reader *reader;
	struct ktrace_feed *feeds;
	size_t nr_feeds;
	struct ktrace_source *starved; /* the one that last gave -EAGAIN */

	/* Set as the first event is read. */
	bool related;
	struct ktrace_source *sole; /* the only one, once its events need nothing done to them */
	bool adjusts; /* some feed's events need more than merging */
	const char *clock; /* as in struct ktrace_source */
	bool has_realtime;
	__u64 realtime_ahead;
	struct ktrace_map threads;
	struct ktrace_echoes *echoes;
};

#define for_each_feed(feed, timeline)    \
	for ((feed) = (timeline)->feeds; \
	     (feed) && (feed) < (timeline)->feeds + (timeline)->nr_feeds; (feed)++)

struct ktrace_timeline *ktrace_reader_timeline(struct ktrace_reader *reader);

/* Takes @source and @input, either of which may be NULL, and closes them if it fails. */
int ktrace_timeline_add(struct ktrace_timeline *timeline, struct ktrace_source *source,
			struct ktrace_input *input);
void ktrace_timeline_clear(struct ktrace_timeline *timeline);

int ktrace_timeline_merge(struct ktrace_timeline *timeline, struct ktrace_read_event **event,
			  __u32 *feed);

/* As ktrace_source.next. @feed gets the index of the feed that the event came from. */
static inline int ktrace_timeline_next(struct ktrace_timeline *timeline,
				       struct ktrace_read_event **event, __u32 *feed)
{
	struct ktrace_source *sole = timeline->sole;
	int result;

	if (!sole)
		return ktrace_timeline_merge(timeline, event, feed);
	*feed = 0;
	result = sole->next(sole, event);
	if (result <= 0) {
		timeline->starved = result == -EAGAIN ? sole : NULL;
		timeline->feeds->ended = !result;
		timeline->sole = NULL;
	}
	return result;
}

/* relate.c: once each feed has its first event. Returns 0 or ktrace_reader_fail()'s result. */
int ktrace_timeline_relate(struct ktrace_timeline *timeline);

static inline const char *ktrace_feed_name(const struct ktrace_feed *feed)
{
	return feed->input ? feed->input->name : "the live producers";
}

#endif
