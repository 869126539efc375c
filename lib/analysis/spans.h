/* SPDX-License-Identifier: MIT */
/*
 * Open spans, and how they nest. A span begins on top of its thread's stack, and its children are
 * the spans that begin and end above it. Only an end can show that spans overlap, and then one side
 * leaves the stack, to stand alone with no parent and no children:
 *
 * - A span that ends on another thread leaves, and so does one that ends below another of its own
 *   name. Later spans of that name stand alone from their begins, as those declared async do.
 * - Functions stay on their thread, so any other span that ends below a function leaves.
 * - Otherwise the spans above the one that ends leave. A call among them was left by a jump, or
 *   its return is lost, so it is given up.
 */
#ifndef KTRACE_ANALYSIS_SPANS_H
#define KTRACE_ANALYSIS_SPANS_H

#include "stacks.h"
#include "threads.h"
#include "values.h"

struct analysis_span {
	/* Its ID is .begin.span. The values and the text are there only with .keeps_values. */
	struct ktrace_read_event begin;
	struct analysis_name *name;
	struct analysis_thread *thread; /* of its begin; NULL in a free slot */
	struct analysis_span *outer; /* its parent, or NULL; a parent may yet leave the stack */
	struct analysis_span *inner;
	__u64 children; /* ns */
	__u64 duration; /* once it has ended or is given up */
	__u64 ordinal; /* of its begin, among all events */
	__u64 number; /* among those of its name, from 1 */
	bool is_stacked;
	struct {
		void *pointer;
		__u64 numbers[2];
	} view; /* for the callbacks' own use */

	/* Private */
	struct analysis_frame *frame;
	__u64 recursed; /* ns in calls of its own name, which are in the total already */
	__u64 in_stacks; /* its thread's, at its begin */
	struct ktrace_buffer kept;
};

struct analysis_spans {
	struct analysis_span *slots;
	struct analysis_span *free;
	__u32 nr_slots; /* that were ever used */
	size_t kept_bytes;
	struct ktrace_map by_id; /* all but calls, which their thread's stack pairs */
	__u64 first_id; /* earlier spans began before the first event */
	__u64 forgotten; /* open spans that made room for newer ones */
};

static inline __u64 analysis_span_self(const struct analysis_span *span)
{
	return analysis_elapsed(span->children, span->duration);
}

/* The parent's ID, or 0. */
static inline __u64 analysis_span_parent(const struct analysis_span *span)
{
	return span->outer ? span->outer->begin.span : 0;
}

static inline bool analysis_is_call(const struct ktrace_read_type *type)
{
	return type->flags & KTRACE_READ_TYPE_NESTED;
}

/* Appends the open spans to @list, the oldest first. */
void analysis_spans_list(const struct analysis_spans *spans, struct ktrace_array *list);

/* For analysis.c */
void analysis_spans_init(struct analysis_spans *spans);
void analysis_spans_begin(struct analysis *analysis, struct analysis_thread *thread,
			  const struct ktrace_read_event *event);
void analysis_spans_end(struct analysis *analysis, struct analysis_thread *thread,
			const struct ktrace_read_event *event);
void analysis_spans_lose(struct analysis *analysis, const struct ktrace_read_event *loss);
void analysis_spans_finish(struct analysis *analysis);
void analysis_spans_clear(struct analysis_spans *spans);

#endif
