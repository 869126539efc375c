// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "analysis/analysis.h"
#include "analysis/disk/expire.h"
#include "history.h"
#include "kernel_history.h"
#include "read/filter.h"
#include "read/value_filter.h"
#include "selector.h"

/* A death, or the end of a disk request that gets no interrupt, is known only some time later. */
#define KERNEL_SLACK_NS 200000000

struct death {
	__u64 when;
	__u32 pid;
};

struct ktrace_selector {
	struct ktrace_selection selection;
	struct ktrace_encoder *encoder;
	struct ktrace_history history; /* of all events but the kernel's records */
	struct ktrace_kernel_history kernel; /* kept as long as those */
	struct ktrace_kernel_choice kernel_choice;
	struct ktrace_buffer deaths; /* that the stream has yet to reach, the latest first */
	bool watches_deaths;
	struct analysis *analysis; /* NULL unless a trigger needs requests */
	int error; /* from its callback */
	__u64 budget; /* of events */
	__u64 windows;
	bool in_window;
	__u64 window_end;
	__u64 realtime_ahead; /* at the last event that knew */
	struct ktrace_value_filter chosen; /* by .selection.where */
	struct ktrace_map instances; /* the name of each process that has one, by pid */
	const char *instance; /* of the VM that the window is kept to, or NULL */
	struct ktrace_filter filters[]; /* one a trigger */
};

static void see_request(void *context, const struct analysis_request *request);

static bool needs_requests(const struct ktrace_selection *selection)
{
	size_t i;

	for (i = 0; i < selection->nr_triggers; i++) {
		const struct ktrace_trigger *trigger = &selection->triggers[i];

		if (trigger->is_slow &&
		    (selection->pairing.from || !strcmp(trigger->rules, KTRACE_TRIGGER_REQUEST)))
			return true;
	}
	return false;
}

static int add_trigger(struct ktrace_selector *selector, size_t i)
{
	const struct ktrace_trigger *trigger = &selector->selection.triggers[i];
	struct ktrace_history *history = &selector->history;

	/* How far back a slow span began shows only at its end. */
	if (trigger->is_slow)
		history->room = KTRACE_SPILL_BUDGET;
	history->length = ktrace_max(history->length,
				     selector->selection.before + 2 * trigger->threshold);
	selector->watches_deaths |= !trigger->rules;
	return trigger->rules ? ktrace_filter_set_rules(&selector->filters[i], trigger->rules) : 0;
}

/* A kernel's event has no duration, so a slow trigger needs it only as part of a request. */
static bool needs_kernel_type(void *context, const struct ktrace_read_type *type)
{
	struct ktrace_selector *selector = context;
	const struct ktrace_selection *selection = &selector->selection;
	const struct analysis_pairing *pairing = &selection->pairing;
	const struct ktrace_read_event any = { .type = type };
	size_t i;

	for (i = 0; i < selection->nr_triggers; i++) {
		if (selection->triggers[i].rules && !selection->triggers[i].is_slow &&
		    ktrace_filter_passes(&selector->filters[i], &any))
			return true;
	}
	if (!selector->analysis)
		return false;
	if (!pairing->from)
		return analysis_disks_time_by(type);
	return analysis_type_matches(type, pairing->from) ||
	       analysis_type_matches(type, pairing->to);
}

const struct ktrace_kernel_choice *ktrace_selector_kernel_choice(struct ktrace_selector *selector)
{
	selector->kernel_choice = (struct ktrace_kernel_choice){
		.wants = needs_kernel_type,
		.context = selector,
		.copy = &selector->kernel.sink,
	};
	return &selector->kernel_choice;
}

int ktrace_selector_new(struct ktrace_selector **result, const struct ktrace_selection *selection,
			struct ktrace_reader *reader, struct ktrace_encoder *encoder)
{
	struct ktrace_selector *selector = calloc(
		1, sizeof(*selector) + selection->nr_triggers * sizeof(selector->filters[0]));
	int error;
	size_t i;

	*result = NULL;
	if (!selector)
		return -ENOMEM;
	selector->selection = *selection;
	selector->selection.max_windows = selection->max_windows ?: UINT64_MAX;
	selector->encoder = encoder;
	selector->chosen.where = selection->where;
	selector->history.catalog = ktrace_encoder_catalog(encoder);
	selector->budget = selection->max_events ?: UINT64_MAX;
	selector->in_window = !selection->nr_triggers;
	selector->window_end = UINT64_MAX - 1;
	error = ktrace_kernel_history_init(&selector->kernel, reader);
	for (i = 0; !error && i < selection->nr_triggers; i++)
		error = add_trigger(selector, i);
	if (needs_requests(selection))
		selector->analysis = analysis_create(&(struct analysis_config){
			.keeps_values = selection->where,
			.only_times = true,
			.pairing = selection->pairing,
			.context = selector,
			.request = see_request,
		});
	if (error)
		ktrace_selector_free(selector);
	else
		*result = selector;
	return error;
}

void ktrace_selector_free(struct ktrace_selector *selector)
{
	size_t i;

	if (!selector)
		return;
	for (i = 0; i < selector->selection.nr_triggers; i++)
		ktrace_filter_clear(&selector->filters[i]);
	selector->chosen.where = NULL;
	ktrace_value_filter_clear(&selector->chosen);
	ktrace_map_clear(&selector->instances, NULL);
	analysis_free(selector->analysis);
	ktrace_history_clear(&selector->history);
	ktrace_kernel_history_clear(&selector->kernel);
	ktrace_buffer_clear(&selector->deaths);
	free(selector);
}

static bool is_armed(const struct ktrace_selector *selector)
{
	return selector->windows < selector->selection.max_windows;
}

static int mark_gap(struct ktrace_selector *selector, __u64 ts)
{
	struct ktrace_read_event event;

	if (ktrace_catalog_break(selector->history.catalog, &event, ts, KTRACE_READ_BREAK_WINDOW))
		return -ENOMEM;
	event.realtime = selector->realtime_ahead ? ts + selector->realtime_ahead : 0;
	return ktrace_encoder_append(selector->encoder, &event);
}

/* What another VM does to the scheduler and the disks may be what this one waited for. */
static bool is_of_other_vm(const struct ktrace_selector *selector,
			   const struct ktrace_read_event *event)
{
	const char *instance = event->producer ? event->producer->instance : NULL;

	if (!selector->instance)
		return false;
	if (event->type->source == KTRACE_READ_KERNEL && strcmp(event->type->category, "kvm") != 0)
		return false;
	if (!instance && event->type->source == KTRACE_READ_KERNEL)
		instance = ktrace_map_get(&selector->instances, event->pid);
	return instance && *instance && strcmp(instance, selector->instance) != 0;
}

static int pass_on(struct ktrace_selector *selector, const struct ktrace_read_event *event)
{
	if (!selector->budget || is_of_other_vm(selector, event))
		return 0;
	selector->budget -= event->type->kind != KTRACE_READ_LOST;
	return ktrace_encoder_append(selector->encoder, event);
}

/* Passes on the kernel's records from before @ts. */
static int pass_on_kernel(struct ktrace_selector *selector, __u64 ts)
{
	struct ktrace_read_event *event;
	int result = 0;

	while (!result && (result = ktrace_kernel_history_next(&selector->kernel, ts, &event)) > 0)
		result = pass_on(selector, event);
	return result;
}

static int fill_window(struct ktrace_selector *selector, __u64 ts)
{
	if (!selector->in_window)
		return 0;
	return pass_on_kernel(selector, ktrace_min(ts, selector->window_end + 1));
}

static int replay(struct ktrace_selector *selector, __u64 since)
{
	struct ktrace_history_cursor cursor = { .history = &selector->history,
						.since = since,
						.until = UINT64_MAX };
	int result = 0;

	while (!result && (result = ktrace_history_next(&cursor)) > 0) {
		result = pass_on_kernel(selector, cursor.event.ts);
		result = result ?: pass_on(selector, &cursor.event);
	}
	ktrace_history_end(&cursor);
	ktrace_history_clear(&selector->history);
	return result;
}

/*
 * Windows that overlap run together. Where events are left out between two, a break says so. A sole
 * window is kept to the VM of @pid. Several are not: a file is in time order, so a VM that fired
 * later could not get back what an earlier window had left out.
 */
static int open_window(struct ktrace_selector *selector, __u32 pid, __u64 from, __u64 to)
{
	__u64 since = from - ktrace_min(from, selector->selection.before);
	int error = fill_window(selector, since);
	bool leaves_gap = ktrace_history_leaves_gap(&selector->history, &since);

	error = error ?: ktrace_kernel_history_seek(&selector->kernel, &since, &leaves_gap);
	if (!error && selector->windows && leaves_gap)
		error = mark_gap(selector, since);
	selector->windows++;
	selector->in_window = true;
	selector->window_end = to + selector->selection.after;
	if (selector->selection.max_windows == 1)
		selector->instance = ktrace_map_get(&selector->instances, pid);
	return error ?: replay(selector, since);
}

static bool fires(struct ktrace_selector *selector, const struct ktrace_read_event *event)
{
	size_t i;

	if (event->type->kind == KTRACE_READ_LOST)
		return false;
	for (i = 0; i < selector->selection.nr_triggers; i++) {
		const struct ktrace_trigger *trigger = &selector->selection.triggers[i];
		bool qualifies = trigger->is_slow ? event->flags & KTRACE_READ_HAS_DURATION &&
							    event->duration > trigger->threshold :
						    event->type->kind != KTRACE_READ_END;

		if (trigger->rules && qualifies &&
		    ktrace_filter_passes(&selector->filters[i], event))
			return true;
	}
	return false;
}

/* The analysis tells of a request at the first event after its end, before that event is passed on. */
static void see_request(void *context, const struct analysis_request *request)
{
	struct ktrace_selector *selector = context;
	const struct ktrace_selection *selection = &selector->selection;
	const struct ktrace_read_producer *producer = request->nr_marks ? request->marks->producer :
									  NULL;
	const struct ktrace_read_event end = {
		.ts = request->began + request->duration,
		.type = request->nr_marks ? request->marks->type : request->name->type,
		.pid = producer ? producer->pid : ktrace_request_pid(request),
		.flags = KTRACE_READ_HAS_DURATION,
		.duration = request->duration,
	};
	size_t i;

	if (request->name->kind != ANALYSIS_PAIR && request->name->kind != ANALYSIS_FOUND)
		return;
	if (selection->where && !ktrace_request_matches(request, selection->where))
		return;
	for (i = 0; i < selection->nr_triggers && is_armed(selector) && !selector->error; i++) {
		const struct ktrace_trigger *trigger = &selection->triggers[i];

		if (!trigger->is_slow || request->duration <= trigger->threshold ||
		    (strcmp(trigger->rules, KTRACE_TRIGGER_REQUEST) != 0 &&
		     !ktrace_filter_rules_pass(&selector->filters[i], end.type)))
			continue;
		if (selection->fired)
			selection->fired(selection->context, &end, end.pid);
		selector->error = open_window(selector, end.pid, request->began, end.ts);
		return;
	}
}

int ktrace_selector_note_death(struct ktrace_selector *selector, __u32 pid, __u64 when)
{
	struct death death = { when, pid }, *deaths;
	size_t at = selector->deaths.length / sizeof(death);

	if (!selector->watches_deaths)
		return 0;
	if (ktrace_buffer_add(&selector->deaths, &death, sizeof(death)))
		return -ENOMEM;
	deaths = (struct death *)selector->deaths.data;
	for (; at && deaths[at - 1].when < when; at--)
		deaths[at] = deaths[at - 1];
	deaths[at] = death;
	return 0;
}

static int move_to(struct ktrace_selector *selector, __u64 watermark)
{
	const struct ktrace_selection *selection = &selector->selection;
	int error = selector->error;

	while (!error && selector->deaths.length) {
		const struct death *death =
			(struct death *)(selector->deaths.data + selector->deaths.length) - 1;

		if (death->when >= watermark)
			break;
		selector->deaths.length -= sizeof(*death);
		if (!is_armed(selector))
			continue;
		if (selection->fired)
			selection->fired(selection->context, NULL, death->pid);
		error = open_window(selector, death->pid, death->when, death->when);
	}
	error = error ?: fill_window(selector, watermark);
	if (watermark > selector->window_end)
		selector->in_window = false;
	return error;
}

int ktrace_selector_advance(struct ktrace_selector *selector, __u64 watermark)
{
	__u64 length = selector->history.length + KERNEL_SLACK_NS;
	int error;

	if (selector->analysis) {
		analysis_snapshot(selector->analysis, watermark);
		analysis_disks_expire(selector->analysis->disks, watermark);
	}
	error = move_to(selector, watermark);
	ktrace_kernel_history_trim(&selector->kernel, analysis_elapsed(length, watermark),
				   selector->history.room);
	return error;
}

static int note_instance(struct ktrace_selector *selector, const struct ktrace_read_event *event)
{
	const struct ktrace_read_producer *producer = event->producer;

	if (!producer || !*producer->instance || event->type->source == KTRACE_READ_GUEST ||
	    ktrace_map_get(&selector->instances, event->pid) == producer->instance)
		return 0;
	return ktrace_map_set(&selector->instances, event->pid, (void *)producer->instance);
}

int ktrace_selector_put(struct ktrace_selector *selector, const struct ktrace_read_event *event)
{
	const struct ktrace_selection *selection = &selector->selection;
	int is_chosen = selection->where ? ktrace_value_filter_judge(&selector->chosen, event) : 1;
	int error;

	if (is_chosen < 0 || note_instance(selector, event))
		return -ENOMEM;
	if (selector->analysis)
		analysis_feed(selector->analysis, event);
	error = move_to(selector, event->ts);
	if (event->realtime)
		selector->realtime_ahead = event->realtime - event->ts;
	if (!error && is_chosen && is_armed(selector) && fires(selector, event)) {
		if (selection->fired)
			selection->fired(selection->context, event, event->pid);
		error = open_window(selector, event->pid, event->ts - event->duration, event->ts);
	}
	if (error || ktrace_selector_is_done(selector) || ktrace_is_kernel_record(event))
		return error;
	if (!selector->in_window)
		return ktrace_history_add(&selector->history, event);
	return fill_window(selector, event->ts) ?: pass_on(selector, event);
}

bool ktrace_selector_is_done(const struct ktrace_selector *selector)
{
	return !selector->budget || (!selector->in_window && !is_armed(selector));
}

__u64 ktrace_selector_windows(const struct ktrace_selector *selector)
{
	return selector->windows;
}
