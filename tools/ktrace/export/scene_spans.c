// SPDX-License-Identifier: MIT
/*
 * Turns spans into slices. An open span lies on its thread's stack, and leaves it for a lane once
 * it is clear that it does not nest. What was painted meanwhile stays right either way.
 */
#include "scene_parts.h"
#include "words.h"

/* Past this, the oldest open span is painted as unfinished. */
#define MAX_OPEN_BYTES (32U << 20)
#define MAX_SPARE_ROOM 256

struct scene_span {
	__u64 id;
	__u64 began;
	__u64 ticket;
	const struct ktrace_read_type *type;
	struct scene_row *thread; /* where it began */
	bool is_stacked;
	struct scene_span *outer;
	struct scene_span *inner;
	struct scene_span *older;
	struct scene_span *newer;
	struct scene_arg *args; /* of its begin, with their bytes after them */
	__u32 nr_args;
	size_t room;
};

static bool is_call(const struct ktrace_read_type *type)
{
	return type->flags & KTRACE_READ_TYPE_NESTED;
}

/* KTRACE_FUNCTION() makes scopes, which belong on their thread as much as calls do. */
static bool is_bound(const struct ktrace_read_type *type)
{
	return is_call(type) || export_is_function(type);
}

static void save_args(const struct scene *scene, struct scene_span *span)
{
	size_t size = scene->nr_args * sizeof(*span->args);
	char *bytes;
	__u32 i;

	for (i = 0; i < scene->nr_args; i++) {
		if (ktrace_type_is_variable(scene->args[i].type))
			size += scene->args[i].value.length;
	}
	if (size > span->room) {
		span->args = cli_need(realloc(span->args, size));
		span->room = size;
	}
	bytes = (char *)(span->args + scene->nr_args);
	for (i = 0; i < scene->nr_args; i++) {
		const struct ktrace_read_value *value = &scene->args[i].value;

		span->args[i] = scene->args[i];
		if (!ktrace_type_is_variable(scene->args[i].type) || !value->length)
			continue;
		span->args[i].value.data = memcpy(bytes, value->data, value->length);
		bytes += value->length;
	}
}

static struct scene_span *new_span(struct scene *scene, struct scene_row *thread,
				   const struct ktrace_read_event *event)
{
	struct scene_spans *spans = &scene->spans;
	struct scene_span *span = spans->spare ?: export_new(struct scene_span);

	spans->spare = span->older;
	span->id = event->span;
	span->began = event->ts;
	span->ticket = 0;
	span->type = event->type;
	span->thread = thread;
	span->nr_args = scene->nr_args;
	if (span->nr_args)
		save_args(scene, span);
	span->older = spans->newest;
	span->newer = NULL;
	*(span->older ? &span->older->newer : &spans->oldest) = span;
	spans->newest = span;
	spans->bytes += sizeof(*span) + span->room;
	thread->nr_open++;
	if (!is_call(span->type))
		export_need(ktrace_map_set(&spans->by_id, span->id, span));
	return span;
}

static void release(struct scene_spans *spans, struct scene_span *span)
{
	if (!is_call(span->type))
		ktrace_map_remove(&spans->by_id, span->id);
	*(span->older ? &span->older->newer : &spans->oldest) = span->newer;
	*(span->newer ? &span->newer->older : &spans->newest) = span->older;
	spans->bytes -= sizeof(*span) + span->room;
	span->thread->nr_open--;
	if (span->room > MAX_SPARE_ROOM) {
		free(span->args);
		span->args = NULL;
		span->room = 0;
	}
	span->older = spans->spare;
	spans->spare = span;
}

/* Viewers order slices by their begins, so a child that ties with its parent waits for 1 ns. */
static void push(struct scene *scene, struct scene_span *span)
{
	struct scene_row *thread = span->thread;

	span->began = ktrace_max(span->began, thread->edge);
	span->outer = thread->top;
	span->inner = NULL;
	span->is_stacked = true;
	if (span->outer) {
		span->outer->inner = span;
		span->began = ktrace_max(span->began, span->outer->began + 1);
	}
	thread->top = span;
	if (scene->painter->enter) {
		const struct scene_item item = { .type = span->type,
						 .track = &thread->track,
						 .began = span->began };

		span->ticket = scene->painter->enter(scene->context, &item);
	}
}

static void unstack(struct scene_span *span)
{
	*(span->inner ? &span->inner->outer : &span->thread->top) = span->outer;
	if (span->outer)
		span->outer->inner = span->inner;
	span->is_stacked = false;
}

static void send_to_lane(struct scene *scene, struct scene_span *span)
{
	if (!span->is_stacked)
		return;
	unstack(span);
	if (span->ticket)
		scene->painter->withdraw(scene->context, span->ticket);
	span->ticket = 0;
}

/* @span is on top of its stack, or on none. @end is NULL if it never came. */
static void paint(struct scene *scene, struct scene_span *span, const struct ktrace_read_event *end)
{
	struct scene_row *thread = span->thread;
	struct scene_item item = {
		.type = span->type,
		.track = &thread->track,
		.began = span->began,
		.ended = ktrace_max(scene->job->end, span->began),
		.args = scene->args,
		.ticket = span->ticket,
	};

	scene->nr_args = span->nr_args;
	if (span->args)
		memcpy(scene->args, span->args, span->nr_args * sizeof(*span->args));
	if (end)
		scene_add_event(scene, end);
	else
		scene_add_number(scene, "unfinished", KTRACE_TYPE_BOOL, 1);
	if (span->is_stacked) {
		item.ended = thread->edge = ktrace_max(item.ended, thread->edge);
		unstack(span);
	} else {
		scene_add_number(scene, "begin_tid", KTRACE_TYPE_UNSIGNED, thread->track.tid);
		if (end)
			scene_add_number(scene, "end_tid", KTRACE_TYPE_UNSIGNED, end->tid);
		item.track = scene_lane(scene, thread->track.pid, span->type, item.began,
					item.ended);
	}
	item.nr_args = scene->nr_args;
	scene->painter->slice(scene->context, &item);
	release(&scene->spans, span);
}

/* A begin or an end that makes no slice. */
static void paint_stray(struct scene *scene, const struct scene_row *thread,
			const struct ktrace_read_event *event, const char *why)
{
	struct scene_item item = {
		.type = event->type,
		.track = &thread->track,
		.began = event->ts,
		.ended = event->ts,
		.args = scene->args,
	};

	scene_add_event(scene, event);
	scene_add_number(scene, why, KTRACE_TYPE_BOOL, 1);
	item.nr_args = scene->nr_args;
	scene->painter->mark(scene->context, &item);
}

static bool may_nest(const struct scene_spans *spans, const struct ktrace_read_type *type)
{
	return is_call(type) || !(type->flags & KTRACE_READ_TYPE_ASYNC ||
				  ktrace_array_get(&spans->overlaps, type->name_index));
}

void scene_begin(struct scene *scene, const struct ktrace_read_event *event)
{
	struct scene_row *thread = scene_thread(scene, event);
	struct scene_spans *spans = &scene->spans;
	struct scene_span *span;

	if (event->flags & KTRACE_READ_ENDED) {
		paint_stray(scene, thread, event, "already_ended");
		return;
	}
	scene_add_event(scene, event);
	span = new_span(scene, thread, event);
	if (may_nest(spans, event->type))
		push(scene, span);
	while (spans->bytes > MAX_OPEN_BYTES && spans->oldest != span) {
		send_to_lane(scene, spans->oldest);
		paint(scene, spans->oldest, NULL);
	}
}

/*
 * A span that began before the export is drawn from its start. So is a call with no caller left on
 * the stack, from its thread's first event. Of any other only the end is known.
 */
static void paint_unbegun(struct scene *scene, struct scene_row *thread,
			  const struct ktrace_read_event *event)
{
	const struct export_job *job = scene->job;
	bool is_cut = event->flags & KTRACE_READ_HAS_DURATION &&
		      event->duration >= event->ts - job->start;
	struct scene_item item = {
		.type = event->type,
		.began = job->start,
		.ended = event->ts,
		.args = scene->args,
	};

	if (is_bound(event->type) && !thread->top && thread->floor > scene_earliest(job) &&
	    (is_cut || !(event->flags & KTRACE_READ_HAS_DURATION))) {
		thread->floor = ktrace_min(thread->floor - 1, is_cut ? job->start : UINT64_MAX);
		item.track = &thread->track;
		item.began = thread->floor;
		item.ended = thread->edge = ktrace_max(item.ended, thread->edge);
		item.is_unbegun = true;
	} else if (is_cut) {
		item.track = scene_lane(scene, thread->track.pid, event->type, item.began,
					item.ended);
	} else {
		paint_stray(scene, thread, event, "unbegun");
		return;
	}
	scene_add_event(scene, event);
	scene_add_number(scene, "unbegun", KTRACE_TYPE_BOOL, 1);
	item.nr_args = scene->nr_args;
	scene->painter->slice(scene->context, &item);
}

static struct scene_span *find(const struct scene_spans *spans, const struct scene_row *thread,
			       const struct ktrace_read_event *event)
{
	struct scene_span *span = thread->top;

	if (span && span->id == event->span)
		return span;
	if (!is_call(event->type))
		return ktrace_map_get(&spans->by_id, event->span);
	while (span && span->id > event->span)
		span = span->outer;
	return span && span->id == event->span ? span : NULL;
}

static void learn_overlap(struct scene *scene, struct scene_span *span)
{
	export_need(ktrace_array_set(&scene->spans.overlaps, span->type->name_index, scene));
	send_to_lane(scene, span);
}

/* @span ends while later ones are open on its thread: either it leaves the stack, or they do. */
static void untangle(struct scene *scene, struct scene_span *span)
{
	struct scene_row *thread = span->thread;
	const struct scene_span *inner;

	for (inner = span->inner; inner && !is_bound(span->type); inner = inner->inner) {
		if (inner->type->name_index == span->type->name_index) {
			learn_overlap(scene, span);
			return;
		}
		if (is_bound(inner->type)) {
			send_to_lane(scene, span);
			return;
		}
	}
	/* A call that is still open inside another was left by a jump, or its return is lost. */
	while (thread->top != span) {
		if (is_call(thread->top->type))
			paint(scene, thread->top, NULL);
		else
			send_to_lane(scene, thread->top);
	}
}

void scene_end(struct scene *scene, const struct ktrace_read_event *event)
{
	struct scene_row *thread = scene_thread(scene, event);
	struct scene_span *span = find(&scene->spans, thread, event);

	if (!span) {
		if (event->flags & KTRACE_READ_ENDED)
			paint_stray(scene, thread, event, "already_ended");
		else
			paint_unbegun(scene, thread, event);
		return;
	}
	if (span->is_stacked && span->thread != thread)
		learn_overlap(scene, span);
	else if (span->is_stacked && span->inner)
		untangle(scene, span);
	paint(scene, span, event);
}

void scene_close_spans(struct scene *scene)
{
	struct scene_spans *spans = &scene->spans;

	while (spans->newest) {
		if (!may_nest(spans, spans->newest->type))
			send_to_lane(scene, spans->newest);
		paint(scene, spans->newest, NULL);
	}
	while (spans->spare) {
		struct scene_span *span = spans->spare;

		spans->spare = span->older;
		free(span->args);
		free(span);
	}
	ktrace_map_clear(&spans->by_id, NULL);
	ktrace_array_clear(&spans->overlaps, NULL);
}
