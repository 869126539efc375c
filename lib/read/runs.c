// SPDX-License-Identifier: MIT
#include "read/file/file_set.h"
#include "timeline.h"

/* A shorter silence does not part two runs. Other tools' files may be pieces of one quiet log. */
#define LEAST_GAP_NS 1000000000ULL
#define LEAST_IMPORTED_GAP_NS 10000000000ULL

/* The feed that ended last, or NULL if one has begun and goes on. */
static const struct ktrace_feed *find_run_before(const struct ktrace_timeline *timeline)
{
	const struct ktrace_feed *feed, *before = NULL;

	for_each_feed(feed, timeline) {
		if (!feed->nr_events)
			continue;
		if (!feed->ended)
			return NULL;
		if (!before || feed->last > before->last)
			before = feed;
	}
	return before;
}

int ktrace_runs_check(struct ktrace_timeline *timeline, const struct ktrace_feed *feed)
{
	const struct ktrace_feed *before = find_run_before(timeline);
	const struct ktrace_read_event *first = feed->event;
	struct ktrace_reader *reader = timeline->reader;
	struct ktrace_runs *runs = &timeline->runs;
	__u64 order = ktrace_event_order(first), gap = order - runs->last;

	if (!before || !(runs->last & KTRACE_ORDER_THIS_BOOT) || order < runs->last)
		return 0;
	if (gap < (timeline->adjusts ? LEAST_IMPORTED_GAP_NS : LEAST_GAP_NS) ||
	    gap / 2 < runs->longest_pause || ktrace_file_set_covers(reader, order - gap / 2))
		return 0;
	ktrace_reader_warn(reader, "%s and %s are %.3f s apart, and are read as separate runs",
			   ktrace_feed_name(before), ktrace_feed_name(feed), (double)gap / 1e9);
	if (ktrace_catalog_break(ktrace_reader_catalog(reader), &runs->gap, first->ts - 1,
				 KTRACE_READ_BREAK_RUN))
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	runs->gap.realtime = first->realtime ? first->realtime - 1 : 0;
	runs->last = order;
	runs->longest_pause = 0;
	return 1;
}
