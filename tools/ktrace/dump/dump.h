/* SPDX-License-Identifier: MIT */
/* What ktrace-dump's output formats share. A new format is a file, and a row in dump.c. */
#ifndef KTRACE_DUMP_H
#define KTRACE_DUMP_H

#include "common/text.h"
#include "read/catalog.h"

enum dump_time {
	DUMP_TIME_MONOTONIC,
	DUMP_TIME_WALL,
	DUMP_TIME_RELATIVE,
	DUMP_TIME_DELTA,
};

/* Text that is made once, and copied for each event. */
struct dump_snippet {
	size_t length;
	char data[];
};

#define DUMP_THREADS 256

struct dump_thread {
	const char *comm;
	const char *instance;
	const struct ktrace_read_producer *producer;
	__u32 pid;
	__u32 tid;
	struct dump_snippet *snippet;
};

struct dump {
	struct ktrace_reader *reader;
	struct ktrace_text out; /* has room for any one event; dump_flush() empties it */
	enum dump_time time;
	bool color;
	__u64 first_ts;
	__u64 last_ts; /* of the event before */
	void *state; /* the format's own */

	struct ktrace_array types; /* arrays of snippets, by index */
	struct dump_thread threads[DUMP_THREADS];
};

struct dump_format {
	const char *name;
	void (*print)(struct dump *dump, const struct ktrace_read_event *event); /* whole lines */
	void (*finish)(struct dump *dump); /* may be NULL */
	void (*idle)(struct dump *dump); /* while following, when nothing is new; may be NULL */
};

extern const struct dump_format dump_text, dump_json, dump_qemu, dump_crosvm, dump_stratovirt;
extern const struct dump_format dump_tree, dump_firecracker;

/* open.c: the format that prints, at the end and in @format's way, the spans that are still open. */
struct cli_reading;
const struct dump_format *dump_open_spans(const struct dump_format *format,
					  struct cli_reading *reading);

/* Writes .out, or ends the program. */
void dump_flush(struct dump *dump);

/* snippets.c. The describing functions append to @out, and are called once for each thing. */
typedef void dump_type_fn(struct dump *dump, const struct ktrace_read_type *type, __u32 part);
typedef void dump_thread_fn(struct dump *dump, const struct ktrace_read_event *event);

struct dump_snippet **dump_describe_type(struct dump *dump, const struct ktrace_read_type *type,
					 dump_type_fn *describe);
void dump_describe_thread(struct dump *dump, struct dump_thread *thread,
			  const struct ktrace_read_event *event, dump_thread_fn *describe);
void dump_free_snippets(struct dump *dump);

/* Part 0 is for the type, and part 1 + N for its field N. */
static inline struct dump_snippet **dump_type(struct dump *dump,
					      const struct ktrace_read_type *type,
					      dump_type_fn *describe)
{
	return ktrace_array_get(&dump->types, type->index) ?:
							     dump_describe_type(dump, type, describe);
}

/* For text that depends only on the event's process, thread, name and producer. */
static inline const struct dump_snippet *dump_thread(struct dump *dump,
						     const struct ktrace_read_event *event,
						     dump_thread_fn *describe)
{
	struct dump_thread *thread = &dump->threads[event->tid % DUMP_THREADS];

	if (thread->tid != event->tid || thread->comm != event->comm || thread->pid != event->pid ||
	    thread->producer != event->producer ||
	    (event->producer && thread->instance != event->producer->instance))
		dump_describe_thread(dump, thread, event, describe);
	return thread->snippet;
}

static inline void dump_add(struct dump *dump, const struct dump_snippet *snippet)
{
	ktrace_text_add(&dump->out, snippet->data, snippet->length);
}

#define dump_literal(dump, text) ktrace_text_add(&(dump)->out, "" text, sizeof(text) - 1)

/* text.c: "12 ns", "1.234 us", "56.789 ms", "1.000 s". */
void dump_duration(struct ktrace_text *out, __u64 ns);

#endif
