// SPDX-License-Identifier: MIT
#include "nest.h"
#include "cli.h"
#include "common/format.h"
#include "common/function_rules.h"
#include "read/event_copy.h"

/* Past this, a thread's oldest span is forgotten for each new one. */
#define MAX_SPANS (1U << 20)
/* Spans that never end pile up inside others, and must not make each end slow. */
#define MAX_INNER 1024

static void must(int error)
{
	if (error)
		cli_need(NULL);
}

struct nest_thread *nest_thread(struct nest *nest, const struct ktrace_read_event *event)
{
	__u64 producer = event->producer ? event->producer->index + 1ULL : 0;
	struct nest_thread *thread = ktrace_map_get(&nest->by_key, producer << 32 | event->tid);
	const struct nest_thread *previous;

	if (!thread) {
		thread = cli_need(calloc(1, sizeof(*thread)));
		previous = ktrace_map_get(&nest->processes, producer << 32 | event->pid);
		thread->number = previous ? previous->number + 1 : 1;
		must(ktrace_array_add(&nest->threads, thread));
		must(ktrace_map_set(&nest->by_key, producer << 32 | event->tid, thread));
		must(ktrace_map_set(&nest->processes, producer << 32 | event->pid, thread));
	}
	thread->comm = event->comm;
	return thread;
}

static void forget(struct nest *nest, struct nest_thread *thread, struct nest_span *span)
{
	if (span == thread->outermost)
		thread->outermost = span->inner;
	else
		span->outer->inner = span->inner;
	if (span->inner)
		span->inner->outer = span->outer; /* NOLINT(clang-analyzer-unix.Malloc) */
	else
		thread->innermost = span->outer;
	thread->depth--;
	ktrace_map_remove(&nest->spans, span->begin.span);
	free(span);
}

void nest_begin(struct nest *nest, const struct ktrace_read_event *event)
{
	struct nest_thread *thread = nest_thread(nest, event);
	struct nest_span *span;

	if (event->flags & KTRACE_READ_ENDED)
		return;
	span = cli_need(ktrace_event_copy(event, sizeof(*span)));
	span->thread = thread;
	span->outer = thread->innermost;
	*(span->outer ? &span->outer->inner : &thread->outermost) = span;
	thread->innermost = span;
	thread->depth++;
	must(ktrace_map_set(&nest->spans, event->span, span));
	if (nest->spans.count > MAX_SPANS && thread->outermost != span)
		forget(nest, thread, thread->outermost);
}

static bool is_call(const struct nest_span *span)
{
	return span->begin.type->flags & KTRACE_READ_TYPE_NESTED;
}

/* A return also ends the calls inside it, whose own returns were lost. */
long nest_end(struct nest *nest, const struct ktrace_read_event *event)
{
	struct nest_span *span = ktrace_map_get(&nest->spans, event->span), *inner, *next;
	long depth, steps = 0;

	if (!span)
		return -1;
	depth = (long)span->thread->depth - 1;
	for (inner = span->inner; inner && steps++ < MAX_INNER; inner = next, depth--) {
		next = inner->inner;
		if (is_call(span) && is_call(inner))
			forget(nest, span->thread, inner);
	}
	forget(nest, span->thread, span);
	return depth;
}

void nest_clear(struct nest *nest)
{
	ktrace_map_clear(&nest->spans, free);
	ktrace_map_clear(&nest->by_key, NULL);
	ktrace_map_clear(&nest->processes, NULL);
	ktrace_array_clear(&nest->threads, free);
}

void nest_add_text(struct dump *dump, const char *text)
{
	ktrace_text_escaped(&dump->out, text, strlen(text));
}

void nest_add_name(struct dump *dump, const struct ktrace_read_type *type)
{
	if (strcmp(type->category, KTRACE_FUNCTION_CATEGORY) != 0) {
		nest_add_text(dump, type->category);
		dump_literal(dump, ":");
	}
	nest_add_text(dump, type->name);
}

void nest_add_values(struct dump *dump, const struct ktrace_read_event *event)
{
	size_t length, i;
	const char *text = ktrace_reader_text(dump->reader, event, &length);

	if (event->type->kind == KTRACE_READ_LOST)
		ktrace_text_unsigned(&dump->out, event->count);
	if (text)
		ktrace_text_escaped(&dump->out, text,
				    length - (length && text[length - 1] == '\n'));
	for (i = 0; !text && i < event->type->nr_fields; i++) {
		const struct ktrace_read_field *field = &event->type->fields[i];
		struct ktrace_datum datum = ktrace_value_datum(field->type, &event->values[i]);

		ktrace_text_string(&dump->out, i ? ", " : "");
		nest_add_text(dump, field->name);
		dump_literal(dump, "=");
		ktrace_format_value(&dump->out, field->type, &datum);
	}
}

void nest_add_duration(struct dump *dump, __u64 ns)
{
	char digits[32];
	struct ktrace_text text = { .data = digits, .room = sizeof(digits) };

	dump_duration(&text, ns);
	ktrace_text_fill(&dump->out, ' ',
			 NEST_DURATION_WIDTH - ktrace_min(text.length, NEST_DURATION_WIDTH));
	ktrace_text_add(&dump->out, digits, text.length);
}
