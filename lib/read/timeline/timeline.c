// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "echoes.h"
#include "read/clock.h"
#include "threads.h"
#include "timeline.h"

static int out_of_memory(struct ktrace_timeline *timeline)
{
	return ktrace_reader_fail(timeline->reader, -ENOMEM, "out of memory");
}

static void close_feed(const struct ktrace_feed *feed)
{
	if (feed->source)
		feed->source->close(feed->source);
	if (feed->input && feed->input->fd >= 0)
		close(feed->input->fd);
	free(feed->input);
}

int ktrace_timeline_add(struct ktrace_timeline *timeline, struct ktrace_source *source,
			struct ktrace_input *input)
{
	const struct ktrace_feed feed = { .source = source, .input = input };
	struct ktrace_feed *feeds = reallocarray(timeline->feeds, timeline->nr_feeds + 1,
						 sizeof(feed));

	if (!feeds) {
		close_feed(&feed);
		return out_of_memory(timeline);
	}
	timeline->feeds = feeds;
	feeds[timeline->nr_feeds++] = feed;
	timeline->sole = NULL;
	return 0;
}

void ktrace_timeline_clear(struct ktrace_timeline *timeline)
{
	size_t i;

	for (i = 0; i < timeline->nr_feeds; i++)
		close_feed(&timeline->feeds[i]);
	free(timeline->feeds);
	ktrace_echoes_free(timeline->echoes);
	ktrace_map_clear(&timeline->threads, free);
}

static void place(const struct ktrace_timeline *timeline, const struct ktrace_feed *feed)
{
	struct ktrace_read_event *event = feed->event;

	if (feed->counter)
		event->ts = ktrace_clock_convert(feed->counter, event->ts);
	else if (feed->ahead)
		event->ts = (__s64)(event->ts - feed->ahead) < 0 ? 0 : event->ts - feed->ahead;
	if (!event->realtime && timeline->has_realtime)
		event->realtime = event->ts + timeline->realtime_ahead;
}

/* With a wrong offset, or inputs of different runs, a shifted input ends up far from the rest. */
static void check_overlap(const struct ktrace_timeline *timeline, const struct ktrace_feed *ended)
{
	const struct ktrace_feed *feed, *waiting = NULL;

	for_each_feed(feed, timeline) {
		if (feed == ended || feed->ended)
			continue;
		if (feed->begun)
			return;
		if (feed->ahead != ended->ahead)
			waiting = feed;
	}
	if (waiting)
		ktrace_reader_warn(
			timeline->reader,
			"%s ends before %s begins: check the offset between their clocks",
			ktrace_feed_name(ended), ktrace_feed_name(waiting));
}

/* Gives an event to each feed that has not ended. Returns 0, or as ktrace_source.next fails. */
static int fill(struct ktrace_timeline *timeline)
{
	struct ktrace_feed *feed;

	for_each_feed(feed, timeline) {
		int result;

		if (feed->event || feed->ended)
			continue;
		result = feed->source->next(feed->source, &feed->event);
		if (result <= 0)
			feed->event = NULL;
		if (result < 0) {
			timeline->starved = result == -EAGAIN ? feed->source : NULL;
			return result;
		}
		feed->ended = !result;
		if (timeline->adjusts && feed->ended)
			check_overlap(timeline, feed);
		else if (timeline->adjusts)
			place(timeline, feed);
	}
	return 0;
}

static int start(struct ktrace_timeline *timeline)
{
	int error = fill(timeline) ?: ktrace_timeline_relate(timeline);
	struct ktrace_feed *feed;
	__u32 flags = 0;

	if (error)
		return error;
	for_each_feed(feed, timeline) {
		flags |= feed->source->flags;
		timeline->adjusts |= feed->source->flags || feed->source->clock;
	}
	if (flags & KTRACE_SOURCE_ECHOES && timeline->nr_feeds > 1) {
		timeline->echoes = ktrace_echoes_new();
		if (!timeline->echoes)
			return out_of_memory(timeline);
	}
	for_each_feed(feed, timeline) {
		if (feed->event && timeline->adjusts)
			place(timeline, feed);
	}
	timeline->related = true;
	return 0;
}

/* What one input knows of a thread, it lends to those that have only the tid. */
static int share_thread(struct ktrace_timeline *timeline, const struct ktrace_feed *feed)
{
	struct ktrace_read_event *event = feed->event;
	struct ktrace_known_thread *thread;

	if (!event->tid || event->type->source == KTRACE_READ_GUEST)
		return 0;
	thread = ktrace_threads_get(&timeline->threads, event->tid);
	if (!thread)
		return out_of_memory(timeline);
	if (event->comm[0])
		thread->comm = event->comm;
	else if (thread->comm)
		event->comm = thread->comm;
	if (event->pid != event->tid || !(feed->source->flags & KTRACE_SOURCE_TIDS_ONLY))
		thread->pid = event->pid;
	else if (thread->pid)
		event->pid = thread->pid;
	return 0;
}

static int take_oldest(struct ktrace_timeline *timeline, struct ktrace_read_event **event,
		       __u32 *index)
{
	struct ktrace_feed *feed, *oldest = NULL;
	int error = fill(timeline);

	if (error)
		return error;
	for_each_feed(feed, timeline) {
		if (feed->event && (!oldest || ktrace_event_order(feed->event) <
						       ktrace_event_order(oldest->event)))
			oldest = feed;
	}
	if (!oldest)
		return 0;
	if (timeline->adjusts && timeline->nr_feeds > 1 && share_thread(timeline, oldest))
		return -ENOMEM;
	*event = oldest->event;
	*index = oldest - timeline->feeds;
	oldest->event = NULL;
	oldest->begun = true;
	if (timeline->nr_feeds == 1 && !timeline->adjusts)
		timeline->sole = oldest->source;
	return 1;
}

static int take_unique(struct ktrace_timeline *timeline, struct ktrace_read_event **event,
		       __u32 *index)
{
	struct ktrace_echoes *echoes = timeline->echoes;
	int result = 1;

	while (!(*event = ktrace_echoes_take(echoes, !result, index)) && result) {
		result = take_oldest(timeline, event, index);
		if (result < 0)
			return result;
		if (result &&
		    ktrace_echoes_put(echoes, *event, timeline->feeds[*index].source->echo, *index))
			return out_of_memory(timeline);
	}
	return *event ? 1 : 0;
}

int ktrace_timeline_merge(struct ktrace_timeline *timeline, struct ktrace_read_event **event,
			  __u32 *feed)
{
	int error = timeline->related ? 0 : start(timeline);

	if (error)
		return error;
	return timeline->echoes ? take_unique(timeline, event, feed) :
				  take_oldest(timeline, event, feed);
}
