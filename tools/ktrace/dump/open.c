// SPDX-License-Identifier: MIT
/* --open: the calls and spans that have begun and not ended, by thread. */
#include "cli/reading.h"
#include "common/host.h"
#include "calls.h"
#include "read/source.h"

#define MAX_INDENT 40UL

static struct {
	struct cli_reading *reading;
	bool as_json;
	__u64 least;
	struct ktrace_listing listing; /* of live stores */
} view;

static void note(struct dump *dump, const struct ktrace_read_event *event)
{
	analysis_feed(dump->analysis, event);
}

/* NULL in a file, which does not say. */
static const struct ktrace_producer_info *find_info(const struct ktrace_read_producer *producer)
{
	size_t i;

	for (i = 0; producer && i < view.listing.count; i++) {
		if (view.listing.entries[i].info.id == producer->id)
			return &view.listing.entries[i].info;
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

static void print_heading(struct dump *dump, const struct analysis_span *span, bool has_died)
{
	const struct ktrace_read_event *event = &span->begin;

	dump_add_text(dump, span->thread->comm);
	dump_literal(dump, " ");
	ktrace_text_unsigned(&dump->out, event->pid);
	dump_literal(dump, "/");
	ktrace_text_unsigned(&dump->out, event->tid);
	if (event->producer && *event->producer->instance) {
		dump_literal(dump, " in ");
		dump_add_text(dump, event->producer->instance);
	}
	ktrace_text_string(&dump->out, has_died ? " (dead)\n" : "\n");
}

static void print_span(struct dump *dump, const struct ktrace_read_event *begin, size_t depth)
{
	dump_add_duration(dump, begin->duration);
	ktrace_text_fill(&dump->out, ' ', 2 + 2 * ktrace_min(depth, MAX_INDENT));
	dump_add_name(dump, begin->type);
	dump_literal(dump, "(");
	dump_add_values(dump, begin);
	dump_literal(dump, ")");
	if (*begin->type->file) {
		dump_literal(dump, "  ");
		dump_add_text(dump, begin->type->file);
		dump_literal(dump, ":");
		ktrace_text_unsigned(&dump->out, begin->type->line);
	}
	dump_literal(dump, "\n");
}

static int compare_spans(const void *left, const void *right)
{
	const struct analysis_span *a = *(void *const *)left, *b = *(void *const *)right;

	return analysis_descending(b->thread->serial, a->thread->serial) ?:
		       analysis_descending(b->ordinal, a->ordinal);
}

static void print_spans(struct dump *dump, const struct ktrace_array *spans)
{
	const struct ktrace_producer_info *info = NULL;
	const struct analysis_thread *thread = NULL;
	size_t depth = 0, i;

	for (i = 0; i < spans->count; i++) {
		struct analysis_span *span = spans->items[i];
		bool is_first = span->thread != thread;

		if (is_first) {
			thread = span->thread;
			info = find_info(span->begin.producer);
			depth = 0;
		}
		span->begin.duration = analysis_elapsed(span->begin.ts, last_moment(dump, info));
		span->begin.flags |= KTRACE_READ_HAS_DURATION;
		if (span->begin.duration < view.least)
			continue;
		if (view.as_json) {
			dump_json.print(dump, &span->begin);
		} else {
			if (is_first)
				print_heading(dump, span, is_dead(info));
			print_span(dump, &span->begin, depth);
		}
		depth += span->is_stacked &&
			 (analysis_is_call(span->begin.type) || !span->name->overlaps);
		dump_flush_if_full(dump);
	}
}

static void finish(struct dump *dump)
{
	struct ktrace_array spans = { 0 };

	if (view.reading->has_stores) {
		ktrace_stores_list(&view.reading->stores, &view.listing);
		ktrace_reader_extend(dump->reader, ktrace_host_time(CLOCK_MONOTONIC));
	}
	analysis_spans_list(&dump->analysis->spans, &spans);
	analysis_array_sort(&spans, compare_spans);
	print_spans(dump, &spans);
	dump_flush(dump);
	if (dump->analysis->spans.forgotten)
		cli_warn("too many spans were open at once, so this list may lack %llu older ones",
			 dump->analysis->spans.forgotten);
	if (dump->analysis->lost)
		cli_warn("%llu events were lost or overwritten, so this list may be wrong; "
			 "choose fewer, or raise KTRACE_BUFFER",
			 dump->analysis->lost);
	ktrace_listing_free(&view.listing);
	ktrace_array_clear(&spans, NULL);
}

const struct dump_format *dump_open_spans(const struct dump_format *format,
					  struct cli_reading *reading)
{
	static const struct analysis_config config = { .keeps_values = true,
						       .splits_producers = true };
	static const struct dump_format open_spans = { .analysis = &config,
						       .print = note,
						       .finish = finish };

	if (format != &dump_text && format != &dump_tree && format != &dump_json)
		cli_usage_error("--open prints text or json, not %s", format->name);
	view.as_json = format == &dump_json;
	view.reading = reading;
	view.least = reading->options.min_duration;
	reading->options.min_duration = 0;
	return &open_spans;
}
