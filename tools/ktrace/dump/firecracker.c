// SPDX-License-Identifier: MIT
/*
 * --format firecracker: the log lines of Firecracker's instrumented builds.
 *
 *	2025-01-31T14:15:38.851316122 [anonymous-instance:main] ThreadId(1)::main::run>>parse
 */
#include <time.h>

#include "calls.h"

#define NS_PER_S 1000000000ULL

/* A longer chain of callers is cut in front. */
#define MAX_CALLERS 256

/* Threads are numbered from 1 in their process, in .view.number. This has the last numbers. */
static struct ktrace_map processes;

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
	dump_add_text(dump, *instance ? instance : "anonymous-instance");
	dump_literal(dump, ":");
	dump_add_text(dump, *event->comm ? event->comm : "-");
	dump_literal(dump, "] ");
}

static void add_step(struct dump *dump, const struct ktrace_read_event *event, const char *arrow)
{
	struct analysis_thread *thread = dump->analysis->threads.recent;
	__u64 process = thread->key >> 32 << 32 | event->pid;
	const struct analysis_span *caller = thread->top, *own = NULL;
	size_t count;

	if (!thread->view.number) {
		thread->view.number = (uintptr_t)ktrace_map_get(&processes, process) + 1;
		analysis_map_set(&processes, process, (void *)(uintptr_t)thread->view.number);
	}
	if (caller && caller->begin.span == event->span) {
		own = caller;
		caller = own->outer;
	}
	dump_literal(dump, "ThreadId(");
	ktrace_text_unsigned(&dump->out, thread->view.number);
	dump_literal(dump, ")");
	for (count = 1; caller && caller->outer && count < MAX_CALLERS; count++)
		caller = caller->outer;
	if (caller && caller->outer)
		dump_literal(dump, "::...");
	for (; caller && caller != own; caller = caller->inner) {
		dump_literal(dump, "::");
		dump_add_text(dump, caller->begin.type->name);
	}
	ktrace_text_string(&dump->out, arrow);
	dump_add_text(dump, event->type->name);
}

static void print(struct dump *dump, const struct ktrace_read_event *event)
{
	analysis_feed(dump->analysis, event);
	add_prefix(dump, event);
	if (event->type->kind == KTRACE_READ_BEGIN) {
		add_step(dump, event, ">>");
	} else if (event->type->kind == KTRACE_READ_END) {
		add_step(dump, event, "<<");
	} else if (event->type->kind == KTRACE_READ_PRINT) {
		dump_add_values(dump, event);
	} else {
		dump_add_name(dump, event->type);
		dump_literal(dump, "(");
		dump_add_values(dump, event);
		dump_literal(dump, ")");
	}
	dump_literal(dump, "\n");
}

static void finish(struct dump *dump)
{
	(void)dump;
	ktrace_map_clear(&processes, NULL);
}

const struct dump_format dump_firecracker = {
	.name = "firecracker",
	.analysis = &(const struct analysis_config){ .splits_producers = true },
	.print = print,
	.finish = finish,
};
