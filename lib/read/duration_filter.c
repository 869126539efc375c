// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "duration_filter.h"
#include "event_copy.h"

/* With more than this behind it, a begin passes, and so does its end. */
#define MAX_WAITING (1U << 20)

struct ktrace_duration_filter_item {
	struct ktrace_read_event event;
	struct ktrace_duration_filter_item *next;
	struct ktrace_duration_filter_item *previous;
	bool is_undecided;
};

static void unlink_item(struct ktrace_duration_filter *durations,
			const struct ktrace_duration_filter_item *item)
{
	if (item == durations->first)
		durations->first = item->next;
	else
		item->previous->next = item->next;
	*(item->next ? &item->next->previous : &durations->last) = item->previous;
	durations->count--;
}

/* Whether @end is of a short span, whose begin has then been dropped. */
static bool drop(struct ktrace_duration_filter *durations, const struct ktrace_read_event *end)
{
	struct ktrace_duration_filter_item *begin = ktrace_map_remove(&durations->undecided,
								      end->span);

	if (!begin)
		return false;
	begin->is_undecided = false;
	if (end->duration >= durations->least)
		return false;
	unlink_item(durations, begin);
	free(begin);
	return true;
}

int ktrace_duration_filter_put(struct ktrace_duration_filter *durations,
			       const struct ktrace_read_event *event)
{
	struct ktrace_duration_filter_item *item;

	durations->now = event->ts;
	if (event->type->kind == KTRACE_READ_END && drop(durations, event))
		return 0;
	item = ktrace_event_copy(event, sizeof(*item));
	if (!item)
		return -ENOMEM;
	item->previous = durations->last;
	*(durations->last ? &durations->last->next : &durations->first) = item;
	durations->last = item;
	durations->count++;
	item->is_undecided = event->type->kind == KTRACE_READ_BEGIN &&
			     !(event->flags & KTRACE_READ_ENDED);
	return item->is_undecided ? ktrace_map_set(&durations->undecided, event->span, item) : 0;
}

const struct ktrace_read_event *ktrace_duration_filter_take(
	struct ktrace_duration_filter *durations)
{
	struct ktrace_duration_filter_item *item = durations->first;

	free(durations->taken);
	durations->taken = NULL;
	if (!item)
		return NULL;
	if (item->is_undecided) {
		if (durations->now != UINT64_MAX && durations->count < MAX_WAITING &&
		    durations->now - ktrace_min(item->event.ts, durations->now) < durations->least)
			return NULL;
		ktrace_map_remove(&durations->undecided, item->event.span);
	}
	unlink_item(durations, item);
	durations->taken = item;
	return &item->event;
}

void ktrace_duration_filter_clear(struct ktrace_duration_filter *durations)
{
	durations->now = UINT64_MAX;
	while (ktrace_duration_filter_take(durations))
		;
	ktrace_map_clear(&durations->undecided, NULL);
}
