// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "guest/align.h"
#include "kernel/event.h"
#include "threads.h"
#include "timeline.h"
#include "tracefs_dedup.h"

/* So many events are checked against another input's switches, and so few suffice as evidence. */
#define MAX_COMPARED 4096
#define ENOUGH_CONTRADICTIONS 16

/* Traces of one machine that were recorded together are not this far apart. */
#define FAR_APART_NS 100000000

#define GUEST_HINT "if one was recorded inside a VM, give it with --guest-trace"

struct cpu {
	const struct ktrace_feed *feed; /* the first that had a sched_switch on it */
	__u32 tid;
};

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
	if (feed->alignment)
		ktrace_clock_clear(&feed->alignment->clock);
	free(feed->alignment);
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
	ktrace_heap_clear(&timeline->waiting, NULL);
	ktrace_repeats_clear(&timeline->repeats);
	ktrace_tracefs_dedup_free(timeline->dedup);
	ktrace_map_clear(&timeline->threads, free);
	ktrace_map_clear(&timeline->cpus, free);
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

/* A kernel's trace does not say of which machine or boot it is. */
static bool may_be_foreign(const struct ktrace_feed *feed)
{
	return feed->source->flags & KTRACE_SOURCE_TRACEFS_COPIES;
}

/* With a wrong offset, or from another machine, an input ends up far from the rest. */
static void check_overlap(const struct ktrace_timeline *timeline, const struct ktrace_feed *ended)
{
	const struct ktrace_feed *feed, *waiting = NULL;

	for_each_feed(feed, timeline) {
		if (feed == ended || feed->ended)
			continue;
		if (feed->nr_events)
			return;
		if (feed->ahead != ended->ahead)
			waiting = feed;
		if (may_be_foreign(feed) != may_be_foreign(ended) &&
		    feed->event->ts > ended->last + FAR_APART_NS)
			waiting = feed;
	}
	if (waiting)
		ktrace_reader_warn(
			timeline->reader,
			"%s ends before %s begins: check the offset between their clocks; " GUEST_HINT,
			ktrace_feed_name(ended), ktrace_feed_name(waiting));
}

/* Gives the feed an event unless it has ended. Returns 0, or as ktrace_source.next fails. */
static int fill(struct ktrace_timeline *timeline, struct ktrace_feed *feed)
{
	int result;

	if (feed->event || feed->ended)
		return 0;
	result = feed->source->next(feed->source, &feed->event);
	if (result <= 0)
		feed->event = NULL;
	if (result < 0) {
		timeline->starved = result == -EAGAIN ? feed->source : NULL;
		return result;
	}
	feed->ended = !result;
	if (feed->ended)
		ktrace_repeats_sum_up(timeline->reader, feed);
	if (timeline->adjusts && feed->ended)
		check_overlap(timeline, feed);
	else if (timeline->adjusts)
		place(timeline, feed);
	return 0;
}

/* Among equal times the earlier input comes first, so the parts of a recording keep their order. */
static int enqueue(struct ktrace_timeline *timeline, struct ktrace_feed *feed)
{
	timeline->waiting.turns = feed - timeline->feeds;
	if (ktrace_heap_push(&timeline->waiting, ktrace_event_order(feed->event), feed))
		return out_of_memory(timeline);
	return 0;
}

static int start(struct ktrace_timeline *timeline)
{
	struct ktrace_feed *feed;
	__u32 flags = 0;
	int error = 0;

	for_each_feed(feed, timeline)
		error = error ?: fill(timeline, feed);
	error = error ?: ktrace_timeline_relate(timeline);
	if (error)
		return error;
	for_each_feed(feed, timeline) {
		flags |= feed->source->flags;
		timeline->adjusts |= feed->source->flags || feed->source->clock;
	}
	if (flags & KTRACE_SOURCE_TRACEFS_COPIES && timeline->nr_feeds > 1) {
		timeline->dedup = ktrace_tracefs_dedup_new();
		if (!timeline->dedup)
			return out_of_memory(timeline);
	}
	for_each_feed(feed, timeline) {
		if (feed->event && timeline->adjusts)
			place(timeline, feed);
		if (feed->event)
			error = error ?: enqueue(timeline, feed);
		timeline->nr_to_begin += !feed->ended;
	}
	ktrace_repeats_start(timeline);
	timeline->related = true;
	return error;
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

/*
 * Two traces of one machine agree on which thread a CPU runs. So many contradictions, and hardly an
 * agreement, show two machines, or clocks that are far apart.
 */
static int check_machine(struct ktrace_timeline *timeline, const struct ktrace_feed *feed)
{
	const struct ktrace_read_event *event = feed->event;
	struct cpu *cpu = ktrace_map_get(&timeline->cpus, event->cpu);

	if (event->type->source != KTRACE_READ_KERNEL || event->cpu < 0 ||
	    timeline->nr_compared == MAX_COMPARED)
		return 0;
	if (cpu && cpu->feed != feed && !cpu->feed->ended && event->tid) {
		timeline->nr_compared++;
		timeline->nr_contradictions += event->tid != cpu->tid;
		if (timeline->nr_contradictions >= ENOUGH_CONTRADICTIONS &&
		    timeline->nr_contradictions > timeline->nr_compared / 8 * 7) {
			timeline->nr_compared = MAX_COMPARED;
			ktrace_reader_warn(
				timeline->reader,
				"%s and %s disagree on what CPU %d ran, as if they were of two machines: " GUEST_HINT,
				ktrace_feed_name(cpu->feed), ktrace_feed_name(feed), event->cpu);
		}
	}
	if (!ktrace_event_is(event, "sched", "sched_switch") || (cpu && cpu->feed != feed))
		return 0;
	if (!cpu) {
		cpu = malloc(sizeof(*cpu));
		if (!cpu || ktrace_map_set(&timeline->cpus, event->cpu, cpu)) {
			free(cpu);
			return out_of_memory(timeline);
		}
	}
	*cpu = (struct cpu){ feed, ktrace_event_value(event, "next_pid")->u };
	return 0;
}

/* Makes the feed with the oldest event the current one, or none at the end. */
static int find_oldest(struct ktrace_timeline *timeline)
{
	const struct ktrace_heap *waiting = &timeline->waiting;
	struct ktrace_feed *feed = timeline->current;
	int error = feed ? fill(timeline, feed) : 0;

	if (!error && feed && feed->event) {
		if (!waiting->count || ktrace_event_order(feed->event) < waiting->entries[0].time)
			return 0;
		error = enqueue(timeline, feed);
	}
	if (!error)
		timeline->current = ktrace_heap_pop(&timeline->waiting);
	return error;
}

static bool may_be_repeated(const struct ktrace_timeline *timeline, const struct ktrace_feed *feed)
{
	const struct ktrace_heap *waiting = &timeline->waiting;
	__u64 order = ktrace_event_order(feed->event);

	return order == timeline->repeats.order ||
	       (waiting->count && order == waiting->entries[0].time);
}

static bool is_near_another(const struct ktrace_timeline *timeline,
			    const struct ktrace_read_event *event)
{
	const struct ktrace_heap *waiting = &timeline->waiting;
	__u64 play = ktrace_repeats_play(event);

	return event->ts - timeline->repeats.neighbour.ts <= play ||
	       (waiting->count && waiting->entries[0].time - ktrace_event_order(event) <= play);
}

/*
 * As find_oldest(), but passes over the events that another feed has given. Returns 1 if a break
 * comes first.
 */
static int find_oldest_new(struct ktrace_timeline *timeline)
{
	for (;;) {
		int result = find_oldest(timeline);
		struct ktrace_feed *feed = timeline->current;

		if (result || !feed)
			return result;
		if (!feed->nr_events) {
			result = ktrace_runs_check(timeline, feed);
			if (result)
				return result;
			feed->first = feed->event->ts;
			timeline->nr_to_begin--;
		}
		if (timeline->nr_to_begin)
			ktrace_runs_see(&timeline->runs, feed->event);
		feed->nr_events++;
		feed->last = feed->event->ts;
		if (may_be_repeated(timeline, feed))
			result = ktrace_repeats_check(&timeline->repeats, timeline->reader, feed);
		else if (is_near_another(timeline, feed->event))
			ktrace_repeats_check_near(&timeline->repeats, timeline->reader, feed);
		if (result <= 0)
			return result;
		feed->event = NULL;
	}
}

static int take_oldest(struct ktrace_timeline *timeline, struct ktrace_read_event **event,
		       __u32 *index)
{
	int result = find_oldest_new(timeline);
	struct ktrace_feed *oldest = timeline->current;

	if (result < 0 || !oldest)
		return result;
	*index = oldest - timeline->feeds;
	if (result) {
		*event = &timeline->runs.gap;
		return 1;
	}
	if (timeline->adjusts && timeline->nr_feeds > 1 && share_thread(timeline, oldest))
		return -ENOMEM;
	if (timeline->dedup && check_machine(timeline, oldest))
		return -ENOMEM;
	*event = oldest->event;
	oldest->event = NULL;
	if (timeline->nr_feeds == 1 && !timeline->adjusts)
		timeline->sole = oldest->source;
	return 1;
}

static int take_unique(struct ktrace_timeline *timeline, struct ktrace_read_event **event,
		       __u32 *index)
{
	struct ktrace_tracefs_dedup *dedup = timeline->dedup;
	int result = 1;
	__u64 key;

	while (!(*event = ktrace_tracefs_dedup_take(dedup, !result, index)) && result) {
		result = take_oldest(timeline, event, index);
		if (result < 0)
			return result;
		if (!result)
			continue;
		key = *event == &timeline->runs.gap ? 0 : timeline->feeds[*index].source->copy_key;
		if (ktrace_tracefs_dedup_put(dedup, *event, key, *index))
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
	return timeline->dedup ? take_unique(timeline, event, feed) :
				 take_oldest(timeline, event, feed);
}
