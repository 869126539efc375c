/* SPDX-License-Identifier: MIT */
/* Merges a reader's sources: on one clock, in time order, and each event once. */
#ifndef KTRACE_READ_TIMELINE_H
#define KTRACE_READ_TIMELINE_H

#include "repeats.h"
#include "runs.h"
#include "util/heap.h"

#define KTRACE_TIMELINE_REALTIME "realtime"
#define KTRACE_TIMELINE_FTRACE "ftrace" /* that of saved text, which does not name it */
#define KTRACE_TIMELINE_NONE "none" /* all times are 0 */
/* With a clock's name after it, the setting that says how many ns that clock is ahead. */
#define KTRACE_SETTING_OFFSET "offset."

struct ktrace_feed {
	struct ktrace_source *source;
	struct ktrace_input *input; /* NULL if no path named it */
	struct ktrace_read_event *event; /* read from the source and not yet handed out */
	__u64 ahead; /* how far its clock is ahead of the timeline's, modulo 2^64 */
	struct ktrace_clock *counter; /* if its times are ticks of this */
	struct ktrace_alignment *alignment; /* which holds that, if it was fitted */
	__u64 first; /* the time of its first event */
	__u64 last; /* and of the last that it gave */
	__u64 nr_events; /* taken from it so far, while there are other feeds */
	__u64 nr_shared; /* those of them that another feed had too */
	__u64 nr_alike; /* those that only seemed so; in a log, in a row up to .last_alike */
	__u64 last_alike;
	const char *repeated; /* the name of a feed whose events it has repeated */
	bool is_copy; /* a log that begins with another's event */
	bool may_double; /* and has been warned of */
	bool ended;
};

/* Set .reader, and zero the rest. */
struct ktrace_timeline {
	struct ktrace_reader *reader;
	struct ktrace_feed *feeds;
	size_t nr_feeds;
	struct ktrace_heap waiting; /* the feeds that have an event, but for .current */
	struct ktrace_feed *current; /* gave the last event, and has yet to move on */
	struct ktrace_source *starved; /* the one that last gave -EAGAIN */

	/* Set as the first event is read. */
	bool related;
	struct ktrace_source *sole; /* the only one, once its events need nothing done to them */
	bool adjusts; /* some feed's events need more than merging */
	const char *clock; /* as in struct ktrace_source */
	bool has_realtime;
	__u64 realtime_ahead;
	struct ktrace_map threads;
	struct ktrace_repeats repeats;
	struct ktrace_runs runs;
	size_t nr_to_begin; /* feeds whose first event has yet to be taken */
	struct ktrace_tracefs_dedup *dedup;
	struct ktrace_map cpus; /* what one input says runs on each, for another to contradict */
	unsigned int nr_compared;
	unsigned int nr_contradictions;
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

/* log_clock.c: likewise. If the log can be aligned, it gets the clock of the kernel's events. */
int ktrace_timeline_align_log(struct ktrace_timeline *timeline, struct ktrace_feed *feed);

static inline const char *ktrace_feed_name(const struct ktrace_feed *feed)
{
	return feed->input ? feed->input->name : "the live producers";
}

#endif
