// SPDX-License-Identifier: MIT
/*
 * Turns spans into slices: on their thread if they nest, and else on a side track. A span's .view
 * holds its thread's row, and the two numbers below.
 */
#include "tracks_parts.h"
#include "words.h"

enum {
	BEGAN, /* as it is drawn */
	TICKET,
};

/* Viewers order slices by their begins, so a child that ties with its parent waits for 1 ns. */
void tracks_span_begin(void *context, struct analysis_span *span)
{
	struct tracks *tracks = context;
	struct track_row *thread = tracks_thread(tracks, &span->begin);
	__u64 began = span->begin.ts;

	if (span->is_stacked)
		began = ktrace_max(began, thread->edge);
	if (span->outer)
		began = ktrace_max(began, span->outer->view.numbers[BEGAN] + 1);
	thread->nr_open++;
	span->view.pointer = thread;
	span->view.numbers[BEGAN] = began;
	span->view.numbers[TICKET] = 0;
	if (tracks->writer->enter && span->is_stacked) {
		const struct track_item item = { .type = span->begin.type,
						 .track = &thread->track,
						 .began = began };

		span->view.numbers[TICKET] = tracks->writer->enter(tracks->context, &item);
	}
}

void tracks_span_leave(void *context, struct analysis_span *span)
{
	struct tracks *tracks = context;

	if (span->view.numbers[TICKET])
		tracks->writer->withdraw(tracks->context, span->view.numbers[TICKET]);
	span->view.numbers[TICKET] = 0;
}

static inline void write_slice(const struct tracks *tracks, const struct track_row *thread,
			       struct track_item *item)
{
	item->nr_args = tracks->nr_args;
	if (item->track) {
		tracks->writer->slice(tracks->context, item);
		return;
	}
	item->track = &thread->track;
	item->began = item->ended;
	tracks->writer->mark(tracks->context, item);
}

void tracks_span(void *context, struct analysis_span *span, const struct ktrace_read_event *end)
{
	struct track_row *thread = span->view.pointer;
	struct tracks *tracks = context;
	struct track_item item = {
		.type = span->begin.type,
		.track = &thread->track,
		.began = span->view.numbers[BEGAN],
		.ended = ktrace_max(span->begin.ts + span->duration, span->view.numbers[BEGAN]),
		.args = tracks->args,
		.ticket = span->view.numbers[TICKET],
	};

	tracks->nr_args = 0;
	tracks_add_event(tracks, &span->begin);
	if (end) {
		tracks_add_event(tracks, end);
	} else {
		tracks_add_number(tracks, "unfinished", KTRACE_TYPE_BOOL, 1);
		/* A return that comes after a loss is not that of a call from before the trace. */
		if (tracks->is_in_loss)
			thread->floor = tracks_earliest(tracks->job);
	}
	if (span->is_stacked) {
		item.ended = thread->edge = ktrace_max(item.ended, thread->edge);
	} else {
		tracks_add_number(tracks, "begin_tid", KTRACE_TYPE_UNSIGNED, thread->track.tid);
		if (end)
			tracks_add_number(tracks, "end_tid", KTRACE_TYPE_UNSIGNED, end->tid);
		item.track = tracks_side_track(tracks, thread->track.pid, item.type, item.began,
					       item.ended);
	}
	write_slice(tracks, thread, &item);
	thread->nr_open--;
}

/* A begin or an end that makes no slice. */
static void write_stray(struct tracks *tracks, const struct track_row *thread,
			const struct ktrace_read_event *event, const char *why)
{
	struct track_item item = {
		.type = event->type,
		.track = &thread->track,
		.began = event->ts,
		.ended = event->ts,
		.args = tracks->args,
	};

	tracks_add_event(tracks, event);
	tracks_add_number(tracks, why, KTRACE_TYPE_BOOL, 1);
	item.nr_args = tracks->nr_args;
	tracks->writer->mark(tracks->context, &item);
}

/*
 * A span that began before the export is drawn from its start. So is a call with no caller left on
 * the stack, from its thread's first event. Of any other only the end is known.
 */
static void write_unbegun(struct tracks *tracks, struct track_row *thread,
			  const struct ktrace_read_event *event)
{
	const struct export_job *job = tracks->job;
	bool is_cut = event->flags & KTRACE_READ_HAS_DURATION &&
		      event->duration >= event->ts - job->start;
	struct track_item item = {
		.type = event->type,
		.began = job->start,
		.ended = event->ts,
		.args = tracks->args,
	};

	if ((analysis_is_call(event->type) || export_is_function(event->type)) &&
	    !tracks->analysis->threads.recent->top && thread->floor > tracks_earliest(job) &&
	    (is_cut || !(event->flags & KTRACE_READ_HAS_DURATION))) {
		thread->floor = ktrace_min(thread->floor - 1, is_cut ? job->start : UINT64_MAX);
		item.track = &thread->track;
		item.began = thread->floor;
		item.ended = thread->edge = ktrace_max(item.ended, thread->edge);
		item.is_unbegun = true;
	} else if (is_cut) {
		item.track = tracks_side_track(tracks, thread->track.pid, event->type, item.began,
					       item.ended);
	} else {
		write_stray(tracks, thread, event, "unbegun");
		return;
	}
	tracks_add_event(tracks, event);
	tracks_add_number(tracks, "unbegun", KTRACE_TYPE_BOOL, 1);
	write_slice(tracks, thread, &item);
}

void tracks_stray(void *context, const struct ktrace_read_event *event)
{
	struct tracks *tracks = context;
	struct track_row *thread = tracks_thread(tracks, event);

	tracks->nr_args = 0;
	if (event->flags & KTRACE_READ_ENDED)
		write_stray(tracks, thread, event, "already_ended");
	else
		write_unbegun(tracks, thread, event);
}
