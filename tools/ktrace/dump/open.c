// SPDX-License-Identifier: MIT
/* --open: the calls and spans that have begun and not ended, by thread. */
#include "common/host.h"
#include "nest.h"
#include "read/source.h"
#include "reading.h"

#define MAX_INDENT 40UL

static struct {
	struct nest nest;
	struct cli_reading *reading;
	bool as_json;
	__u64 least;
	__u64 lost;
	struct ktrace_roster roster; /* of live homes */
} view;

static void note(struct dump *dump, const struct ktrace_read_event *event)
{
	(void)dump;
	if (event->type->kind == KTRACE_READ_BEGIN)
		nest_begin(&view.nest, event);
	else if (event->type->kind == KTRACE_READ_END)
		nest_end(&view.nest, event);
	else if (event->type->kind == KTRACE_READ_LOST)
		view.lost += event->count;
	if (event->producer && event->type->kind != KTRACE_READ_LOST)
		nest_thread(&view.nest, event);
}

/* NULL in a file, which does not say. */
static const struct ktrace_producer_info *find_info(const struct ktrace_read_producer *producer)
{
	size_t i;

	for (i = 0; producer && i < view.roster.count; i++) {
		if (view.roster.entries[i].info.id == producer->id)
			return &view.roster.entries[i].info;
	}
	return NULL;
}

static bool is_dead(const struct ktrace_producer_info *info)
{
	return info && info->flags & KTRACE_PRODUCER_DEAD;
}

/* The latest time at which a span of this producer is known to have been open. */
static __u64 last_moment(const struct dump *dump, const struct ktrace_producer_info *info)
{
	__u64 horizon = ktrace_max(ktrace_reader_horizon(dump->reader), dump->last_ts);

	if (!is_dead(info))
		return horizon;
	return ktrace_min(info->died.monotonic ?: dump->last_ts, horizon);
}

static void print_heading(struct dump *dump, const struct nest_thread *thread, bool has_died)
{
	const struct ktrace_read_event *event = &thread->outermost->begin;

	nest_add_text(dump, thread->comm);
	dump_literal(dump, " ");
	ktrace_text_unsigned(&dump->out, event->pid);
	dump_literal(dump, "/");
	ktrace_text_unsigned(&dump->out, event->tid);
	if (event->producer && *event->producer->instance) {
		dump_literal(dump, " in ");
		nest_add_text(dump, event->producer->instance);
	}
	ktrace_text_string(&dump->out, has_died ? " (dead)\n" : "\n");
}

static void print_span(struct dump *dump, const struct ktrace_read_event *begin, size_t depth)
{
	nest_add_duration(dump, begin->duration);
	ktrace_text_fill(&dump->out, ' ', 2 + 2 * ktrace_min(depth, MAX_INDENT));
	nest_add_name(dump, begin->type);
	dump_literal(dump, "(");
	nest_add_values(dump, begin);
	dump_literal(dump, ")");
	if (*begin->type->file) {
		dump_literal(dump, "  ");
		nest_add_text(dump, begin->type->file);
		dump_literal(dump, ":");
		ktrace_text_unsigned(&dump->out, begin->type->line);
	}
	dump_literal(dump, "\n");
}

static void print_thread(struct dump *dump, const struct nest_thread *thread)
{
	const struct ktrace_producer_info *info = find_info(thread->outermost->begin.producer);
	__u64 until = last_moment(dump, info);
	struct nest_span *span;
	size_t depth = 0;

	for (span = thread->outermost; span; span = span->inner, depth++) {
		span->begin.duration = until - ktrace_min(span->begin.ts, until);
		span->begin.flags |= KTRACE_READ_HAS_DURATION;
		if (span->begin.duration < view.least)
			break;
		if (view.as_json) {
			dump_json.print(dump, &span->begin);
		} else {
			if (!depth)
				print_heading(dump, thread, is_dead(info));
			print_span(dump, &span->begin, depth);
		}
		dump_flush(dump);
	}
}

static void finish(struct dump *dump)
{
	size_t i;

	if (view.reading->has_homes) {
		ktrace_homes_list(&view.reading->homes, &view.roster);
		ktrace_reader_extend(dump->reader, ktrace_host_time(CLOCK_MONOTONIC));
	}
	for (i = 0; i < view.nest.threads.count; i++) {
		const struct nest_thread *thread = view.nest.threads.items[i];

		if (thread->outermost)
			print_thread(dump, thread);
	}
	if (view.lost)
		cli_warn("%llu events were lost or overwritten, so this list may be wrong; "
			 "choose fewer, or raise KTRACE_BUFFER",
			 view.lost);
	ktrace_roster_free(&view.roster);
	nest_clear(&view.nest);
}

const struct dump_format *dump_open_spans(const struct dump_format *format,
					  struct cli_reading *reading)
{
	static const struct dump_format open_spans = { .print = note, .finish = finish };

	if (format != &dump_text && format != &dump_tree && format != &dump_json)
		cli_usage_error("--open prints text or json, not %s", format->name);
	view.as_json = format == &dump_json;
	view.reading = reading;
	view.least = reading->options.min_duration;
	reading->options.min_duration = 0;
	return &open_spans;
}
