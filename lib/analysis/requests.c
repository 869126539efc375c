// SPDX-License-Identifier: MIT
#include "analysis.h"

#define TRIAL_CALLS 16
#define NR_RECENT 32

/* A stream has no median yet, so a request is held against that of its name's last few. */
struct analysis_recent {
	struct analysis_profile profiles[NR_RECENT];
	struct analysis_profile median;
	__u64 count;
};

/* This runs for one request in 32, and sorting only their places is far cheaper than qsort(). */
static const struct analysis_profile *find_median(const struct analysis_profile *profiles,
						  size_t count)
{
	const struct analysis_profile *sorted[NR_RECENT] = { profiles };
	size_t i, at;

	for (i = 1; i < count; i++) {
		for (at = i; at && sorted[at - 1]->duration > profiles[i].duration; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = &profiles[i];
	}
	return sorted[(count - 1) / 2];
}

static void judge(struct analysis_request *request)
{
	struct analysis_name *name = request->name;
	struct analysis_recent *recent = name->recent ?: analysis_new(struct analysis_recent);
	size_t count;

	name->recent = recent;
	request->cause = analysis_find_cause(request->stages, request->nr_stages,
					     recent->count ? &recent->median : NULL,
					     name->least_excess);
	recent->profiles[recent->count++ % NR_RECENT] = analysis_profile_of(request->stages,
									    request->nr_stages);
	if (recent->count > NR_RECENT && recent->count % NR_RECENT)
		return;
	count = ktrace_min(recent->count, NR_RECENT);
	recent->median = *find_median(recent->profiles, count);
}

static bool may_have_lost(const struct analysis *analysis, const struct analysis_mark *mark)
{
	const struct analysis_loss *loss = analysis_find_loss(analysis, mark->type->source,
							      mark->producer);

	return loss && loss->last > mark[-1].ts && loss->first <= mark->ts;
}

/* A stage belongs to the thread that ends it: that is the one which the request waits for. */
static void make_stage(struct analysis *analysis, struct analysis_stage *stage,
		       const struct analysis_mark *mark)
{
	const struct analysis_thread *thread = analysis_threads_find(&analysis->threads,
								     mark->thread_key);

	*stage = (struct analysis_stage){
		.name = mark->follows_dropped ? "unattributed" : NULL,
		.from = mark[-1].type,
		.to = mark->type,
		.began = mark[-1].ts,
		.time.duration = mark->ts - mark[-1].ts,
		.thread = analysis_who(thread),
	};
	if (mark->follows_dropped || may_have_lost(analysis, mark))
		return;
	analysis_stage_measure(&analysis->threads, stage, thread, !mark->is_alone);
	if (mark->thread_key == mark[-1].thread_key)
		analysis_stage_doubt_vcpu(stage);
}

static void hand_out(struct analysis *analysis, struct analysis_request *request)
{
	const struct analysis_config *config = &analysis->config;
	struct analysis_stage stages[ANALYSIS_MAX_MARKS];
	struct analysis_request whole;
	__u32 i;

	if (config->slowest || (request->name->kind == ANALYSIS_FOUND && !config->only_times))
		analysis_picks_add(request, config->slowest ?: 1);
	if (!config->request)
		return;
	whole = *request;
	for (i = 1; i < whole.nr_marks; i++) {
		whole.stages = stages;
		make_stage(analysis, &stages[whole.nr_stages++], &whole.marks[i]);
	}
	if (!config->only_times)
		judge(&whole);
	config->request(config->context, &whole);
}

void analysis_requests_drop_unchosen(struct analysis *analysis)
{
	size_t i;

	for (i = 0; i < analysis->names.all.count; i++) {
		struct analysis_name *name = analysis->names.all.items[i];
		const struct analysis_request any = { .name = name };

		if (name->kind != ANALYSIS_FOUND)
			continue;
		name->begun -= name->unchosen;
		name->unchosen = 0;
		if (!name->latency.count &&
		    !analysis->config.chooses(analysis->config.chooser, &any))
			name->begun = 0;
	}
}

void analysis_add_request(struct analysis *analysis, struct analysis_request *request)
{
	const struct analysis_config *config = &analysis->config;
	struct analysis_name *name = request->name;

	if (name->kind == ANALYSIS_FOUND) {
		name->instance = request->instance;
		if (config->chooses && !config->chooses(config->chooser, request)) {
			name->unchosen++;
			return;
		}
	}
	if (config->timed)
		config->timed(config->context, request);
	analysis_latency_add(&name->latency, request->duration);
	name->total += request->duration;
	name->self += request->duration;
	if (name->kind == ANALYSIS_PAIR || !analysis->config.pairing.from)
		hand_out(analysis, request);
}

static bool is_named(const struct analysis *analysis, struct analysis_name *name)
{
	if (!name->was_matched)
		name->matches = analysis_type_matches(name->type, analysis->config.request_name);
	name->was_matched = true;
	return name->matches;
}

/* A span that repeats is a request, unless it mostly lies in another of its kind that repeats. */
static bool is_outer_repeat(const struct analysis_name *name)
{
	const struct analysis_name *parent = name->parent;

	if (name->latency.count < 2)
		return false;
	return 2 * name->inner <= name->latency.count || parent->latency.count < 2 ||
	       parent->kind != name->kind;
}

/* Whether spans of @name may yet turn out to be the requests. */
static bool is_candidate(struct analysis *analysis, struct analysis_name *name)
{
	if (analysis->config.request_name)
		return is_named(analysis, name);
	analysis->has_annotations |= name->kind != ANALYSIS_FUNCTION && name->latency.count > 1;
	if (name->kind != ANALYSIS_FUNCTION)
		return true;
	/* There may be very many functions, and most soon show that they are inner ones. */
	return !analysis->has_annotations &&
	       (name->latency.count <= TRIAL_CALLS || is_outer_repeat(name));
}

static void add_span(struct analysis *analysis, const struct analysis_span *span,
		     const struct analysis_thread *thread, const struct ktrace_read_event *end)
{
	struct analysis_mark marks[] = {
		{ span->begin.ts, span->ordinal, span->thread->key, span->begin.type,
		  span->begin.producer, false, false },
		{ end->ts, analysis->ordinal, thread->key, end->type, end->producer,
		  span->is_stacked, false },
	};
	struct analysis_request request = {
		.name = span->name,
		.number = span->number,
		.id = span->begin.span,
		.began = span->begin.ts,
		.duration = span->duration,
		.instance = analysis_threads_instance(&analysis->threads, span->thread),
		.marks = marks,
		.nr_marks = KTRACE_ARRAY_SIZE(marks),
	};

	if (analysis->config.keeps_values)
		request.args = analysis_event_args(&span->begin);
	hand_out(analysis, &request);
}

void analysis_requests_span(struct analysis *analysis, const struct analysis_span *span,
			    const struct analysis_thread *thread,
			    const struct ktrace_read_event *end)
{
	if (is_candidate(analysis, span->name) &&
	    (analysis->config.request || analysis_picks_want(span)))
		add_span(analysis, span, thread, end);
}

static bool choose_kind(struct analysis *analysis, enum analysis_kind kind, bool repeats)
{
	bool found = false;
	size_t i;

	for (i = 0; i < analysis->names.all.count; i++) {
		struct analysis_name *name = analysis->names.all.items[i];

		name->is_request = (name->picks || name->recent) && name->kind == kind &&
				   (!repeats || is_outer_repeat(name));
		found |= name->is_request;
	}
	return found;
}

bool analysis_choose_requests(struct analysis *analysis)
{
	bool found = false;
	size_t i;

	if (analysis->config.pairing.from)
		return choose_kind(analysis, ANALYSIS_PAIR, false);
	if (!analysis->config.request_name) {
		analysis->chooses_by_vm = choose_kind(analysis, ANALYSIS_FOUND, false) ||
					  choose_kind(analysis, ANALYSIS_FLOW, false) ||
					  choose_kind(analysis, ANALYSIS_SPAN, true);
		return analysis->chooses_by_vm || choose_kind(analysis, ANALYSIS_FUNCTION, true) ||
		       choose_kind(analysis, ANALYSIS_SPAN, false) ||
		       choose_kind(analysis, ANALYSIS_FUNCTION, false);
	}
	for (i = 0; i < analysis->names.all.count; i++) {
		struct analysis_name *name = analysis->names.all.items[i];

		name->is_request = is_named(analysis, name);
		found |= name->is_request;
	}
	return found;
}

enum {
	RANK_ANY = 1,
	RANK_REPEATED,
	RANK_FLOW,
	RANK_FOUND
};

int analysis_request_rank(const struct analysis *analysis, const struct analysis_name *name)
{
	if (analysis->config.request_name || analysis->config.pairing.from ||
	    name->kind == ANALYSIS_FUNCTION)
		return name->is_request;
	if (name->kind == ANALYSIS_FOUND)
		return RANK_FOUND;
	if (name->kind == ANALYSIS_FLOW)
		return RANK_FLOW;
	return is_outer_repeat(name) ? RANK_REPEATED : RANK_ANY;
}

bool analysis_is_request_in_vm(const struct analysis *analysis, const struct analysis_name *name,
			       int rank)
{
	if (rank < RANK_REPEATED || !analysis->chooses_by_vm)
		return name->is_request;
	return analysis_request_rank(analysis, name) == rank;
}
