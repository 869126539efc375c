/* SPDX-License-Identifier: MIT */
/* Pairs begins with ends, in bounded memory, and numbers the spans. */
#ifndef KTRACE_READ_SPANS_H
#define KTRACE_READ_SPANS_H

#include "catalog.h"

#define KTRACE_SPANS_RECENT 4096

struct ktrace_open_span {
	__u64 key;
	__u64 number; /* 0 in an empty slot */
	__u64 began;
	__u32 scope;
	bool has_begun;
};

/* Zeroed, it is empty. */
struct ktrace_spans {
	__u64 last_number;
	struct ktrace_open_span *open; /* a hash table */
	size_t count;
	size_t room;
	struct ktrace_map stacks; /* of nested spans, by scope and tid */
	struct ktrace_span_stack *last_stack; /* the one last used, or NULL */
	__u64 last_key;
	struct ktrace_open_span
		recent[KTRACE_SPANS_RECENT]; /* ended: for a begin that comes late */
};

/* Replaces the source's .span in a begin or an end. Keys are distinct within one @scope. */
int ktrace_spans_pair(struct ktrace_spans *spans, __u32 scope, struct ktrace_read_event *event);
/* The same for calls and returns of one thread. */
int ktrace_spans_pair_calls(struct ktrace_spans *spans, __u32 scope,
			    struct ktrace_read_event *events, __u32 count);
/* After a loss or a break, a return may be that of a later call: forgets the calls that are open. */
void ktrace_spans_lose(struct ktrace_spans *spans, __u32 scope,
		       const struct ktrace_read_event *loss);
void ktrace_spans_clear(struct ktrace_spans *spans);

#endif
