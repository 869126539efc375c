// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "event_copy.h"
#include "sieve.h"

/* With more than this behind it, a begin passes, and so does its end. */
#define MAX_WAITING (1U << 20)

struct ktrace_sieve_item {
	struct ktrace_read_event event;
	struct ktrace_sieve_item *next;
	struct ktrace_sieve_item *previous;
	bool is_undecided;
};

static void unlink_item(struct ktrace_sieve *sieve, const struct ktrace_sieve_item *item)
{
	if (item == sieve->first)
		sieve->first = item->next;
	else
		item->previous->next = item->next;
	*(item->next ? &item->next->previous : &sieve->last) = item->previous;
	sieve->count--;
}

/* Whether @end is of a short span, whose begin has then been dropped. */
static bool drop(struct ktrace_sieve *sieve, const struct ktrace_read_event *end)
{
	struct ktrace_sieve_item *begin = ktrace_map_remove(&sieve->undecided, end->span);

	if (!begin)
		return false;
	begin->is_undecided = false;
	if (end->duration >= sieve->least)
		return false;
	unlink_item(sieve, begin);
	free(begin);
	return true;
}

int ktrace_sieve_put(struct ktrace_sieve *sieve, const struct ktrace_read_event *event)
{
	struct ktrace_sieve_item *item;

	sieve->now = event->ts;
	if (event->type->kind == KTRACE_READ_END && drop(sieve, event))
		return 0;
	item = ktrace_event_copy(event, sizeof(*item));
	if (!item)
		return -ENOMEM;
	item->previous = sieve->last;
	*(sieve->last ? &sieve->last->next : &sieve->first) = item;
	sieve->last = item;
	sieve->count++;
	item->is_undecided = event->type->kind == KTRACE_READ_BEGIN &&
			     !(event->flags & KTRACE_READ_ENDED);
	return item->is_undecided ? ktrace_map_set(&sieve->undecided, event->span, item) : 0;
}

const struct ktrace_read_event *ktrace_sieve_take(struct ktrace_sieve *sieve)
{
	struct ktrace_sieve_item *item = sieve->first;

	free(sieve->taken);
	sieve->taken = NULL;
	if (!item)
		return NULL;
	if (item->is_undecided) {
		if (sieve->now != UINT64_MAX && sieve->count < MAX_WAITING &&
		    sieve->now - ktrace_min(item->event.ts, sieve->now) < sieve->least)
			return NULL;
		ktrace_map_remove(&sieve->undecided, item->event.span);
	}
	unlink_item(sieve, item);
	sieve->taken = item;
	return &item->event;
}

void ktrace_sieve_clear(struct ktrace_sieve *sieve)
{
	sieve->now = UINT64_MAX;
	while (ktrace_sieve_take(sieve))
		;
	ktrace_map_clear(&sieve->undecided, NULL);
}
