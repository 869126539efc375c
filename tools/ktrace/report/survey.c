// SPDX-License-Identifier: MIT
#include "survey.h"
#include "common/nearest.h"

#define TRIAL_CALLS 16

enum {
	UNDECIDED,
	PASSED_OVER,
	MATCHED,
};

void report_survey_init(struct report_survey *survey, const struct report_question *question)
{
	*survey = (struct report_survey){ .question = question };
	report_walk_init(&survey->walk, &survey->names, true);
	survey->flows.names = &survey->names;
	survey->flows.threads = &survey->walk.threads;
	survey->flows.kind = REPORT_FLOW;
	survey->flows.slowest = question->pairing.from ? 0 : question->slowest;
	survey->pairs.pairing = &question->pairing;
	survey->pairs.links.names = &survey->names;
	survey->pairs.links.threads = &survey->walk.threads;
	survey->pairs.links.kind = REPORT_PAIR;
	survey->pairs.links.slowest = question->slowest;
	survey->pairs.links.crosses_scopes = true;
}

static void count_loss(struct report_survey *survey, const struct ktrace_read_event *event)
{
	size_t index = event->producer ? event->producer->index + KTRACE_READ_GUEST + 1 :
					 event->type->source;
	struct report_loss *loss = ktrace_array_get(&survey->losses, index);

	if (!loss) {
		loss = report_new(struct report_loss);
		loss->source = event->type->source;
		loss->producer = event->producer;
		loss->first = event->ts;
		report_array_set(&survey->losses, index, loss);
	}
	loss->count += event->count;
	loss->last = event->ts;
	survey->lost += event->count;
}

static bool is_named(struct report_survey *survey, const struct report_name *name)
{
	struct ktrace_buffer *known = &survey->candidates;

	while (known->length <= name->index) {
		if (ktrace_buffer_add(known, &(__u8){ UNDECIDED }, 1))
			cli_need(NULL);
	}
	if (known->data[name->index] == UNDECIDED)
		known->data[name->index] =
			report_type_matches(name->type, survey->question->request) ? MATCHED :
										     PASSED_OVER;
	return known->data[name->index] == MATCHED;
}

/* A span that repeats is a request, unless it mostly lies in another of its kind that repeats. */
static bool is_outer_repeat(const struct report_name *name)
{
	const struct report_name *parent = name->parent;

	if (name->latency.count < 2)
		return false;
	return 2 * name->inner <= name->latency.count || parent->latency.count < 2 ||
	       parent->kind != name->kind;
}

/* Whether spans of @name may yet turn out to be the requests. */
static bool is_candidate(struct report_survey *survey, const struct report_name *name)
{
	if (survey->question->request)
		return is_named(survey, name);
	survey->has_annotations |= name->kind != REPORT_FUNCTION && name->latency.count > 1;
	if (name->kind != REPORT_FUNCTION)
		return true;
	/* There may be very many functions, and most soon show that they are inner ones. */
	return !survey->has_annotations &&
	       (name->latency.count <= TRIAL_CALLS || is_outer_repeat(name));
}

static void offer_span(struct report_survey *survey, const struct report_span *span,
		       const struct report_thread *thread, const struct ktrace_read_event *event)
{
	__u64 duration = report_elapsed(span->began, event->ts);
	struct report_request *request;

	if (!is_candidate(survey, span->name) ||
	    !report_picks_want(span->name, span->number, duration))
		return;
	request = cli_need(malloc(report_request_size(2)));
	*request = (struct report_request){ span->name, span->number, span->id, 2, 2 };
	request->marks[0] = (struct report_mark){ .ts = span->began,
						  .ordinal = span->ordinal,
						  .thread_key = span->thread_key,
						  .type = span->type,
						  .producer = event->producer };
	request->marks[1] = (struct report_mark){ .ts = span->began + duration,
						  .ordinal = survey->walk.ordinal,
						  .thread_key = thread->key,
						  .type = event->type,
						  .producer = event->producer };
	report_picks_add(request, survey->question->slowest);
	free(request);
}

static void link_flow(struct report_survey *survey, const struct ktrace_read_event *event)
{
	struct report_link link = {
		.role = REPORT_LINK_BEGIN + (event->type->kind - KTRACE_READ_FLOW_BEGIN),
		.scope = report_producer_scope(event->producer),
		.id = event->flow,
		.mark.ordinal = survey->walk.ordinal,
	};

	report_links_add(&survey->flows, event, link);
}

static bool is_call(const struct ktrace_read_event *event)
{
	return event->type->flags == KTRACE_READ_TYPE_NESTED &&
	       event->type->source == KTRACE_READ_USER && event->flags <= KTRACE_READ_HAS_DURATION;
}

__attribute__((noinline)) static void see_event(struct report_survey *survey,
						const struct ktrace_read_event *event)
{
	struct report_walk *walk = &survey->walk;
	struct report_thread *thread = report_walk_enter(walk, event);
	const struct report_span *span;

	survey->caller = NULL;
	if (walk->ordinal == 1 || event->ts < survey->first)
		survey->first = event->ts;
	survey->last = event->ts;
	if (!thread) {
		count_loss(survey, event);
		return;
	}
	survey->events++;
	if (is_call(event) && !thread->vcpu && !survey->question->slowest &&
	    !survey->question->pairing.from)
		survey->caller = thread;
	survey->restamped += !!(event->flags & KTRACE_READ_RESTAMPED);
	span = report_walk_spans(walk, thread, event);
	if (span && thread->vcpu)
		report_exits_span(thread, span);
	if (event->type->source == KTRACE_READ_KERNEL) {
		survey->last_kernel = event->ts;
		if (thread->vcpu)
			report_exits_kernel_event(&survey->exits, &walk->threads, thread,
						  &walk->decoded);
	}
	if (event->type->kind >= KTRACE_READ_FLOW_BEGIN)
		link_flow(survey, event);
	if (survey->question->pairing.from)
		report_pairs_event(&survey->pairs, thread, event, walk->ordinal);
	else if (span && survey->question->slowest)
		offer_span(survey, span, thread, event);
}

/* A trace of functions is mostly runs of one thread's calls, which need only the spans. */
void report_survey_event(struct report_survey *survey, const struct ktrace_read_event *event)
{
	struct report_thread *thread = survey->caller;

	if (!thread || thread->key != event->tid || !is_call(event)) {
		see_event(survey, event);
		return;
	}
	survey->walk.ordinal++;
	survey->events++;
	survey->last = event->ts;
	thread->last = event->ts;
	report_walk_spans(&survey->walk, thread, event);
}

static bool choose_kind(struct report_survey *survey, enum report_kind kind, bool repeats)
{
	bool found = false;
	size_t i;

	for (i = 0; i < survey->names.by_index.count; i++) {
		struct report_name *name = survey->names.by_index.items[i];

		if (name && name->picks && name->kind == kind &&
		    (!repeats || is_outer_repeat(name)))
			found = name->is_request = true;
	}
	return found;
}

static int choose_named(struct report_survey *survey)
{
	const char *pattern = survey->question->request;
	char hint[KTRACE_NEAREST_TEXT];
	struct ktrace_nearest nearest;
	bool found = false;
	size_t i;

	ktrace_nearest_start(&nearest, pattern);
	for (i = 0; i < survey->names.by_index.count; i++) {
		struct report_name *name = survey->names.by_index.items[i];

		if (!name)
			continue;
		ktrace_nearest_offer(&nearest, name->type->category, name->type->name);
		name->is_request = is_named(survey, name);
		found |= name->is_request;
	}
	if (found)
		return 0;
	return cli_error("--request: the trace has no flow, span or function '%s'%s", pattern,
			 ktrace_nearest_text(&nearest, hint));
}

static int choose_requests(struct report_survey *survey)
{
	static const struct {
		enum report_kind kind;
		bool repeats;
	} choices[] = {
		{ REPORT_FLOW, false }, { REPORT_SPAN, true },	    { REPORT_FUNCTION, true },
		{ REPORT_SPAN, false }, { REPORT_FUNCTION, false },
	};
	size_t i;

	if (survey->question->pairing.from) {
		choose_kind(survey, REPORT_PAIR, false);
		return report_pairs_check(&survey->pairs);
	}
	if (survey->question->request)
		return choose_named(survey);
	for (i = 0; i < KTRACE_ARRAY_SIZE(choices); i++) {
		if (choose_kind(survey, choices[i].kind, choices[i].repeats))
			break;
	}
	return 0;
}

/* A vCPU that sleeps to the end of the trace has no event there. */
static void finish_vcpus(struct report_survey *survey)
{
	struct report_threads *threads = &survey->walk.threads;
	size_t i;

	for (i = 0; i < threads->vcpus.count; i++) {
		struct report_thread *thread = threads->vcpus.items[i];
		__u64 end = ktrace_max(thread->last, thread->since);

		if (thread->state != REPORT_NO_STATE)
			end = ktrace_max(end, survey->last_kernel);
		if (report_survey_goes_blind(survey))
			end = ktrace_max(ktrace_min(end, survey->last_kernel), thread->since);
		report_threads_advance(threads, thread, end);
	}
}

int report_survey_finish(struct report_survey *survey)
{
	report_links_finish(&survey->flows);
	report_links_finish(&survey->pairs.links);
	report_exits_finish(&survey->walk.threads);
	finish_vcpus(survey);
	if (choose_requests(survey))
		return EXIT_FAILURE;
	report_picks_slowest(&survey->names, survey->question->slowest, &survey->slowest);
	return 0;
}

void report_survey_shrink(struct report_survey *survey)
{
	report_pairs_clear(&survey->pairs);
	report_exits_clear(&survey->exits);
	report_walk_clear(&survey->walk);
	survey->walk = (struct report_walk){ 0 };
}

void report_survey_clear(struct report_survey *survey)
{
	size_t i;

	for (i = 0; i < survey->names.by_index.count; i++) {
		if (survey->names.by_index.items[i])
			report_picks_clear(survey->names.by_index.items[i]);
	}
	ktrace_array_clear(&survey->slowest, NULL);
	ktrace_array_clear(&survey->losses, free);
	ktrace_buffer_clear(&survey->candidates);
	report_survey_shrink(survey);
	report_names_clear(&survey->names);
}
