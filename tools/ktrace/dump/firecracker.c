// SPDX-License-Identifier: MIT
/*
 * --format firecracker: the log lines of Firecracker's instrumented builds.
 *
 *	2025-01-31T14:15:38.851316122 [anonymous-instance:main] ThreadId(1)::main::run>>parse
 */
#include <time.h>

#include "nest.h"

#define NS_PER_S 1000000000ULL

/* A longer chain of callers is cut in front. */
#define MAX_CALLERS 256

static struct nest nest;

static void add_prefix(struct dump *dump, const struct ktrace_read_event *event)
{
	const char *instance = event->producer ? event->producer->instance : "";
	__u64 ns = event->realtime ?: event->ts;
	static time_t known = -1;
	static char date[32];
	struct tm parts;

	if (known != (time_t)(ns / NS_PER_S)) {
		known = (time_t)(ns / NS_PER_S);
		strftime(date, sizeof(date), "%FT%T.", localtime_r(&known, &parts));
	}
	ktrace_text_string(&dump->out, date);
	ktrace_text_padded(&dump->out, ns % NS_PER_S, 9, '0');
	dump_literal(dump, " [");
	nest_add_text(dump, *instance ? instance : "anonymous-instance");
	dump_literal(dump, ":");
	nest_add_text(dump, *event->comm ? event->comm : "-");
	dump_literal(dump, "] ");
}

static void add_step(struct dump *dump, const struct ktrace_read_event *event, const char *arrow)
{
	const struct nest_thread *thread = nest_thread(&nest, event);
	const struct nest_span *caller = thread->innermost;
	size_t count;

	dump_literal(dump, "ThreadId(");
	ktrace_text_unsigned(&dump->out, thread->number);
	dump_literal(dump, ")");
	for (count = 1; caller && caller->outer && count < MAX_CALLERS; count++)
		caller = caller->outer;
	if (caller && caller->outer)
		dump_literal(dump, "::...");
	for (; caller; caller = caller->inner) {
		dump_literal(dump, "::");
		nest_add_text(dump, caller->begin.type->name);
	}
	ktrace_text_string(&dump->out, arrow);
	nest_add_text(dump, event->type->name);
}

static void print(struct dump *dump, const struct ktrace_read_event *event)
{
	add_prefix(dump, event);
	if (event->type->kind == KTRACE_READ_BEGIN) {
		add_step(dump, event, ">>");
		nest_begin(&nest, event);
	} else if (event->type->kind == KTRACE_READ_END) {
		nest_end(&nest, event);
		add_step(dump, event, "<<");
	} else if (event->type->kind == KTRACE_READ_PRINT) {
		nest_add_values(dump, event);
	} else {
		nest_add_name(dump, event->type);
		dump_literal(dump, "(");
		nest_add_values(dump, event);
		dump_literal(dump, ")");
	}
	dump_literal(dump, "\n");
}

static void finish(struct dump *dump)
{
	(void)dump;
	nest_clear(&nest);
}

const struct dump_format dump_firecracker = {
	.name = "firecracker",
	.print = print,
	.finish = finish,
};
