// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/format.h"
#include "common/host.h"
#include "filter.h"
#include "sieve.h"
#include "sources.h"
#include "spans.h"
#include "timeline/timeline.h"
#include "trace/live.h"

#define KNOWN_FLAGS                                                         \
	(KTRACE_READ_FOLLOW | KTRACE_READ_NEW_ONLY | KTRACE_READ_NONBLOCK | \
	 KTRACE_READ_SINCE_RELATIVE | KTRACE_READ_UNTIL_RELATIVE)
/* A live end that is older than this would have come by now. */
#define LIVE_LATENESS_NS 1000000000
#define MAX_MESSAGE 2048
#define MAX_TEXT (128 << 10)

struct ktrace_reader {
	struct ktrace_read_options options; /* whose times are 0 while they are still relative */
	__u64 relative_since;
	__u64 relative_until;
	struct ktrace_catalog catalog;
	struct ktrace_map settings; /* from one catalog string to another */
	struct ktrace_filter filter;
	struct ktrace_timeline timeline;
	__u64 order; /* of the last event */
	bool ended;
	int stopped;
	char error[MAX_MESSAGE];
	__u64 horizon;
	struct ktrace_sieve sieve;
	struct ktrace_spans spans;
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

static int out_of_memory(struct ktrace_reader *reader)
{
	return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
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
	reader->filter.pids = pids;
	reader->filter.nr_pids = options->nr_pids;
	if (!options->rules)
		return 0;
	if (ktrace_filter_set_rules(&reader->filter, options->rules))
		return -EINVAL;
	options->rules = ktrace_catalog_string(&reader->catalog, options->rules, SIZE_MAX / 2);
	return options->rules ? 0 : -ENOMEM;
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
	ktrace_sieve_clear(&reader->sieve);
	ktrace_spans_clear(&reader->spans);
	ktrace_filter_clear(&reader->filter);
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

const char *ktrace_reader_setting(const struct ktrace_reader *reader, const char *key)
{
	size_t i;

	for (i = 0; i < reader->settings.room; i++) {
		const struct ktrace_map_slot *slot = &reader->settings.slots[i];

		if (slot->value && !strcmp((const char *)(uintptr_t)slot->key, key))
			return slot->value;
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
	if (!path)
		return ktrace_live_add(reader, NULL, NULL);
	input = calloc(1, sizeof(*input));
	if (!input)
		return out_of_memory(reader);
	error = ktrace_source_open(reader, input, path, &source);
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

static void settle_times(struct ktrace_reader *reader, __u64 first)
{
	if (reader->options.flags & KTRACE_READ_SINCE_RELATIVE)
		reader->options.since = first + reader->relative_since;
	if (reader->options.flags & KTRACE_READ_UNTIL_RELATIVE)
		reader->options.until = first + reader->relative_until;
}

/* Spans are paired before any filter, so that an end keeps its duration. Returns 1 to show it. */
__attribute__((always_inline)) static inline int admit(struct ktrace_reader *reader, __u32 feed,
						       struct ktrace_read_event *event)
{
	__u32 kind = event->type->kind;

	if (!reader->order)
		settle_times(reader, event->ts);
	keep_order(reader, event);
	if (reader->options.until && event->ts > reader->options.until) {
		reader->ended = !(event->flags & KTRACE_READ_OTHER_BOOT);
		return 0;
	}
	if (kind == KTRACE_READ_BEGIN || kind == KTRACE_READ_END) {
		__u32 scope = event->producer ? event->producer->index : ~feed;

		if (ktrace_spans_pair(&reader->spans, scope, event))
			return out_of_memory(reader);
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
	struct ktrace_sieve *sieve = &reader->sieve;

	sieve->least = reader->options.min_duration;
	while (!(*event = ktrace_sieve_take(sieve))) {
		int result = next_admitted(reader, event);

		if (result > 0) {
			if (ktrace_sieve_put(sieve, *event))
				return out_of_memory(reader);
			continue;
		}
		if (!result)
			sieve->now = UINT64_MAX;
		else if (result == -EAGAIN && reader->options.flags & KTRACE_READ_FOLLOW)
			sieve->now = ktrace_host_time(CLOCK_MONOTONIC) - LIVE_LATENESS_NS;
		*event = ktrace_sieve_take(sieve);
		return *event ? 1 : result;
	}
	return 1;
}

int ktrace_reader_next(struct ktrace_reader *reader, const struct ktrace_read_event **event)
{
	for (;;) {
		int result = reader->options.min_duration ? next_sifted(reader, event) :
							    next_admitted(reader, event);

		if (result != -EAGAIN || reader->options.flags & KTRACE_READ_NONBLOCK)
			return result;
		ktrace_reader_wait(reader);
	}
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
