// SPDX-License-Identifier: MIT
#include "analysis.h"

#define MAX_OPEN (1U << 17)
#define MAX_KEPT_BYTES (32U << 20)
#define MAX_SPARE_BYTES 256

void analysis_spans_init(struct analysis_spans *spans)
{
	spans->slots = analysis_need(calloc(MAX_OPEN, sizeof(*spans->slots)));
}

static int compare_ages(const void *left, const void *right)
{
	const struct analysis_span *a = *(void *const *)left, *b = *(void *const *)right;

	return analysis_descending(b->ordinal, a->ordinal);
}

void analysis_spans_list(const struct analysis_spans *spans, struct ktrace_array *list)
{
	__u32 i;

	for (i = 0; i < spans->nr_slots; i++) {
		if (spans->slots[i].thread)
			analysis_array_add(list, &spans->slots[i]);
	}
	analysis_array_sort(list, compare_ages);
}

/* KTRACE_FUNCTION() makes scopes, which belong on their thread as much as calls do. */
static bool is_function(const struct analysis_span *span)
{
	return analysis_is_call(span->begin.type) || span->name->kind == ANALYSIS_FUNCTION;
}

static bool may_nest(const struct analysis_span *span)
{
	const struct ktrace_read_type *type = span->begin.type;

	return analysis_is_call(type) ||
	       !(type->flags & KTRACE_READ_TYPE_ASYNC || span->name->overlaps);
}

/* Takes @span off its stack. Its parent gains @time in children. */
static inline void unstack(struct analysis_span *span, __u64 time)
{
	if (span->inner)
		span->inner->outer = span->outer;
	else
		span->thread->top = span->outer;
	if (span->outer) {
		span->outer->inner = span->inner;
		span->outer->children += time;
	}
	span->thread->depth--;
}

static void leave_stack(struct analysis *analysis, struct analysis_span *span)
{
	if (!span->is_stacked)
		return;
	unstack(span, span->children);
	span->is_stacked = false;
	span->outer = NULL;
	span->inner = NULL;
	span->children = 0;
	if (analysis->config.span_leave)
		analysis->config.span_leave(analysis->config.context, span);
}

static inline void release(struct analysis_spans *spans, struct analysis_span *span)
{
	if (!analysis_is_call(span->begin.type))
		ktrace_map_remove(&spans->by_id, span->begin.span);
	if (span->kept.room > MAX_SPARE_BYTES) {
		spans->kept_bytes -= span->kept.room;
		ktrace_buffer_clear(&span->kept);
	}
	span->thread->nr_open--;
	span->thread = NULL;
	span->inner = spans->free;
	spans->free = span;
}

/* Tells the nearest caller of @span's own name that @time of it is in the total already. */
static void note_recursion(const struct analysis_span *span, __u64 time)
{
	struct analysis_span *outer = span->outer;
	unsigned int steps;

	for (steps = 0; outer && steps < ANALYSIS_MAX_DEPTH; steps++, outer = outer->outer) {
		if (outer->name == span->name) {
			outer->recursed += time;
			return;
		}
	}
}

/* @span will have no end. It is on top of its stack, or on none. */
static void give_up(struct analysis *analysis, struct analysis_span *span)
{
	span->duration = analysis_elapsed(span->begin.ts, analysis->last);
	if (span->recursed)
		note_recursion(span, span->recursed);
	if (analysis->config.span)
		analysis->config.span(analysis->config.context, span, NULL);
	if (span->is_stacked)
		unstack(span, span->children);
	release(&analysis->spans, span);
}

__attribute__((noinline)) static void forget_older_half(struct analysis *analysis)
{
	struct ktrace_array list = { 0 };
	size_t i;

	analysis_spans_list(&analysis->spans, &list);
	for (i = 0; i < (list.count + 1) / 2; i++) {
		leave_stack(analysis, list.items[i]);
		give_up(analysis, list.items[i]);
	}
	analysis->spans.forgotten += i;
	ktrace_array_clear(&list, NULL);
}

static struct analysis_span *take_slot(struct analysis *analysis, __u64 id)
{
	struct analysis_spans *spans = &analysis->spans;
	struct analysis_span *span;

	if (!spans->free) {
		if (!spans->nr_slots)
			spans->first_id = id;
		if (spans->nr_slots < MAX_OPEN)
			return &spans->slots[spans->nr_slots++];
		forget_older_half(analysis);
	}
	span = spans->free;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): forgetting has freed slots */
	spans->free = span->inner;
	return span;
}

/* The slot has no thread yet, so making room passes over it. */
static void keep_values(struct analysis *analysis, struct analysis_span *span)
{
	if (analysis->spans.kept_bytes > MAX_KEPT_BYTES)
		forget_older_half(analysis);
	analysis_keep_event(&span->begin, &span->kept);
}

static void push(struct analysis *analysis, struct analysis_span *span)
{
	struct analysis_thread *thread = span->thread;
	struct analysis_span *outer = thread->top;

	span->outer = outer;
	thread->top = span;
	thread->depth++;
	if (outer)
		outer->inner = span;
	else
		thread->stacked_since = span->begin.ts;
	if (analysis->config.counts)
		span->frame = analysis_stacks_child(&analysis->stacks,
						    outer ? outer->frame : analysis->stacks.frames,
						    span->name);
}

static void tell_stray(const struct analysis *analysis, const struct ktrace_read_event *event)
{
	if (analysis->config.stray)
		analysis->config.stray(analysis->config.context, event);
}

void analysis_spans_begin(struct analysis *analysis, struct analysis_thread *thread,
			  const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;
	struct analysis_name *name = analysis_names_get(&analysis->names, type, ANALYSIS_SPAN);
	struct analysis_span *span;

	name->begun++;
	/* Its end, on another thread, was stamped a moment earlier. */
	if (event->flags & KTRACE_READ_ENDED) {
		name->unbegun -= !!name->unbegun;
		analysis_latency_add(&name->latency, 0);
		tell_stray(analysis, event);
		return;
	}
	span = take_slot(analysis, event->span);
	span->begin = *event;
	if (analysis->config.keeps_values && (type->nr_fields || event->text)) {
		keep_values(analysis, span);
		if (span->kept.room > MAX_SPARE_BYTES)
			analysis->spans.kept_bytes += span->kept.room;
	}
	span->name = name;
	span->thread = thread;
	span->outer = NULL;
	span->inner = NULL;
	span->children = 0;
	span->recursed = 0;
	span->in_stacks = thread->in_stacks;
	span->ordinal = analysis->ordinal;
	span->number = name->begun;
	thread->nr_open++;
	if (!analysis_is_call(type))
		analysis_map_set(&analysis->spans.by_id, event->span, span);
	span->is_stacked = may_nest(span);
	if (span->is_stacked)
		push(analysis, span);
	if (analysis->config.span_begin)
		analysis->config.span_begin(analysis->config.context, span);
}

/* @span ends while later ones are open on its thread: either it leaves the stack, or they do. */
static void untangle(struct analysis *analysis, struct analysis_span *span)
{
	struct analysis_span *inner, *outer;

	for (inner = span->inner; inner && !is_function(span); inner = inner->inner) {
		if (inner->name == span->name)
			span->name->overlaps = true;
		if (inner->name == span->name || is_function(inner)) {
			leave_stack(analysis, span);
			return;
		}
	}
	for (inner = span->thread->top; inner != span; inner = outer) {
		outer = inner->outer;
		if (analysis_is_call(inner->begin.type))
			give_up(analysis, inner);
		else
			leave_stack(analysis, inner);
	}
}

static void count_alone(struct analysis_name *name, __u64 duration)
{
	analysis_latency_add(&name->latency, duration);
	name->total += duration;
	name->self += duration;
}

static void count_unstacked(struct analysis *analysis, const struct analysis_span *span)
{
	struct analysis_thread *thread = span->thread;
	struct analysis_frame *frame = analysis_stacks_child(&analysis->stacks,
							     analysis->stacks.frames, span->name);
	__u64 until = thread->top ? thread->stacked_since : analysis->last;
	__u64 self = analysis_elapsed(span->begin.ts + thread->in_stacks - span->in_stacks, until);

	count_alone(span->name, span->duration);
	frame->self += self;
	frame->count++;
	thread->in_stacks += self;
}

static void end_unknown(struct analysis *analysis, const struct ktrace_read_event *event)
{
	struct analysis_name *name = analysis_names_get(&analysis->names, event->type,
							ANALYSIS_SPAN);

	tell_stray(analysis, event);
	if (event->flags & KTRACE_READ_ENDED)
		return;
	if (event->flags & KTRACE_READ_HAS_DURATION && analysis->spans.forgotten &&
	    event->span >= analysis->spans.first_id)
		count_alone(name, event->duration);
	else
		name->unbegun++;
}

/* For an end that is not of its thread's top span. Its span is then on top, or on no stack. */
__attribute__((noinline)) static struct analysis_span *find(struct analysis *analysis,
							    const struct analysis_thread *thread,
							    const struct ktrace_read_event *event)
{
	struct analysis_span *span = thread->top;

	if (!analysis_is_call(event->type))
		span = ktrace_map_get(&analysis->spans.by_id, event->span);
	else if (!(event->flags & KTRACE_READ_HAS_DURATION))
		span = NULL;
	while (span && span->begin.span > event->span)
		span = span->outer;
	if (!span || span->begin.span != event->span) {
		end_unknown(analysis, event);
		return NULL;
	}
	if (span->thread != thread) {
		span->name->overlaps = true;
		leave_stack(analysis, span);
	} else if (span->is_stacked) {
		untangle(analysis, span);
	}
	return span;
}

/* A recursive call counts when it ends, and its caller adds the rest: that one may never end. */
static inline void count_stacked(const struct analysis_span *span)
{
	struct analysis_name *name = span->name;
	__u64 self = analysis_span_self(span);

	analysis_latency_add(&name->latency, span->duration);
	name->total += span->duration - span->recursed;
	name->self += self;
	span->frame->self += self;
	span->frame->count++;
	span->thread->in_stacks += self;
	if (!span->outer)
		return;
	if (span->outer->name != name) {
		name->parent = span->outer->name;
		name->inner++;
	}
	/* Past the limits of the stacks, a span has its parent's frame. */
	if ((span->frame->is_recursive || span->frame == span->outer->frame) &&
	    name->kind == ANALYSIS_FUNCTION)
		note_recursion(span, span->duration);
}

void analysis_spans_end(struct analysis *analysis, struct analysis_thread *thread,
			const struct ktrace_read_event *event)
{
	struct analysis_span *span = thread->top;

	if (!span || span->begin.span != event->span)
		span = find(analysis, thread, event);
	if (!span)
		return;
	span->duration = analysis_elapsed(span->begin.ts, event->ts);
	if (analysis->config.counts) {
		if (span->is_stacked)
			count_stacked(span);
		else
			count_unstacked(analysis, span);
		if (thread->vcpu)
			analysis_exits_span(thread, span);
		if (analysis->wants_span_requests)
			analysis_requests_span(analysis, span, thread, event);
	}
	if (analysis->config.span)
		analysis->config.span(analysis->config.context, span, event);
	if (span->is_stacked)
		unstack(span, span->duration);
	release(&analysis->spans, span);
}

static bool is_hit(const struct analysis_span *span, const struct ktrace_read_event *loss)
{
	if (!analysis_is_call(span->begin.type))
		return false;
	if (ktrace_read_is_break(loss))
		return true;
	if (loss->producer)
		return span->begin.producer == loss->producer;
	return span->begin.type->source == loss->type->source;
}

/*
 * A return names only its function. After a loss it may be that of a later call, and a call whose
 * return was lost would seem to be the caller of all that follow. So the open calls are given up.
 */
void analysis_spans_lose(struct analysis *analysis, const struct ktrace_read_event *loss)
{
	const struct ktrace_map *threads = &analysis->threads.by_key;
	struct analysis_span *span, *outer;
	size_t i;

	for (i = 0; i < threads->room; i++) {
		const struct analysis_thread *thread = threads->slots[i].value;

		for (span = thread ? thread->top : NULL; span; span = outer) {
			outer = span->outer;
			if (!is_hit(span, loss))
				continue;
			while (span->inner)
				leave_stack(analysis, span->inner);
			give_up(analysis, span);
		}
	}
}

void analysis_spans_finish(struct analysis *analysis)
{
	struct ktrace_array list = { 0 };

	analysis_spans_list(&analysis->spans, &list);
	while (list.count) {
		struct analysis_span *span = list.items[--list.count];

		if (!may_nest(span))
			leave_stack(analysis, span);
		give_up(analysis, span);
	}
	ktrace_array_clear(&list, NULL);
}

void analysis_spans_clear(struct analysis_spans *spans)
{
	__u32 i;

	for (i = 0; i < spans->nr_slots; i++)
		ktrace_buffer_clear(&spans->slots[i].kept);
	free(spans->slots);
	spans->slots = NULL;
	spans->nr_slots = 0;
	ktrace_map_clear(&spans->by_id, NULL);
}
