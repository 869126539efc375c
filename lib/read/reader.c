// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/format/format.h"
#include "common/host.h"
#include "duration_filter.h"
#include "filter.h"
#include "read/live/live.h"
#include "sources.h"
#include "spans.h"
#include "timeline.h"
#include "value_filter.h"
#include "vm_filter.h"

#define DATE_FLAGS (KTRACE_READ_SINCE_REALTIME | KTRACE_READ_UNTIL_REALTIME)
#define KNOWN_FLAGS                                                             \
	(KTRACE_READ_FOLLOW | KTRACE_READ_NEW_ONLY | KTRACE_READ_NONBLOCK |     \
	 KTRACE_READ_SINCE_RELATIVE | KTRACE_READ_UNTIL_RELATIVE | DATE_FLAGS | \
	 KTRACE_READ_BACKGROUND)
/* A live end that is older than this would have come by now. */
#define LIVE_LATENESS_NS 1000000000
#define MAX_MESSAGE 2048
#define MAX_TEXT (128 << 10)
#define MAX_CALLS 96

struct ktrace_reader {
	struct ktrace_read_options options; /* whose times are 0 while they are relative or dates */
	__u64 relative_since;
	__u64 relative_until;
	__u64 since_date;
	__u64 until_date;
	__u64 realtime_ahead; /* as of the last event that had a date */
	struct ktrace_catalog catalog;
	struct ktrace_map settings; /* from one catalog string to another */
	struct ktrace_filter filter; /* only its rules are used */
	bool has_other_filters;
	bool takes_all; /* no option leaves an event out; set with the first */
	struct ktrace_vm_filter vms;
	struct ktrace_value_filter values;
	struct ktrace_timeline timeline;
	__u64 order; /* of the last event */
	bool ended;
	bool is_damaged;
	int stopped;
	char error[MAX_MESSAGE];
	__u64 horizon;
	struct ktrace_duration_filter durations;
	struct ktrace_spans spans;
	bool is_in_calls; /* it takes all, and the last event was a call or a return */
	struct ktrace_read_event calls[MAX_CALLS]; /* read and paired at once */
	const struct ktrace_read_event *next_call;
	const struct ktrace_read_event *calls_end;
	char text[MAX_TEXT + 1];
};

static void format_message(char message[MAX_MESSAGE], const char *format, va_list arguments)
{
	struct ktrace_text text = { .data = message, .room = MAX_MESSAGE - 1 };
	char raw[MAX_MESSAGE];

	vsnprintf(raw, sizeof(raw), format, arguments);
	ktrace_text_escaped(&text, raw, strlen(raw));
	message[text.length] = '\0';
}

int ktrace_reader_fail(struct ktrace_reader *reader, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	format_message(reader->error, format, arguments);
	va_end(arguments);
	return error;
}

void ktrace_reader_warn(struct ktrace_reader *reader, const char *format, ...)
{
	char message[MAX_MESSAGE];
	va_list arguments;

	if (!reader->options.warn)
		return;
	va_start(arguments, format);
	format_message(message, format, arguments);
	va_end(arguments);
	reader->options.warn(reader->options.context, message);
}

void ktrace_reader_warn_callback(void *reader, const char *message)
{
	ktrace_reader_warn(reader, "%s", message);
}

void ktrace_reader_set_damaged(struct ktrace_reader *reader)
{
	reader->is_damaged = true;
}

bool ktrace_reader_is_damaged(const struct ktrace_reader *reader)
{
	return reader->is_damaged;
}

static int out_of_memory(struct ktrace_reader *reader)
{
	return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
}

static int set_filters(struct ktrace_reader *reader)
{
	struct ktrace_read_options *options = &reader->options;
	char problem[KTRACE_WHERE_PROBLEM];

	reader->has_other_filters = options->nr_pids || options->instance || options->where ||
				    options->flags & DATE_FLAGS;
	reader->vms.reader = reader;
	reader->vms.instances.catalog = &reader->catalog;
	reader->vms.processes.pids = options->pids;
	reader->vms.processes.nr_pids = options->nr_pids;
	if (options->instance) {
		options->instance = ktrace_catalog_string(&reader->catalog, options->instance,
							  KTRACE_MAX_NAME + 16);
		reader->vms.instance = options->instance;
		if (!options->instance)
			return -ENOMEM;
	}
	if (options->rules) {
		if (ktrace_filter_set_rules(&reader->filter, options->rules))
			return -EINVAL;
		options->rules = ktrace_catalog_string(&reader->catalog, options->rules,
						       SIZE_MAX / 2);
		if (!options->rules)
			return -ENOMEM;
	}
	return options->where ? ktrace_where_parse(&reader->values.where, options->where, problem) :
				0;
}

static int copy_options(struct ktrace_reader *reader, const struct ktrace_read_options *given)
{
	struct ktrace_read_options *options = &reader->options;
	__u32 *pids;
	size_t i;

	for (i = sizeof(*options); i < given->size; i++) {
		if (((const char *)given)[i])
			return -E2BIG;
	}
	if (given->size < sizeof(given->size))
		return -EINVAL;
	memcpy(options, given, ktrace_min(given->size, sizeof(*options)));
	pids = calloc(options->nr_pids + 1ULL, sizeof(*pids));
	for (i = 0; pids && i < options->nr_pids; i++)
		pids[i] = options->pids[i];
	options->pids = pids;
	if (!pids)
		return -ENOMEM;
	if (options->flags & ~KNOWN_FLAGS)
		return -EINVAL;
	if (options->flags & KTRACE_READ_SINCE_RELATIVE) {
		reader->relative_since = ktrace_min(options->since, INT64_MAX);
		options->since = 0;
	}
	if (options->flags & KTRACE_READ_UNTIL_RELATIVE) {
		reader->relative_until = ktrace_min(options->until, INT64_MAX);
		options->until = 0;
	}
	if (options->flags & KTRACE_READ_SINCE_REALTIME) {
		reader->since_date = options->since;
		options->since = 0;
	}
	if (options->flags & KTRACE_READ_UNTIL_REALTIME) {
		reader->until_date = options->until;
		options->until = 0;
	}
	return set_filters(reader);
}

int ktrace_reader_new(struct ktrace_reader **reader, const struct ktrace_read_options *options)
{
	struct ktrace_reader *made = calloc(1, sizeof(*made));
	int error;

	*reader = NULL;
	if (!made)
		return -ENOMEM;
	made->timeline.reader = made;
	error = options ? copy_options(made, options) : 0;
	if (error)
		ktrace_reader_free(made);
	else
		*reader = made;
	return error;
}

void ktrace_reader_free(struct ktrace_reader *reader)
{
	if (!reader)
		return;
	ktrace_timeline_clear(&reader->timeline);
	free((void *)reader->options.pids);
	ktrace_duration_filter_clear(&reader->durations);
	ktrace_spans_clear(&reader->spans);
	ktrace_filter_clear(&reader->filter);
	ktrace_vm_filter_clear(&reader->vms);
	ktrace_value_filter_clear(&reader->values);
	ktrace_map_clear(&reader->settings, NULL);
	ktrace_catalog_clear(&reader->catalog);
	free(reader);
}

int ktrace_reader_set(struct ktrace_reader *reader, const char *key, const char *value)
{
	const char *name = ktrace_catalog_string(&reader->catalog, key, KTRACE_MAX_NAME);

	if (name && !value) {
		ktrace_map_remove(&reader->settings, (uintptr_t)name);
		return 0;
	}
	value = ktrace_catalog_string(&reader->catalog, value, SIZE_MAX / 2);
	if (!name || !value || ktrace_map_set(&reader->settings, (uintptr_t)name, (void *)value))
		return out_of_memory(reader);
	return 0;
}

bool ktrace_reader_next_setting(const struct ktrace_reader *reader, const char *prefix, size_t *at,
				const char **key, const char **value)
{
	while (*at < reader->settings.room) {
		const struct ktrace_map_slot *slot = &reader->settings.slots[(*at)++];

		*key = (const char *)(uintptr_t)slot->key;
		*value = slot->value;
		if (*value && !strncmp(*key, prefix, strlen(prefix)))
			return true;
	}
	return false;
}

const char *ktrace_reader_setting(const struct ktrace_reader *reader, const char *key)
{
	const char *found, *value;
	size_t at = 0;

	while (ktrace_reader_next_setting(reader, key, &at, &found, &value)) {
		if (!strcmp(found, key))
			return value;
	}
	return NULL;
}

int ktrace_reader_add_source(struct ktrace_reader *reader, struct ktrace_source *source)
{
	return ktrace_timeline_add(&reader->timeline, source, NULL);
}

int ktrace_reader_add(struct ktrace_reader *reader, const char *path)
{
	struct ktrace_source *source;
	struct ktrace_input *input;
	int error;

	if (reader->timeline.related)
		return ktrace_reader_fail(reader, -EBUSY, "reading has already begun");
	if (!path || ktrace_path_is_device(path))
		return ktrace_live_add(reader, NULL, NULL);
	input = calloc(1, sizeof(*input));
	if (!input)
		return out_of_memory(reader);
	error = ktrace_input_open(reader, input, path) ?:
							 ktrace_source_open(reader, input, &source);
	if (!error)
		return ktrace_timeline_add(&reader->timeline, source, input);
	if (input->fd >= 0)
		close(input->fd);
	free(input);
	return error;
}

static void keep_order(struct ktrace_reader *reader, struct ktrace_read_event *event)
{
	__u64 order = ktrace_event_order(event), ts = reader->order & ~KTRACE_ORDER_THIS_BOOT;

	if (order >= reader->order) {
		reader->order = order;
		return;
	}
	if (event->realtime)
		event->realtime += ts - event->ts;
	event->ts = ts;
	event->flags |= KTRACE_READ_RESTAMPED;
}

static void start_reading(struct ktrace_reader *reader, __u64 first)
{
	struct ktrace_read_options *options = &reader->options;

	if (options->flags & KTRACE_READ_SINCE_RELATIVE)
		options->since = first + reader->relative_since;
	if (options->flags & KTRACE_READ_UNTIL_RELATIVE)
		options->until = first + reader->relative_until;
	reader->takes_all = !options->since && !options->until && !options->rules &&
			    !options->min_duration && !reader->has_other_filters;
}

/* Returns 1 if the event is within the dates. The first one past them sets the end. */
static int judge_date(struct ktrace_reader *reader, const struct ktrace_read_event *event)
{
	__u64 date;

	if (event->realtime)
		reader->realtime_ahead = event->realtime - event->ts;
	else if (!reader->realtime_ahead && event->type->kind != KTRACE_READ_LOST)
		return ktrace_reader_fail(
			reader, -EDOM,
			"the trace has no wall-clock times, so a date cannot choose from it: give seconds, or --realtime-offset NS");
	date = event->ts + reader->realtime_ahead;
	if (!reader->until_date || date <= reader->until_date)
		return date >= reader->since_date;
	if (!(event->flags & KTRACE_READ_OTHER_BOOT))
		reader->options.until = event->ts -
					ktrace_min(date - reader->until_date, event->ts);
	return 0;
}

static bool make_background(struct ktrace_read_event *event, bool is_of_vm)
{
	__u32 kind = event->type->kind;

	if (!is_of_vm) {
		event->flags |= KTRACE_READ_OTHER_VM;
		return kind == KTRACE_READ_INSTANT || kind == KTRACE_READ_LOST;
	}
	event->flags |= KTRACE_READ_OTHER_VALUES;
	return kind == KTRACE_READ_INSTANT || kind >= KTRACE_READ_FLOW_BEGIN;
}

/* Each of these filters learns from the events that the others drop, so all see every event. */
__attribute__((noinline)) static int judge_by_others(struct ktrace_reader *reader,
						     struct ktrace_read_event *event)
{
	const struct ktrace_read_options *options = &reader->options;
	int by_date = options->flags & DATE_FLAGS ? judge_date(reader, event) : 1;
	int by_vm = 1, by_value = 1;

	/* A source may fill in only part of the same struct for its next event. */
	event->flags &= ~(KTRACE_READ_OTHER_VM | KTRACE_READ_OTHER_VALUES);
	if (options->nr_pids || options->instance)
		by_vm = ktrace_vm_filter_judge(&reader->vms, event);
	if (reader->values.where)
		by_value = ktrace_value_filter_judge(&reader->values, event);
	if (by_value < 0)
		return out_of_memory(reader);
	if (by_date < 0 || by_vm < 0)
		return by_date < 0 ? by_date : by_vm;
	if (!by_date || (by_vm && by_value))
		return by_date;
	return options->flags & KTRACE_READ_BACKGROUND && make_background(event, by_vm);
}

bool ktrace_reader_chooses(struct ktrace_reader *reader, const struct ktrace_read_event *made_up)
{
	if (!ktrace_vm_filter_has_thread(&reader->vms, made_up->pid))
		return false;
	if (!reader->values.where)
		return true;
	ktrace_where_learn_names(reader->values.where, made_up->type);
	return ktrace_where_matches(reader->values.where, made_up);
}

static bool reads_only_files(const struct ktrace_reader *reader)
{
	const struct ktrace_feed *feed;

	for_each_feed(feed, &reader->timeline) {
		if (!feed->input)
			return false;
	}
	return true;
}

/* At the end of the inputs: a filter that has matched nothing is probably misspelt. */
__attribute__((noinline)) static void sum_up(struct ktrace_reader *reader)
{
	const struct ktrace_rule *rule;
	const char *name = NULL;

	reader->ended = true;
	ktrace_vm_filter_sum_up(&reader->vms);
	if (reader->options.since || !reader->order || !reads_only_files(reader))
		return;
	if (reader->values.where)
		name = ktrace_where_unknown_name(reader->values.where, &reader->catalog);
	if (name)
		ktrace_reader_warn(reader, "no event in the trace has a field called '%s'", name);
	ktrace_rules_for_each(rule, &reader->filter.rules) {
		if (!ktrace_filter_rule_is_used(rule, &reader->catalog))
			ktrace_reader_warn(reader, "the rule '%s' matches no event in the trace",
					   ktrace_rule_pattern(rule));
	}
}

static __u32 scope_of(const struct ktrace_read_event *event, __u32 feed)
{
	return event->producer ? event->producer->index : ~feed;
}

/* Spans are paired before any filter, so that an end keeps its duration. Returns 1 to show it. */
__attribute__((always_inline)) static inline int admit(struct ktrace_reader *reader, __u32 feed,
						       struct ktrace_read_event *event)
{
	__u32 kind = event->type->kind;

	if (!reader->order)
		start_reading(reader, event->ts);
	keep_order(reader, event);
	if (reader->options.until && event->ts > reader->options.until) {
		reader->ended = !(event->flags & KTRACE_READ_OTHER_BOOT);
		return 0;
	}
	if (kind == KTRACE_READ_BEGIN || kind == KTRACE_READ_END) {
		if (ktrace_spans_pair(&reader->spans, scope_of(event, feed), event))
			return out_of_memory(reader);
		reader->is_in_calls = event->type->flags & KTRACE_READ_TYPE_NESTED &&
				      reader->takes_all;
	} else if (kind == KTRACE_READ_LOST) {
		ktrace_spans_lose(&reader->spans, scope_of(event, feed), event);
	}
	if (reader->has_other_filters) {
		int result = judge_by_others(reader, event);

		if (result <= 0)
			return result;
	}
	return event->ts >= reader->options.since && ktrace_filter_passes(&reader->filter, event);
}

__attribute__((always_inline)) static inline int next_admitted(
	struct ktrace_reader *reader, const struct ktrace_read_event **event)
{
	while (!reader->ended) {
		struct ktrace_read_event *next;
		__u32 feed;
		int result = ktrace_timeline_next(&reader->timeline, &next, &feed);

		if (!result)
			sum_up(reader);
		if (result <= 0)
			return result;
		result = admit(reader, feed, next);
		if (result) {
			*event = next;
			return result;
		}
	}
	return 0;
}

__attribute__((noinline)) static int next_sifted(struct ktrace_reader *reader,
						 const struct ktrace_read_event **event)
{
	struct ktrace_duration_filter *durations = &reader->durations;

	durations->least = reader->options.min_duration;
	while (!(*event = ktrace_duration_filter_take(durations))) {
		int result = next_admitted(reader, event);

		if (result > 0) {
			if (ktrace_duration_filter_put(durations, *event))
				return out_of_memory(reader);
			continue;
		}
		if (!result)
			durations->now = UINT64_MAX;
		else if (result == -EAGAIN && reader->options.flags & KTRACE_READ_FOLLOW)
			durations->now = ktrace_host_time(CLOCK_MONOTONIC) - LIVE_LATENESS_NS;
		*event = ktrace_duration_filter_take(durations);
		return *event ? 1 : result;
	}
	return 1;
}

__attribute__((noinline)) static int next_alone(struct ktrace_reader *reader,
						const struct ktrace_read_event **event)
{
	for (;;) {
		int result = reader->options.min_duration ? next_sifted(reader, event) :
							    next_admitted(reader, event);

		if (result != -EAGAIN || reader->options.flags & KTRACE_READ_NONBLOCK)
			return result;
		ktrace_reader_wait(reader);
	}
}

/* A trace of functions is mostly long runs of one thread's calls. */
__attribute__((noinline)) static int next_calls(struct ktrace_reader *reader,
						const struct ktrace_read_event **event)
{
	struct ktrace_source *sole = reader->timeline.sole;
	struct ktrace_read_event *calls = reader->calls;
	__u32 count = 0;

	if (sole && sole->next_calls)
		count = sole->next_calls(sole, reader->order & ~KTRACE_ORDER_THIS_BOOT, calls,
					 MAX_CALLS);
	reader->is_in_calls = count == MAX_CALLS;
	if (!count)
		return next_alone(reader, event);
	if (ktrace_spans_pair_calls(&reader->spans, scope_of(calls, 0), calls, count))
		return out_of_memory(reader);
	reader->order = ktrace_event_order(&calls[count - 1]);
	reader->next_call = calls + 1;
	reader->calls_end = calls + count;
	*event = calls;
	return 1;
}

int ktrace_reader_next(struct ktrace_reader *reader, const struct ktrace_read_event **event)
{
	if (reader->next_call != reader->calls_end) {
		*event = reader->next_call++;
		return 1;
	}
	return reader->is_in_calls ? next_calls(reader, event) : next_alone(reader, event);
}

void ktrace_reader_extend(struct ktrace_reader *reader, __u64 ts)
{
	reader->horizon = ktrace_max(reader->horizon, ts);
}

__u64 ktrace_reader_horizon(const struct ktrace_reader *reader)
{
	return reader->options.until ? ktrace_min(reader->horizon, reader->options.until) :
				       reader->horizon;
}

void ktrace_reader_wait(struct ktrace_reader *reader)
{
	if (reader->timeline.starved)
		reader->timeline.starved->wait(reader->timeline.starved);
	reader->timeline.starved = NULL;
}

void ktrace_reader_stop(struct ktrace_reader *reader)
{
	__atomic_store_n(&reader->stopped, 1, __ATOMIC_RELAXED);
}

bool ktrace_reader_is_stopped(const struct ktrace_reader *reader)
{
	return __atomic_load_n(&reader->stopped, __ATOMIC_RELAXED);
}

const char *ktrace_reader_text(struct ktrace_reader *reader, const struct ktrace_read_event *event,
			       size_t *length)
{
	const size_t mark = strlen(KTRACE_TRUNCATION_MARK);
	struct ktrace_text text = { .data = reader->text, .room = MAX_TEXT - mark };
	struct ktrace_datum data[KTRACE_MAX_FIELDS];

	if (event->text) {
		ktrace_text_add(&text, event->text, event->text_length);
	} else if (event->type->format[0] || event->type->kind == KTRACE_READ_PRINT) {
		ktrace_event_data(event, data);
		ktrace_format_message(&text, ktrace_type_desc(event->type), data);
	} else {
		return NULL;
	}
	text.room += mark;
	if (text.cut)
		ktrace_text_string(&text, KTRACE_TRUNCATION_MARK);
	reader->text[text.length] = '\0';
	if (length)
		*length = text.length;
	return reader->text;
}

double ktrace_reader_progress(const struct ktrace_reader *reader)
{
	double sum = 0;
	size_t i;

	for (i = 0; i < reader->timeline.nr_feeds; i++) {
		const struct ktrace_source *source = reader->timeline.feeds[i].source;

		if (!source->total)
			return -1;
		sum += (double)ktrace_min(source->done, source->total) / (double)source->total;
	}
	return reader->timeline.nr_feeds ? sum / (double)reader->timeline.nr_feeds : -1;
}

const char *ktrace_reader_error(const struct ktrace_reader *reader)
{
	return reader->error;
}

struct ktrace_catalog *ktrace_reader_catalog(struct ktrace_reader *reader)
{
	return &reader->catalog;
}

struct ktrace_timeline *ktrace_reader_timeline(struct ktrace_reader *reader)
{
	return &reader->timeline;
}

const struct ktrace_read_options *ktrace_reader_options(const struct ktrace_reader *reader)
{
	return &reader->options;
}
