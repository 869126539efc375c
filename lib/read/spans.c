// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "spans.h"

/* Past these, old spans are forgotten: their ends get a new number and no duration. */
#define MAX_OPEN (1U << 19)
#define MAX_DEPTH (1U << 15)
#define MAX_STACKS (1U << 16)

struct frame {
	__u64 number;
	__u64 began;
	__u32 name;
};

struct ktrace_span_stack {
	struct frame *frames;
	__u32 count;
	__u32 room;
	__u32 forgotten; /* frames below .frames[0] */
};

static size_t hash(__u32 scope, __u64 key)
{
	return (key ^ key >> 32 ^ (__u64)scope << 20) * 0x9e3779b97f4a7c15ULL >> 32;
}

static struct ktrace_open_span *find(const struct ktrace_spans *spans, __u32 scope, __u64 key)
{
	size_t at = hash(scope, key);

	for (;; at++) {
		struct ktrace_open_span *span = &spans->open[at & (spans->room - 1)];

		if (!span->number || (span->key == key && span->scope == scope))
			return span;
	}
}

static void remove_open(struct ktrace_spans *spans, const struct ktrace_open_span *span)
{
	size_t mask = spans->room - 1, gap = span - spans->open, at;

	for (at = (gap + 1) & mask; spans->open[at].number; at = (at + 1) & mask) {
		size_t home = hash(spans->open[at].scope, spans->open[at].key);

		if (((at - home) & mask) >= ((at - gap) & mask)) {
			spans->open[gap] = spans->open[at];
			gap = at;
		}
	}
	spans->open[gap].number = 0;
	spans->count--;
}

/* The scope that holds most of the open spans, if one does. */
static bool find_hog(const struct ktrace_spans *spans, __u32 *scope)
{
	size_t lead = 0, count = 0, i;

	for (i = 0; i < spans->room; i++) {
		if (!spans->open[i].number)
			continue;
		if (!lead)
			*scope = spans->open[i].scope;
		lead += spans->open[i].scope == *scope ? 1 : -1;
	}
	for (i = 0; i < spans->room; i++)
		count += spans->open[i].number && spans->open[i].scope == *scope;
	return count > spans->count / 2;
}

/*
 * Doubles the table or, at its limit, forgets all but the newest spans. A producer that never ends
 * its spans pays for that alone.
 */
static int make_room(struct ktrace_spans *spans)
{
	struct ktrace_open_span *old = spans->open;
	size_t old_room = spans->room, i;
	bool full = spans->count >= MAX_OPEN;
	size_t room = full ? old_room : ktrace_max(2 * old_room, 256);
	__u32 hog = 0;
	bool has_hog = full && find_hog(spans, &hog);
	struct ktrace_open_span *open = calloc(room, sizeof(*open));

	if (!open)
		return -ENOMEM;
	spans->open = open;
	spans->room = room;
	spans->count = 0;
	for (i = 0; i < old_room; i++) {
		if (!old[i].number || (full && spans->last_number - old[i].number > MAX_OPEN / 4 &&
				       (!has_hog || old[i].scope == hog)))
			continue;
		*find(spans, old[i].scope, old[i].key) = old[i];
		spans->count++;
	}
	free(old);
	return 0;
}

static struct ktrace_open_span *recent_slot(struct ktrace_spans *spans, __u32 scope, __u64 key)
{
	return &spans->recent[(key + scope * 1237ULL) % KTRACE_SPANS_RECENT];
}

static bool is_span(const struct ktrace_open_span *span, __u32 scope, __u64 key)
{
	return span->number && span->key == key && span->scope == scope;
}

static void set_duration(struct ktrace_read_event *end, __u64 began)
{
	end->duration = end->ts > began ? end->ts - began : 0;
	end->flags |= KTRACE_READ_HAS_DURATION;
}

static void begin_keyed(struct ktrace_spans *spans, __u32 scope, struct ktrace_read_event *event)
{
	struct ktrace_open_span *span = recent_slot(spans, scope, event->span);

	if (is_span(span, scope, event->span) && !span->has_begun) {
		event->flags |= KTRACE_READ_ENDED;
	} else {
		span = find(spans, scope, event->span);
		spans->count += !span->number;
		span->key = event->span;
		span->scope = scope;
		span->number = ++spans->last_number;
	}
	span->began = event->ts;
	span->has_begun = true;
	event->span = span->number;
}

static void end_keyed(struct ktrace_spans *spans, __u32 scope, struct ktrace_read_event *event)
{
	struct ktrace_open_span *recent = recent_slot(spans, scope, event->span);
	const struct ktrace_open_span *open = find(spans, scope, event->span);

	if (open->number) {
		*recent = *open;
		remove_open(spans, open);
	} else if (is_span(recent, scope, event->span)) {
		event->flags |= KTRACE_READ_ENDED;
	} else {
		*recent = (struct ktrace_open_span){ .key = event->span,
						     .number = ++spans->last_number,
						     .scope = scope };
	}
	event->span = recent->number;
	if (recent->has_begun)
		set_duration(event, recent->began);
}

static void free_stack(void *item)
{
	struct ktrace_span_stack *stack = item;

	free(stack->frames);
	free(stack);
}

static struct ktrace_span_stack *get_stack(struct ktrace_spans *spans, __u64 key)
{
	struct ktrace_span_stack *stack = ktrace_map_get(&spans->stacks, key);

	if (stack)
		return stack;
	if (spans->stacks.count >= MAX_STACKS)
		ktrace_map_clear(&spans->stacks, free_stack);
	stack = calloc(1, sizeof(*stack));
	if (stack && ktrace_map_set(&spans->stacks, key, stack)) {
		free(stack);
		return NULL;
	}
	return stack;
}

static int make_stack_room(struct ktrace_span_stack *stack)
{
	__u32 room = stack->room ? 2 * stack->room : 8;
	struct frame *frames;

	if (stack->room == MAX_DEPTH) {
		stack->count /= 2;
		stack->forgotten += stack->count;
		memcpy(stack->frames, stack->frames + stack->count, stack->count * sizeof(*frames));
		return 0;
	}
	frames = reallocarray(stack->frames, room, sizeof(*frames));
	if (!frames)
		return -ENOMEM;
	stack->frames = frames;
	stack->room = room;
	return 0;
}

static inline void begin_nested(struct ktrace_spans *spans, struct ktrace_span_stack *stack,
				struct ktrace_read_event *event)
{
	event->span = ++spans->last_number;
	event->depth = stack->forgotten + stack->count;
	stack->frames[stack->count++] = (struct frame){ event->span, event->ts,
							event->type->name_index };
}

static inline void end_nested(struct ktrace_spans *spans, struct ktrace_span_stack *stack,
			      struct ktrace_read_event *event)
{
	__u32 at = stack->count;

	while (at && stack->frames[at - 1].name != event->type->name_index)
		at--;
	if (at) {
		stack->count = at - 1;
		event->span = stack->frames[at - 1].number;
		set_duration(event, stack->frames[at - 1].began);
	} else {
		stack->forgotten -= !stack->count && stack->forgotten;
		event->span = ++spans->last_number;
	}
	event->depth = stack->forgotten + stack->count;
}

static __u64 stack_key(__u32 scope, const struct ktrace_read_event *event)
{
	return (__u64)scope << 32 | event->tid;
}

static inline void pair_nested(struct ktrace_spans *spans, struct ktrace_span_stack *stack,
			       struct ktrace_read_event *event)
{
	if (event->type->kind == KTRACE_READ_BEGIN)
		begin_nested(spans, stack, event);
	else
		end_nested(spans, stack, event);
}

/* Kept apart, so that the path of one thread's calls saves no registers. */
__attribute__((noinline)) static int pair_slowly(struct ktrace_spans *spans, __u32 scope,
						 struct ktrace_read_event *event)
{
	bool begins = event->type->kind == KTRACE_READ_BEGIN;

	if (event->type->flags & KTRACE_READ_TYPE_NESTED) {
		struct ktrace_span_stack *stack = get_stack(spans, stack_key(scope, event));

		spans->last_stack = stack;
		spans->last_key = stack_key(scope, event);
		if (!stack || (begins && stack->count == stack->room && make_stack_room(stack)))
			return -ENOMEM;
		pair_nested(spans, stack, event);
		return 0;
	}
	if (2 * spans->count >= spans->room && make_room(spans))
		return -ENOMEM;
	if (begins)
		begin_keyed(spans, scope, event);
	else
		end_keyed(spans, scope, event);
	return 0;
}

int ktrace_spans_pair(struct ktrace_spans *spans, __u32 scope, struct ktrace_read_event *event)
{
	struct ktrace_span_stack *stack = spans->last_stack;

	if (!(event->type->flags & KTRACE_READ_TYPE_NESTED) || !stack ||
	    spans->last_key != stack_key(scope, event) || stack->count == stack->room)
		return pair_slowly(spans, scope, event);
	pair_nested(spans, stack, event);
	return 0;
}

int ktrace_spans_pair_calls(struct ktrace_spans *spans, __u32 scope,
			    struct ktrace_read_event *events, __u32 count)
{
	struct ktrace_read_event *event = events, *end = events + count;

	while (event < end) {
		struct ktrace_span_stack stack;

		if (pair_slowly(spans, scope, event++))
			return -ENOMEM;
		stack = *spans->last_stack;
		for (; event < end && stack.count < stack.room; event++)
			pair_nested(spans, &stack, event);
		*spans->last_stack = stack;
	}
	return 0;
}

void ktrace_spans_lose(struct ktrace_spans *spans, __u32 scope,
		       const struct ktrace_read_event *loss)
{
	size_t i;

	/* These drop a call together with its return. */
	if (loss->reason == KTRACE_READ_LOSS_RATE_CAP || loss->reason == KTRACE_READ_LOSS_NO_RING)
		return;
	for (i = 0; i < spans->stacks.room; i++) {
		const struct ktrace_map_slot *slot = &spans->stacks.slots[i];
		struct ktrace_span_stack *stack = slot->value;

		if (stack && (slot->key >> 32 == scope || ktrace_read_is_break(loss))) {
			stack->count = 0;
			stack->forgotten = 0;
		}
	}
}

void ktrace_spans_clear(struct ktrace_spans *spans)
{
	free(spans->open);
	ktrace_map_clear(&spans->stacks, free_stack);
	memset(spans, 0, sizeof(*spans));
}
