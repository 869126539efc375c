// SPDX-License-Identifier: MIT
#include "inquiry.h"

static __u64 request_key(const struct report_request *request)
{
	return report_mix(request->name->index) ^ request->marks[0].ordinal;
}

const struct report_follower *report_inquiry_find(const struct report_inquiry *inquiry,
						  const struct report_request *request)
{
	return request ? ktrace_map_get(&inquiry->by_begin, request_key(request)) : NULL;
}

static void add_follower(struct report_inquiry *inquiry, const struct report_request *request)
{
	struct report_follower *follower;

	if (!request || report_inquiry_find(inquiry, request))
		return;
	follower = report_new(struct report_follower);
	follower->request = request;
	report_map_set(&inquiry->by_begin, request_key(request), follower);
	report_array_add(&inquiry->followers, follower);
}

static bool is_same_step(const struct report_mark *a, const struct report_mark *b)
{
	return a->type->name_index == b->type->name_index;
}

/* Whether @median has @second's step before @first's, by more than the skew could account for. */
static bool is_reversed_in(const struct report_request *median, const struct report_mark *first,
			   const struct report_mark *second)
{
	const struct report_mark *mark;

	for (mark = median->marks; mark < report_request_end(median); mark++) {
		if (is_same_step(mark, first))
			return false;
		if (is_same_step(mark, second) && is_same_step(mark + 1, first))
			return mark[1].ts - mark->ts > REPORT_SKEW_NS;
	}
	return false;
}

/* Two steps on different threads, stamped within the skew, take the median request's order. */
static void untangle(struct report_request *request, const struct report_request *median)
{
	__u32 i;

	for (i = 1; median && i + 2 < request->nr_marks; i++) {
		struct report_mark *a = &request->marks[i], *b = a + 1, first = *a;

		if (b->ts - a->ts > REPORT_SKEW_NS || a->thread_key == b->thread_key ||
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

	return report_descending(b->request->marks[0].ordinal, a->request->marks[0].ordinal);
}

static void on_period(void *context, struct report_thread *thread, __u64 until,
		      enum report_state state, enum report_layer layer)
{
	struct report_inquiry *inquiry = context;
	size_t i;

	for (i = 0; i < inquiry->nr_timelines; i++)
		report_timeline_period(&inquiry->timelines[i], thread, until, state, layer);
}

void report_inquiry_init(struct report_inquiry *inquiry, struct report_survey *survey,
			 bool wants_timelines)
{
	size_t i;

	*inquiry = (struct report_inquiry){ .survey = survey };
	report_walk_init(&inquiry->walk, &survey->names, false);
	inquiry->walk.threads.on_period = on_period;
	inquiry->walk.threads.context = inquiry;
	for (i = 0; i < survey->slowest.count; i++) {
		struct report_request *request = survey->slowest.items[i];
		const struct report_request *median = report_picks_median(request->name);

		untangle(request, median);
		add_follower(inquiry, request);
		add_follower(inquiry, median);
		if (!wants_timelines || i >= REPORT_MAX_TIMELINES)
			continue;
		report_timeline_init(&inquiry->timelines[inquiry->nr_timelines++], request);
		inquiry->until = ktrace_max(inquiry->until, inquiry->timelines[i].until);
	}
	report_array_sort(&inquiry->followers, compare_begins);
}

static void start_followers(struct report_inquiry *inquiry)
{
	struct report_follower *follower;

	while ((follower = ktrace_array_get(&inquiry->followers, inquiry->nr_started)) &&
	       follower->request->marks[0].ordinal == inquiry->walk.ordinal) {
		report_array_add(&inquiry->active, follower);
		inquiry->nr_started++;
	}
}

static void feed_followers(struct report_inquiry *inquiry, struct report_moment *moment)
{
	struct ktrace_array *active = &inquiry->active;
	size_t i = 0;

	while (i < active->count) {
		struct report_follower *follower = active->items[i];
		const struct report_mark *mark = &follower->request->marks[follower->next];

		if (mark->ordinal == inquiry->walk.ordinal &&
		    (!moment->thread || mark->ts > moment->event->ts))
			inquiry->has_strayed = true;
		if (report_follower_event(follower, moment))
			i++;
		else
			active->items[i] = active->items[--active->count];
	}
}

static void see_spans(struct report_inquiry *inquiry, struct report_moment *moment)
{
	const struct ktrace_read_event *event = moment->event;
	const struct report_span *span = report_walk_spans(&inquiry->walk, moment->thread, event);
	bool is_point = event->type->kind != KTRACE_READ_BEGIN &&
			event->type->kind != KTRACE_READ_END;
	size_t i;

	for (i = 0; span && i < inquiry->active.count; i++)
		report_follower_span(inquiry->active.items[i], moment, span);
	for (i = 0; span && i < inquiry->nr_timelines; i++)
		report_timeline_span(&inquiry->timelines[i], moment->thread, span, event->ts);
	if (event->type->source == KTRACE_READ_KERNEL)
		return;
	for (i = 0; is_point && i < inquiry->nr_timelines; i++)
		report_timeline_event(&inquiry->timelines[i], moment);
	moment->thread->said = event->type;
	moment->thread->said_at = event->ts;
}

static bool is_answered(const struct report_inquiry *inquiry)
{
	return inquiry->nr_started == inquiry->followers.count && !inquiry->active.count;
}

bool report_inquiry_event(struct report_inquiry *inquiry, struct ktrace_reader *reader,
			  const struct ktrace_read_event *event)
{
	const struct report_survey *survey = inquiry->survey;
	struct report_moment moment;

	if (event->ts > survey->last_kernel && !inquiry->is_blind &&
	    report_survey_goes_blind(survey)) {
		report_threads_go_blind(&inquiry->walk.threads, survey->last_kernel);
		inquiry->is_blind = true;
	}
	inquiry->now = event->ts;
	moment.walk = &inquiry->walk;
	moment.reader = reader;
	moment.event = event;
	moment.has_note = false;
	moment.thread = report_walk_enter(&inquiry->walk, event);
	start_followers(inquiry);
	feed_followers(inquiry, &moment);
	if (moment.thread)
		see_spans(inquiry, &moment);
	return !inquiry->has_strayed && (!is_answered(inquiry) || event->ts < inquiry->until);
}

/* Draws what is still going on. */
static void close_timelines(struct report_inquiry *inquiry)
{
	struct report_threads *threads = &inquiry->walk.threads;
	size_t i, j;

	for (i = 0; i < threads->by_key.room; i++) {
		struct report_thread *thread = threads->by_key.slots[i].value;
		const struct report_span *span;

		if (!thread)
			continue;
		report_threads_advance(threads, thread,
				       threads->is_scheduled ? inquiry->now : thread->last);
		for (span = thread->top; span; span = span->outer) {
			for (j = 0; j < inquiry->nr_timelines; j++)
				report_timeline_span(&inquiry->timelines[j], thread, span,
						     inquiry->now);
		}
	}
}

int report_inquiry_finish(struct report_inquiry *inquiry)
{
	if (inquiry->has_strayed || !is_answered(inquiry))
		return cli_error("the trace changed while it was being read; try a copy of it");
	close_timelines(inquiry);
	return 0;
}

static void free_follower(void *item)
{
	struct report_follower *follower = item;

	free(follower->stages.items);
	free(follower);
}

void report_inquiry_clear(struct report_inquiry *inquiry)
{
	size_t i;

	for (i = 0; i < inquiry->nr_timelines; i++)
		report_timeline_clear(&inquiry->timelines[i]);
	ktrace_array_clear(&inquiry->active, NULL);
	ktrace_array_clear(&inquiry->followers, free_follower);
	ktrace_map_clear(&inquiry->by_begin, NULL);
	report_walk_clear(&inquiry->walk);
}
