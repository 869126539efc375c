// SPDX-License-Identifier: MIT
/* --format tree: calls and spans as nested blocks, with their durations, and other events between. */
#include "nest.h"
#include "cli.h"

#define THREAD_WIDTH 24
#define MAX_INDENT 100UL

static struct nest nest;

/* The span whose line is not ended yet: if its end comes next, the two share the line. */
static struct {
	const struct nest_span *span;
	size_t depth;
} pending;

/* @end is NULL for a line that has no duration. */
static void start_line(struct dump *dump, const struct ktrace_read_event *event,
		       const struct ktrace_read_event *end, size_t depth)
{
	struct ktrace_text *out = &dump->out;
	size_t start;

	if (end && end->flags & KTRACE_READ_HAS_DURATION)
		nest_add_duration(dump, end->duration);
	else
		ktrace_text_fill(out, ' ', NEST_DURATION_WIDTH);
	dump_literal(dump, "  ");
	start = out->length;
	nest_add_text(dump, event->comm);
	dump_literal(dump, "/");
	ktrace_text_unsigned(out, event->tid);
	ktrace_text_fill(out, ' ', THREAD_WIDTH - ktrace_min(out->length - start, THREAD_WIDTH));
	dump_literal(dump, "| ");
	ktrace_text_fill(out, ' ', 2 * ktrace_min(depth, MAX_INDENT));
}

static void add_call(struct dump *dump, const struct ktrace_read_event *event)
{
	nest_add_name(dump, event->type);
	dump_literal(dump, "(");
	nest_add_values(dump, event);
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
	long depth;

	if (pending.span && pending.span->begin.span == event->span) {
		start_line(dump, &pending.span->begin, event, pending.depth);
		add_call(dump, &pending.span->begin);
		dump_literal(dump, ";");
		pending.span = NULL;
		nest_end(&nest, event);
	} else {
		open_block(dump);
		depth = nest_end(&nest, event);
		start_line(dump, event, event,
			   depth < 0 ? nest_thread(&nest, event)->depth : (size_t)depth);
		dump_literal(dump, "} /* ");
		nest_add_name(dump, event->type);
		dump_literal(dump, " */");
	}
	if (event->type->nr_fields) {
		dump_literal(dump, " = ");
		nest_add_values(dump, event);
	}
	dump_literal(dump, "\n");
}

static void print(struct dump *dump, const struct ktrace_read_event *event)
{
	struct nest_thread *thread;

	if (event->type->kind == KTRACE_READ_END) {
		print_end(dump, event);
		return;
	}
	open_block(dump);
	thread = nest_thread(&nest, event);
	if (event->type->kind == KTRACE_READ_BEGIN && !(event->flags & KTRACE_READ_ENDED)) {
		nest_begin(&nest, event);
		pending.span = thread->innermost;
		pending.depth = thread->depth - 1;
		return;
	}
	start_line(dump, event, NULL, thread->depth);
	dump_literal(dump, "/* ");
	add_call(dump, event);
	dump_literal(dump, " */\n");
}

static void finish(struct dump *dump)
{
	open_block(dump);
	nest_clear(&nest);
}

const struct dump_format dump_tree = {
	.name = "tree",
	.print = print,
	.finish = finish,
	.idle = open_block,
};
