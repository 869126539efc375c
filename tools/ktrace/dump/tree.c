// SPDX-License-Identifier: MIT
/* --format tree: calls and spans as nested blocks, with their durations, and other events between. */
#include "cli/cli.h"
#include "calls.h"

#define THREAD_WIDTH 24
#define MAX_INDENT 100UL

/* The span whose line is not ended yet: if its end comes next, the two share the line. */
static struct {
	const struct analysis_span *span;
	size_t depth;
} pending;

/* @end is NULL for a line that has no duration. */
static void start_line(struct dump *dump, const struct ktrace_read_event *event,
		       const struct ktrace_read_event *end, size_t depth)
{
	struct ktrace_text *out = &dump->out;
	size_t start;

	if (end && end->flags & KTRACE_READ_HAS_DURATION)
		dump_add_duration(dump, end->duration);
	else
		ktrace_text_fill(out, ' ', DUMP_DURATION_WIDTH);
	dump_literal(dump, "  ");
	start = out->length;
	dump_add_text(dump, event->comm);
	dump_literal(dump, "/");
	ktrace_text_unsigned(out, event->tid);
	ktrace_text_fill(out, ' ', THREAD_WIDTH - ktrace_min(out->length - start, THREAD_WIDTH));
	dump_literal(dump, "| ");
	ktrace_text_fill(out, ' ', 2 * ktrace_min(depth, MAX_INDENT));
}

static void add_call(struct dump *dump, const struct ktrace_read_event *event)
{
	dump_add_name(dump, event->type);
	dump_literal(dump, "(");
	dump_add_values(dump, event);
	dump_literal(dump, ")");
}

static void open_block(struct dump *dump)
{
	if (!pending.span)
		return;
	start_line(dump, &pending.span->begin, NULL, pending.depth);
	add_call(dump, &pending.span->begin);
	dump_literal(dump, " {\n");
	pending.span = NULL;
}

static void print_end(struct dump *dump, const struct ktrace_read_event *event)
{
	if (pending.span && pending.span->begin.span == event->span) {
		start_line(dump, &pending.span->begin, event, pending.depth);
		add_call(dump, &pending.span->begin);
		dump_literal(dump, ";");
		pending.span = NULL;
		analysis_feed(dump->analysis, event);
	} else {
		open_block(dump);
		analysis_feed(dump->analysis, event);
		start_line(dump, event, event, dump->analysis->threads.recent->depth);
		dump_literal(dump, "} /* ");
		dump_add_name(dump, event->type);
		dump_literal(dump, " */");
	}
	if (event->type->nr_fields) {
		dump_literal(dump, " = ");
		dump_add_values(dump, event);
	}
	dump_literal(dump, "\n");
}

static void print(struct dump *dump, const struct ktrace_read_event *event)
{
	bool is_loss = event->type->kind == KTRACE_READ_LOST;

	if (event->type->kind == KTRACE_READ_END) {
		print_end(dump, event);
		return;
	}
	open_block(dump);
	analysis_feed(dump->analysis, event);
	if (pending.span)
		return;
	start_line(dump, event, NULL, is_loss ? 0 : dump->analysis->threads.recent->depth);
	dump_literal(dump, "/* ");
	add_call(dump, event);
	dump_literal(dump, " */\n");
}

/* A span that does not nest is indented like a child, but indents nothing after it. */
static void begin_span(void *context, struct analysis_span *span)
{
	(void)context;
	pending.span = span;
	pending.depth = span->thread->depth - span->is_stacked;
}

static const struct analysis_config config = {
	.keeps_values = true,
	.splits_producers = true,
	.span_begin = begin_span,
};

const struct dump_format dump_tree = {
	.name = "tree",
	.analysis = &config,
	.print = print,
	.finish = open_block,
	.idle = open_block,
};
