/* SPDX-License-Identifier: MIT */
/* The calls and spans that each thread is inside, for the views that show them nested. */
#ifndef KTRACE_DUMP_NEST_H
#define KTRACE_DUMP_NEST_H

#include "dump.h"

struct nest_span {
	struct ktrace_read_event begin;
	struct nest_span *outer;
	struct nest_span *inner;
	struct nest_thread *thread;
};

struct nest_thread {
	struct nest_span *outermost;
	struct nest_span *innermost;
	size_t depth;
	const char *comm; /* its latest name */
	__u32 number; /* from 1 in its process, in order of appearance */
};

/* Zeroed, it is empty. */
struct nest {
	struct ktrace_array threads; /* in order of appearance */
	struct ktrace_map by_key;
	struct ktrace_map processes; /* their latest threads */
	struct ktrace_map spans; /* by number */
};

struct nest_thread *nest_thread(struct nest *nest, const struct ktrace_read_event *event);
void nest_begin(struct nest *nest, const struct ktrace_read_event *event);
/* Returns how many spans of the begin's thread were around it, or -1 if the begin is unknown. */
long nest_end(struct nest *nest, const struct ktrace_read_event *event);
void nest_clear(struct nest *nest);

/* Appends untrusted text. */
void nest_add_text(struct dump *dump, const char *text);
/* A function's name, or any other event's category and name. */
void nest_add_name(struct dump *dump, const struct ktrace_read_type *type);
/* An event's message, or else its values with commas between, or for a loss its size. */
void nest_add_values(struct dump *dump, const struct ktrace_read_event *event);
void nest_add_duration(struct dump *dump, __u64 ns);

#define NEST_DURATION_WIDTH 12

#endif
