// SPDX-License-Identifier: MIT
/*
 * Holds events and requests against the triggers. A percentile is that of the VM's own requests of
 * the same name. It is first known after as many as it takes to have one beyond it (1,000 for p99.9),
 * is refined each time that their number doubles, and starts afresh once a minute.
 *
 * A span that occurs once, such as main, is no request. So the first of each name is held back, and
 * counts and fires when the second ends.
 */
#include "watch.h"

#define MAX_SERIES 256
/* The host's interrupts and its scheduler add up to this much to any request now and then. */
#define LEAST_EXCESS 1000000

/* One VM's requests of one name. */
struct series {
	__u64 count;
	struct watch_firing first; /* with a .trigger if it was slow, and was held back */
	struct analysis_profile first_time;
	bool first_is_uncounted;
	struct analysis_latency recent;
	__u64 since; /* when .recent began */
	__u64 due; /* its count at which the thresholds are next worked out */
	__u64 thresholds[WATCH_MAX_TRIGGERS]; /* 0 while unknown */
};

struct rank_search {
	double left;
	__u64 found;
};

static void free_series(void *item)
{
	struct series *series = item;

	analysis_latency_clear(&series->recent);
	json_decref(series->first.details);
	free(series);
}

void watch_free_series(struct watch_vm *vm)
{
	ktrace_map_clear(&vm->series, free_series);
}

static struct series *get_series(struct watch_vm *vm, const struct analysis_name *name)
{
	struct series *series = ktrace_map_get(&vm->series, (uintptr_t)name);

	if (!series && vm->series.count < MAX_SERIES) {
		series = analysis_new(struct series);
		analysis_map_set(&vm->series, (uintptr_t)name, series);
	}
	return series;
}

static void search_rank(void *context, __u64 ns, __u64 count)
{
	struct rank_search *search = context;

	if (search->left > 0)
		search->found = ns;
	search->left -= (double)count;
}

/* How many requests the highest percentile needs; 0 if no trigger has one. */
static __u64 needed_count(const struct watch_options *options)
{
	double highest = 0;
	size_t i;

	for (i = 0; i < options->nr_triggers; i++) {
		if (options->triggers[i].percentile > highest)
			highest = options->triggers[i].percentile;
	}
	return highest > 0 ? (__u64)(100 / (100 - highest)) + 1 : 0;
}

static void learn(const struct watch_options *options, struct series *series, __u64 duration,
		  __u64 now)
{
	struct analysis_latency *recent = &series->recent;
	__u64 needed = needed_count(options);
	bool is_old;
	size_t i;

	if (!needed)
		return;
	/* As a histogram from the start, it never has values to sort. */
	if (!recent->count) {
		recent->octaves = cli_need(calloc(ANALYSIS_OCTAVES, sizeof(*recent->octaves)));
		series->since = now;
	}
	is_old = analysis_elapsed(series->since, now) > WATCH_MINUTE;
	analysis_latency_add(recent, duration);
	if (recent->count < needed || (recent->count < series->due && !is_old))
		return;
	for (i = 0; i < options->nr_triggers; i++) {
		double percentile = options->triggers[i].percentile;
		struct rank_search search = { .left = percentile * (double)recent->count / 100 };

		if (percentile > 0)
			analysis_latency_visit(recent, search_rank, &search);
		/* That is the middle of a bucket, and nothing in the bucket may fire. */
		series->thresholds[i] = search.found + search.found / ANALYSIS_BUCKETS;
	}
	series->due = 2 * recent->count;
	if (is_old) {
		analysis_latency_clear(recent);
		*recent = (struct analysis_latency){ 0 };
	}
}

/*
 * A VM's requests are what the report would choose from its events alone: found requests, or else
 * flows, or else the outermost spans that repeat, or else such functions.
 */
static bool is_request(struct watch_vm *vm, const struct analysis_name *name,
		       const struct series *series)
{
	static const int ranks[] = { [ANALYSIS_FUNCTION] = 1,
				     [ANALYSIS_SPAN] = 2,
				     [ANALYSIS_FLOW] = 3,
				     [ANALYSIS_PAIR] = 3,
				     [ANALYSIS_FOUND] = 4 };

	if (name->kind <= ANALYSIS_FUNCTION) {
		const struct series *parent = ktrace_map_get(&vm->series, (uintptr_t)name->parent);

		if (!series || series->count < 2)
			return false;
		if (parent && name->parent != name && name->parent->kind == name->kind &&
		    2 * name->inner > name->latency.count)
			return false;
	}
	vm->request_rank = ktrace_max(vm->request_rank, ranks[name->kind]);
	return ranks[name->kind] == vm->request_rank;
}

static bool is_slow(const struct watch *watch, size_t i, const struct series *series,
		    __u64 duration)
{
	const struct ktrace_trigger *trigger = &watch->options.triggers[i];

	if (trigger->percentile > 0)
		return series && series->thresholds[i] && duration > series->thresholds[i];
	return trigger->is_slow && duration > trigger->threshold;
}

static bool names_request(struct watch *watch, size_t i, const struct analysis_request *request)
{
	/* watch_see_span() has these. */
	if (request->name->kind == ANALYSIS_FUNCTION && watch->options.triggers[i].percentile <= 0)
		return false;
	return ktrace_filter_rules_pass(&watch->filters[i], request->name->type);
}

/* However well a VM does, some of its requests are past any percentile. */
static bool is_marginal(const struct watch_options *options, const struct series *series,
			const struct analysis_request *request)
{
	size_t i;

	for (i = 0; i < options->nr_triggers; i++) {
		const struct ktrace_trigger *trigger = &options->triggers[i];
		__u64 usual = series ? series->thresholds[i] : 0;

		if (trigger->percentile <= 0 && trigger->is_slow &&
		    request->duration > trigger->threshold)
			return false;
		if (usual && request->duration > usual + ktrace_max(usual, LEAST_EXCESS))
			return false;
	}
	return true;
}

static __u32 find_worker(const struct analysis_request *request)
{
	const struct analysis_stage *stage;

	for (stage = request->stages; stage < request->stages + request->nr_stages; stage++) {
		if (request->name->kind == ANALYSIS_FOUND && *stage->device &&
		    stage->time.causes[ANALYSIS_CAUSE_CPU_WAIT])
			return stage->thread.pid;
	}
	return 0;
}

static struct watch_firing make_firing(const struct watch *watch, size_t i,
				       const struct analysis_request *request,
				       const struct series *series)
{
	return (struct watch_firing){
		.trigger = &watch->options.triggers[i],
		.kind = WATCH_SLOW,
		.is_marginal = is_marginal(&watch->options, series, request),
		.ts = request->began + request->duration,
		.duration = request->duration,
		.producer = request->nr_marks ? request->marks->producer : NULL,
		.pid = ktrace_request_pid(request),
		.tid = request->stages[request->nr_stages - 1].thread.tid,
		.worker = find_worker(request),
	};
}

static void fire_request(struct watch *watch, struct watch_vm *vm, size_t i,
			 const struct analysis_request *request, const struct series *series)
{
	struct watch_firing firing = make_firing(watch, i, request, series);

	if (!watch_admit(watch, vm, &firing))
		return;
	firing.details = watch_describe_request(watch, request);
	watch_open_incident(watch, vm, &firing);
}

/* The first trigger that @request fires, or their number. */
static size_t find_trigger(struct watch *watch, const struct analysis_request *request,
			   const struct series *series, bool counts)
{
	const struct watch_options *options = &watch->options;
	size_t i;

	for (i = 0; i < options->nr_triggers; i++) {
		if (!is_slow(watch, i, series, request->duration))
			continue;
		if ((counts && !strcmp(options->triggers[i].rules, KTRACE_TRIGGER_REQUEST)) ||
		    names_request(watch, i, request))
			break;
	}
	return i;
}

static void hold_first(struct watch *watch, const struct analysis_request *request,
		       struct series *series)
{
	size_t i = find_trigger(watch, request, series, true);

	if (i == watch->options.nr_triggers)
		return;
	series->first = make_firing(watch, i, request, series);
	series->first.details = watch_describe_request(watch, request);
}

static void release_first(struct watch *watch, struct watch_vm *vm, struct series *series,
			  __u64 now)
{
	struct watch_firing firing = series->first;

	if (series->first_is_uncounted)
		watch_count_request(vm, &series->first_time);
	firing.is_past = firing.ts + watch->options.after < now;
	if (firing.trigger && watch_admit(watch, vm, &firing)) {
		series->first.details = NULL;
		watch_open_incident(watch, vm, &firing);
	}
}

/* No event has a found request's fields, so --where learns of them here. */
static bool is_chosen(const struct watch_options *options, const struct analysis_request *request)
{
	const struct ktrace_read_type type = { .fields = request->args.fields,
					       .nr_fields = request->args.count };

	if (!options->where)
		return true;
	if (request->name->kind == ANALYSIS_FOUND)
		ktrace_where_learn_names(options->where, &type);
	return ktrace_request_matches(request, options->where);
}

void watch_see_request(void *context, const struct analysis_request *request)
{
	struct watch *watch = context;
	const struct watch_options *options = &watch->options;
	struct watch_vm *vm = request->nr_stages ? watch_request_vm(watch, request) : NULL;
	__u64 ended = request->began + request->duration;
	struct series *series;
	bool counts, is_held;
	size_t i;

	if (!vm)
		return;
	series = get_series(vm, request->name);
	if (series)
		series->count++;
	counts = is_request(vm, request->name, series);
	is_held = !counts && series && series->count == 1;
	if (counts && series && series->count == 2)
		release_first(watch, vm, series, ended);
	if (counts && ended >= watch->began) {
		struct analysis_profile time = analysis_profile_of(request->stages,
								   request->nr_stages);

		watch_count_request(vm, &time);
	} else if (is_held && ended >= watch->began) {
		series->first_time = analysis_profile_of(request->stages, request->nr_stages);
		series->first_is_uncounted = true;
	}
	if (!is_chosen(options, request))
		return;
	i = find_trigger(watch, request, series, counts);
	if (i < options->nr_triggers)
		fire_request(watch, vm, i, request, series);
	else if (is_held)
		hold_first(watch, request, series);
	if (series)
		learn(options, series, request->duration, ended);
}

/* @event is an instant, or the end of a call that began with @begin. */
static void try_event(struct watch *watch, struct watch_vm *vm, size_t i,
		      const struct ktrace_read_event *begin, const struct ktrace_read_event *event)
{
	struct watch_firing firing = {
		.trigger = &watch->options.triggers[i],
		.kind = begin == event ? WATCH_EVENT : WATCH_SLOW,
		.ts = event->ts,
		.duration = event->ts - begin->ts,
		.producer = event->producer,
		.pid = event->pid,
		.tid = event->tid,
	};

	if (watch->options.where && !ktrace_where_matches(watch->options.where, begin))
		return;
	if (!vm || !watch_admit(watch, vm, &firing))
		return;
	firing.details = watch_describe_event(event);
	watch_open_incident(watch, vm, &firing);
}

/* Few functions come as requests, but a trigger may name any. */
void watch_see_span(void *context, struct analysis_span *span, const struct ktrace_read_event *end)
{
	struct watch *watch = context;
	size_t i;

	if (!end || !end->producer || span->name->kind != ANALYSIS_FUNCTION)
		return;
	for (i = 0; i < watch->options.nr_triggers; i++) {
		if (is_slow(watch, i, NULL, span->duration) &&
		    ktrace_filter_passes(&watch->filters[i], end)) {
			try_event(watch, watch_producer_vm(watch, end->producer), i, &span->begin,
				  end);
			return;
		}
	}
}

void watch_see_event(struct watch *watch, struct watch_vm *vm,
		     const struct ktrace_read_event *event)
{
	size_t i;

	if (event->type->kind == KTRACE_READ_LOST || event->type->kind == KTRACE_READ_END)
		return;
	for (i = 0; i < watch->options.nr_triggers; i++) {
		const struct ktrace_trigger *trigger = &watch->options.triggers[i];

		if (trigger->rules && !trigger->is_slow &&
		    ktrace_filter_passes(&watch->filters[i], event)) {
			try_event(watch, vm, i, event, event);
			return;
		}
	}
}

/* The requests that the analysis finds have types of their own, which no catalog holds. */
static bool is_known(const struct watch *watch, const struct ktrace_rule *rule)
{
	const struct ktrace_array *names = &watch->analysis->names.all;
	struct ktrace_catalog found = { 0 };
	bool is_used;
	size_t i;

	for (i = 0; i < names->count; i++) {
		const struct analysis_name *name = names->items[i];

		if (name->kind == ANALYSIS_FOUND)
			analysis_array_add(&found.types, (void *)name->type);
	}
	is_used = ktrace_filter_rule_is_used(rule, &found);
	ktrace_array_clear(&found.types, NULL);
	return is_used || ktrace_filter_rule_is_used(rule, watch->catalog);
}

void watch_warn_of_unknown_names(const struct watch *watch)
{
	const struct watch_options *options = &watch->options;
	const struct ktrace_rule *rule;
	const char *field = NULL;
	size_t i;

	for (i = 0; i < options->nr_triggers; i++) {
		const struct ktrace_trigger *trigger = &options->triggers[i];

		if (trigger->is_slow && !strcmp(trigger->rules, KTRACE_TRIGGER_REQUEST))
			continue;
		ktrace_rules_for_each(rule, &watch->filters[i].rules) {
			if (!is_known(watch, rule))
				cli_warn("--trigger: '%s' matches no event so far",
					 ktrace_rule_pattern(rule));
		}
	}
	if (options->where)
		field = ktrace_where_unknown_name(options->where, watch->catalog);
	if (field)
		cli_warn("--where: no event so far has a field called '%s'", field);
}
