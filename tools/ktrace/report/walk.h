/* SPDX-License-Identifier: MIT */
/*
 * What every pass over a trace keeps up: threads and their spans. For self time by stack alone,
 * call report_walk_enter() and report_walk_spans() for each event, then read .spans.stacks.
 */
#ifndef KTRACE_REPORT_WALK_H
#define KTRACE_REPORT_WALK_H

#include "spans.h"

struct report_walk {
	__u64 ordinal; /* of the current event, from 1 */
	struct report_kernel_event decoded; /* of the current event, if it is the kernel's */
	struct report_kernel kernel;
	struct report_threads threads;
	struct report_spans spans;
};

static inline void report_walk_init(struct report_walk *walk, struct report_names *names,
				    bool counts)
{
	*walk = (struct report_walk){ 0 };
	report_spans_init(&walk->spans, names, counts);
}

static inline void report_walk_clear(struct report_walk *walk)
{
	report_spans_clear(&walk->spans);
	report_threads_clear(&walk->threads);
	report_kernel_clear(&walk->kernel);
}

/* Returns the event's thread, or NULL for a loss. */
static inline struct report_thread *report_walk_enter(struct report_walk *walk,
						      const struct ktrace_read_event *event)
{
	bool is_kernel = event->type->source == KTRACE_READ_KERNEL;
	struct report_thread *thread;

	walk->ordinal++;
	if (event->type->kind == KTRACE_READ_LOST) {
		walk->threads.epoch += is_kernel;
		return NULL;
	}
	thread = report_threads_see(&walk->threads, event);
	if (is_kernel) {
		report_kernel_decode(&walk->kernel, event, &walk->decoded);
		report_threads_kernel_event(&walk->threads, &walk->kernel, event, &walk->decoded);
	}
	return thread;
}

/* Returns the span that the event ends, if there is one. */
static inline const struct report_span *report_walk_spans(struct report_walk *walk,
							  struct report_thread *thread,
							  const struct ktrace_read_event *event)
{
	if (event->type->kind == KTRACE_READ_END)
		return report_spans_end(&walk->spans, thread, event);
	if (event->type->kind == KTRACE_READ_BEGIN)
		report_spans_begin(&walk->spans, thread, event, walk->ordinal);
	return NULL;
}

#endif
