/* SPDX-License-Identifier: MIT */
/* What ktrace-dump's output formats share. A new format is a file, and a row in dump.c. */
#ifndef KTRACE_DUMP_H
#define KTRACE_DUMP_H

#include "analysis/analysis.h"
#include "common/format/text.h"
#include "read/catalog.h"

enum dump_time {
	DUMP_TIME_MONOTONIC,
	DUMP_TIME_WALL,
	DUMP_TIME_RELATIVE,
	DUMP_TIME_DELTA,
};

/* Text that is made once, and copied for each event: in whole strides, which it has room for. */
#define DUMP_STRIDE 48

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
	struct analysis *analysis; /* the format's, or NULL */

	struct ktrace_array types; /* arrays of snippets, by index */
	struct dump_thread threads[DUMP_THREADS];
};

struct dump_format {
	const char *name;
	void (*print)(struct dump *dump, const struct ktrace_read_event *event); /* whole lines */
	const struct analysis_config *analysis; /* NULL if it needs none; it feeds that itself */
	void (*finish)(struct dump *dump); /* may be NULL */
	void (*idle)(struct dump *dump); /* ends a line that waits for more; may be NULL */
};

extern const struct dump_format dump_text, dump_json, dump_qemu, dump_crosvm, dump_stratovirt;
extern const struct dump_format dump_tree, dump_firecracker;

/* open.c: the format that prints, at the end and in @format's way, the spans that are still open. */
struct cli_reading;
const struct dump_format *dump_open_spans(const struct dump_format *format,
					  struct cli_reading *reading);

/* Writes .out, or ends the program. */
void dump_flush(struct dump *dump);

#define DUMP_BATCH (60U << 10)

static inline void dump_flush_if_full(struct dump *dump)
{
	if (dump->out.length >= DUMP_BATCH)
		dump_flush(dump);
}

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

/* The dump_put_*() calls check no room, scribble a little past their end, and return that end. */
static inline char *dump_put(char *at, const struct dump_snippet *snippet)
{
	size_t length = snippet->length;

	memcpy(at, snippet->data, DUMP_STRIDE);
	if (__builtin_expect(length > DUMP_STRIDE, 0))
		memcpy(at, snippet->data, length);
	return at + length;
}

/* The eight digits of @n < 10^8, one a byte in the order of writing, split all at once. */
static inline __u64 dump_digits(__u32 n)
{
	__u64 fours = n / 10000 | (__u64)(n % 10000) << 32;
	__u64 hundreds = fours * 10486 >> 20 & 0x7f0000007fULL;
	__u64 twos = (fours - 100 * hundreds) << 16 | hundreds;
	__u64 tens = twos * 103 >> 10 & 0x000f000f000f000fULL;

	return (twos - 10 * tens) << 8 | tens;
}

/* Leaves out the first @skip of them. */
static inline char *dump_put_digits(char *at, __u64 digits, unsigned int skip)
{
	digits = (digits | 0x3030303030303030ULL) >> 8 * skip;
	memcpy(at, &digits, 8);
	return at + 8 - skip;
}

static inline char *dump_put_unsigned(char *at, __u64 n)
{
	const __u64 eight = 100000000;
	__u64 digits;

	if (__builtin_expect(n >= eight * eight, 0))
		return ktrace_put_unsigned(at, n);
	digits = dump_digits(n < eight ? n : n / eight);
	at = dump_put_digits(at, digits, __builtin_ctzll(digits | 1ULL << 56) / 8);
	return n < eight ? at : dump_put_digits(at, dump_digits(n % eight), 0);
}

static inline char *dump_at(const struct dump *dump)
{
	return dump->out.data + dump->out.length;
}

static inline void dump_end_at(struct dump *dump, const char *end)
{
	dump->out.length = end - dump->out.data;
}

static inline void dump_add(struct dump *dump, const struct dump_snippet *snippet)
{
	if (ktrace_text_left(&dump->out) > snippet->length + DUMP_STRIDE)
		dump_end_at(dump, dump_put(dump_at(dump), snippet));
}

#define dump_literal(dump, text) ktrace_text_add(&(dump)->out, "" text, sizeof(text) - 1)

/* text.c: "12 ns", "1.234 us", "56.789 ms", "1.000 s". */
void dump_duration(struct ktrace_text *out, __u64 ns);

#endif
