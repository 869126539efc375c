/* SPDX-License-Identifier: MIT */
/*
 * Open spans, and how they nest. A span's children are those that begin and end inside it, on its
 * thread. One that outlives its parent, or ends on another thread, stands alone.
 */
#ifndef KTRACE_REPORT_SPANS_H
#define KTRACE_REPORT_SPANS_H

#include "stacks.h"
#include "threads.h"

struct report_span {
	__u64 id; /* 0 in a free slot */
	__u64 began;
	__u64 ordinal; /* of its begin, among all events */
	__u64 number; /* among those of its name, from 1 */
	__u64 thread_key; /* of its begin */
	__u64 children; /* ns */
	const struct ktrace_read_type *type; /* of its begin */
	struct report_name *name;
	struct report_thread *thread; /* whose stack it is on, or NULL */
	struct report_span *outer;
	struct report_span *inner;
	struct report_frame *frame;
	bool is_recursive;
};

struct report_spans {
	struct report_names *names;
	struct report_stacks stacks;
	bool counts; /* in .names and .stacks; a second pass does not */
	struct report_span *slots;
	struct report_span *free;
	__u32 nr_slots; /* that were ever used */
	struct ktrace_map by_id; /* all but those that their thread's stack pairs */
	__u64 first_id; /* earlier spans began before --since */
	__u64 forgotten; /* open spans that made room for newer ones */
};

void report_spans_init(struct report_spans *spans, struct report_names *names, bool counts);
void report_spans_begin(struct report_spans *spans, struct report_thread *thread,
			const struct ktrace_read_event *event, __u64 ordinal);
/* Returns the span, which is good until the next call, or NULL if its begin is unknown. */
const struct report_span *report_spans_end(struct report_spans *spans, struct report_thread *thread,
					   const struct ktrace_read_event *event);
void report_spans_clear(struct report_spans *spans);

#endif
