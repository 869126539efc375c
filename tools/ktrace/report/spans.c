// SPDX-License-Identifier: MIT
#include "spans.h"

#define MAX_OPEN (1U << 17)

static bool is_nested(const struct ktrace_read_type *type)
{
	return type->flags & KTRACE_READ_TYPE_NESTED;
}

void report_spans_init(struct report_spans *spans, struct report_names *names, bool counts)
{
	*spans = (struct report_spans){ .names = names, .counts = counts };
	spans->slots = cli_need(calloc(MAX_OPEN, sizeof(*spans->slots)));
	report_stacks_init(&spans->stacks);
}

/* Takes @span off its stack, and leaves its children to its parent. */
static inline void detach(struct report_span *span)
{
	if (!span->thread)
		return;
	if (span->inner)
		span->inner->outer = span->outer;
	else
		span->thread->top = span->outer;
	if (span->outer) {
		span->outer->inner = span->inner;
		span->outer->children += span->children;
	}
	span->thread = NULL;
	span->outer = NULL;
	span->children = 0;
}

static inline void release(struct report_spans *spans, struct report_span *span)
{
	if (!is_nested(span->type))
		ktrace_map_remove(&spans->by_id, span->id);
	span->id = 0;
	span->inner = spans->free;
	spans->free = span;
}

/* IDs rise, so at most half of the slots are within MAX_OPEN / 2 of the newest. */
__attribute__((noinline)) static void forget_old(struct report_spans *spans, __u64 newest)
{
	struct report_span *span;

	for (span = spans->slots; span < spans->slots + MAX_OPEN; span++) {
		if (newest - span->id < MAX_OPEN / 2)
			continue;
		detach(span);
		release(spans, span);
		spans->forgotten++;
	}
}

static struct report_span *take_slot(struct report_spans *spans, __u64 id)
{
	struct report_span *span;

	if (!spans->free && spans->nr_slots < MAX_OPEN)
		return &spans->slots[spans->nr_slots++];
	if (!spans->free)
		forget_old(spans, id);
	span = spans->free;
	spans->free = span->inner;
	return span;
}

static void push(struct report_spans *spans, struct report_thread *thread, struct report_span *span)
{
	struct report_span *outer = thread->top;
	struct report_frame *parent = outer ? outer->frame : spans->stacks.frames;

	span->thread = thread;
	span->outer = outer;
	thread->top = span;
	if (outer)
		outer->inner = span;
	if (!spans->counts)
		return;
	span->frame = report_stacks_child(&spans->stacks, parent, span->name);
	if (span->frame != parent)
		span->is_recursive = span->frame->is_recursive;
	else
		span->is_recursive = report_frame_is_in(parent, span->name) ||
				     (outer && outer->name == span->name);
}

void report_spans_begin(struct report_spans *spans, struct report_thread *thread,
			const struct ktrace_read_event *event, __u64 ordinal)
{
	struct report_name *name = report_names_get(spans->names, event->type, REPORT_SPAN);
	struct report_span *span;

	name->begun += spans->counts;
	/* Its end, on another thread, was stamped a moment earlier. */
	if (event->flags & KTRACE_READ_ENDED) {
		if (spans->counts) {
			name->unbegun -= !!name->unbegun;
			report_latency_add(&name->latency, 0);
		}
		return;
	}
	if (!spans->nr_slots)
		spans->first_id = event->span;
	span = take_slot(spans, event->span);
	span->id = event->span;
	span->began = event->ts;
	span->ordinal = ordinal;
	span->number = name->begun;
	span->thread_key = thread->key;
	span->children = 0;
	span->type = event->type;
	span->name = name;
	span->thread = NULL;
	span->outer = NULL;
	span->inner = NULL;
	if (!is_nested(event->type))
		report_map_set(&spans->by_id, span->id, span);
	if (!name->overlaps || is_nested(event->type))
		push(spans, thread, span);
}

static struct report_span *find(const struct report_spans *spans,
				const struct report_thread *thread,
				const struct ktrace_read_event *event)
{
	struct report_span *span = thread->top;

	if (span && span->id == event->span)
		return span;
	if (!is_nested(event->type))
		return ktrace_map_get(&spans->by_id, event->span);
	while (span && span->id > event->span)
		span = span->outer;
	return span && span->id == event->span ? span : NULL;
}

/* What is still open inside @span is not its child. A function there was left by a jump. */
static void unwind_to(struct report_spans *spans, const struct report_span *span)
{
	while (span->inner) {
		struct report_span *inner = span->inner;

		detach(inner);
		if (is_nested(inner->type))
			release(spans, inner);
	}
}

static void count_alone(struct report_spans *spans, struct report_name *name, __u64 duration)
{
	struct report_frame *frame = report_stacks_child(&spans->stacks, spans->stacks.frames,
							 name);

	report_latency_add(&name->latency, duration);
	name->total += duration;
	name->self += duration;
	frame->self += duration;
	frame->count++;
}

static void count_stacked(const struct report_span *span, __u64 duration)
{
	__u64 self = duration - ktrace_min(span->children, duration);
	struct report_name *name = span->name;

	report_latency_add(&name->latency, duration);
	if (!span->is_recursive || name->kind != REPORT_FUNCTION)
		name->total += duration;
	name->self += self;
	span->frame->self += self;
	span->frame->count++;
	if (span->outer && span->outer->name != name) {
		name->parent = span->outer->name;
		name->inner++;
	}
}

__attribute__((noinline)) static void end_unknown(struct report_spans *spans,
						  const struct ktrace_read_event *event)
{
	struct report_name *name = report_names_get(spans->names, event->type, REPORT_SPAN);

	if (event->flags & KTRACE_READ_HAS_DURATION && spans->forgotten &&
	    event->span >= spans->first_id)
		count_alone(spans, name, event->duration);
	else
		name->unbegun++;
}

const struct report_span *report_spans_end(struct report_spans *spans, struct report_thread *thread,
					   const struct ktrace_read_event *event)
{
	struct report_span *span = find(spans, thread, event);
	__u64 duration;

	if (!span) {
		if (spans->counts && !(event->flags & KTRACE_READ_ENDED))
			end_unknown(spans, event);
		return NULL;
	}
	duration = report_elapsed(span->began, event->ts);
	if (span->thread == thread) {
		unwind_to(spans, span);
		if (spans->counts)
			count_stacked(span, duration);
		span->children = duration;
	} else if (spans->counts) {
		span->name->overlaps = true;
		count_alone(spans, span->name, duration);
	}
	detach(span);
	release(spans, span);
	return span;
}

void report_spans_clear(struct report_spans *spans)
{
	free(spans->slots);
	ktrace_map_clear(&spans->by_id, NULL);
	report_stacks_clear(&spans->stacks);
}
