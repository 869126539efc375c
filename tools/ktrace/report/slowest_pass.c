// SPDX-License-Identifier: MIT
#include "slowest_pass.h"

static __u64 request_key(const struct analysis_request *request)
{
	return analysis_mix(request->name->index) ^ request->marks[0].ordinal;
}

const struct report_follower *report_slowest_pass_find(const struct report_slowest_pass *pass,
						       const struct analysis_request *request)
{
	if (!request || !request->nr_marks)
		return NULL;
	return ktrace_map_get(&pass->by_begin, request_key(request));
}

static void add_follower(struct report_slowest_pass *pass, const struct analysis_request *request)
{
	struct report_follower *follower;

	if (!request || !request->nr_marks || report_slowest_pass_find(pass, request))
		return;
	follower = analysis_new(struct report_follower);
	follower->request = request;
	analysis_map_set(&pass->by_begin, request_key(request), follower);
	analysis_array_add(&pass->followers, follower);
}

static bool is_same_step(const struct analysis_mark *a, const struct analysis_mark *b)
{
	return a->type->name_index == b->type->name_index;
}

/* Whether @median has @second's step before @first's, by more than the skew could account for. */
static bool is_reversed_in(const struct analysis_request *median, const struct analysis_mark *first,
			   const struct analysis_mark *second)
{
	const struct analysis_mark *mark;

	for (mark = median->marks; mark < analysis_request_end(median); mark++) {
		if (is_same_step(mark, first))
			return false;
		if (is_same_step(mark, second) && is_same_step(mark + 1, first))
			return mark[1].ts - mark->ts > ANALYSIS_SKEW_NS;
	}
	return false;
}

/* Two steps on different threads, stamped within the skew, take the median request's order. */
static void untangle(struct analysis_request *request, const struct analysis_request *median)
{
	__u32 i;

	for (i = 1; median && i + 2 < request->nr_marks; i++) {
		struct analysis_mark *a = &request->marks[i], *b = a + 1, first = *a;

		if (b->ts - a->ts > ANALYSIS_SKEW_NS || a->thread_key == b->thread_key ||
		    !is_reversed_in(median, a, b))
			continue;
		a->thread_key = b->thread_key;
		a->type = b->type;
		a->producer = b->producer;
		b->thread_key = first.thread_key;
		b->type = first.type;
		b->producer = first.producer;
	}
}

static int compare_begins(const void *left, const void *right)
{
	const struct report_follower *a = *(void *const *)left, *b = *(void *const *)right;

	return analysis_descending(b->request->marks[0].ordinal, a->request->marks[0].ordinal);
}

static void on_period(void *context, struct analysis_thread *thread, __u64 until,
		      enum analysis_state state, enum analysis_layer layer)
{
	struct report_slowest_pass *pass = context;
	size_t i;

	for (i = 0; i < pass->nr_timelines; i++)
		report_timeline_period(&pass->timelines[i], thread, until, state, layer);
}

static void start_followers(struct report_slowest_pass *pass)
{
	struct report_follower *follower;

	while ((follower = ktrace_array_get(&pass->followers, pass->nr_started)) &&
	       follower->request->marks[0].ordinal == pass->moment.analysis->ordinal) {
		analysis_array_add(&pass->active, follower);
		pass->nr_started++;
	}
}

static void feed_followers(struct report_slowest_pass *pass, struct report_moment *moment)
{
	struct ktrace_array *active = &pass->active;
	size_t i = 0;

	while (i < active->count) {
		struct report_follower *follower = active->items[i];
		const struct analysis_mark *mark = &follower->request->marks[follower->next];

		if (mark->ordinal == pass->moment.analysis->ordinal &&
		    (!moment->thread || mark->ts > moment->event->ts))
			pass->has_strayed = true;
		if (report_follower_event(follower, moment))
			i++;
		else
			active->items[i] = active->items[--active->count];
	}
}

static void on_event(void *context, const struct ktrace_read_event *event,
		     struct analysis_thread *thread)
{
	struct report_slowest_pass *pass = context;
	struct report_moment *moment = &pass->moment;

	moment->thread = thread;
	/* The first pass has learnt which names do not nest. */
	if (event->type->kind == KTRACE_READ_BEGIN && !analysis_is_call(event->type))
		analysis_names_get(&moment->analysis->names, event->type, ANALYSIS_SPAN)->overlaps =
			analysis_names_get(&moment->totals->names, event->type, ANALYSIS_SPAN)
				->overlaps;
	start_followers(pass);
	feed_followers(pass, moment);
}

static void on_span(void *context, struct analysis_span *span, const struct ktrace_read_event *end)
{
	struct report_slowest_pass *pass = context;
	size_t i;

	if (!end && !span->is_stacked)
		return;
	for (i = 0; end && i < pass->active.count; i++)
		report_follower_span(pass->active.items[i], &pass->moment, span);
	for (i = 0; i < pass->nr_timelines; i++)
		report_timeline_span(&pass->timelines[i], end ? pass->moment.thread : span->thread,
				     span, span->begin.ts + span->duration);
}

void report_slowest_pass_init(struct report_slowest_pass *pass, struct analysis *totals,
			      const struct ktrace_array *slowest, bool wants_timelines)
{
	const struct analysis_config config = {
		.keeps_history = true,
		.sees_background = true,
		.context = pass,
		.event = on_event,
		.span = on_span,
		.period = wants_timelines ? on_period : NULL,
	};
	size_t i;

	*pass = (struct report_slowest_pass){ .slowest = slowest, .moment.totals = totals };
	pass->moment.analysis = analysis_create(&config);
	for (i = 0; i < slowest->count; i++) {
		struct analysis_request *request = slowest->items[i];
		const struct analysis_request *median = analysis_picks_median(request->name);

		untangle(request, median);
		add_follower(pass, request);
		add_follower(pass, median);
		if (!wants_timelines || i >= REPORT_MAX_TIMELINES)
			continue;
		report_timeline_init(&pass->timelines[pass->nr_timelines++], request);
		pass->until = ktrace_max(pass->until, pass->timelines[i].until);
	}
	analysis_array_sort(&pass->followers, compare_begins);
}

static void see_event(struct report_slowest_pass *pass, struct report_moment *moment)
{
	const struct ktrace_read_event *event = moment->event;
	size_t i;

	for (i = 0; i < pass->nr_timelines; i++)
		report_timeline_event(&pass->timelines[i], moment);
	if (!moment->thread || event->type->source == KTRACE_READ_KERNEL)
		return;
	moment->thread->view.pointer = event->type;
	moment->thread->view.number = event->ts;
}

static bool is_answered(const struct report_slowest_pass *pass)
{
	return pass->nr_started == pass->followers.count && !pass->active.count;
}

bool report_slowest_pass_event(struct report_slowest_pass *pass, struct ktrace_reader *reader,
			       const struct ktrace_read_event *event)
{
	struct report_moment *moment = &pass->moment;
	const struct analysis *totals = moment->totals;

	if (event->ts > totals->threads.last_kernel && !pass->is_blind &&
	    analysis_threads_are_blind(&totals->threads, totals->last)) {
		analysis_threads_go_blind(&moment->analysis->threads, totals->threads.last_kernel);
		pass->is_blind = true;
	}
	moment->reader = reader;
	moment->event = event;
	moment->has_note = false;
	analysis_feed(moment->analysis, event);
	see_event(pass, moment);
	return !pass->has_strayed && (!is_answered(pass) || event->ts < pass->until);
}

/* Draws what is still going on. */
static void close_timelines(struct report_slowest_pass *pass)
{
	struct analysis *analysis = pass->moment.analysis;
	struct analysis_threads *threads = &analysis->threads;
	size_t i;

	for (i = 0; i < threads->by_key.room; i++) {
		struct analysis_thread *thread = threads->by_key.slots[i].value;

		if (thread)
			analysis_threads_advance(threads, thread,
						 threads->is_scheduled ? analysis->last :
									 thread->last);
	}
	analysis_finish(analysis);
}

int report_slowest_pass_finish(struct report_slowest_pass *pass)
{
	if (pass->has_strayed || !is_answered(pass))
		return cli_error("the trace changed while it was being read; try a copy of it");
	close_timelines(pass);
	return 0;
}

static void free_follower(void *item)
{
	struct report_follower *follower = item;

	report_stages_clear(&follower->stages);
	json_decref(follower->args);
	free(follower);
}

void report_slowest_pass_clear(struct report_slowest_pass *pass)
{
	size_t i;

	for (i = 0; i < pass->nr_timelines; i++)
		report_timeline_clear(&pass->timelines[i]);
	ktrace_array_clear(&pass->active, NULL);
	ktrace_array_clear(&pass->followers, free_follower);
	ktrace_map_clear(&pass->by_begin, NULL);
	analysis_free(pass->moment.analysis);
}
