/* SPDX-License-Identifier: MIT */
/*
 * What events mean. An analysis is fed the events of one reader, in order, and calls back with each
 * thing that they complete: a span, a request, a vCPU's stay in one layer, an exit, a loss. Every
 * view is built on it, so that no two can disagree.
 *
 *	analysis = analysis_create(&(struct analysis_config){ .span = add_row, .context = table });
 *	while (ktrace_reader_next(reader, &event) > 0)
 *		analysis_feed(analysis, event);
 *	analysis_finish(analysis);
 *
 * What a callback is given lasts until it returns. Types, producers and names of threads last as
 * long as the reader. Between two events a view may read all members of struct analysis, after
 * analysis_snapshot() if it wants them up to date. Everything that is open (spans, requests,
 * threads) has a limit, past which the oldest are given up and counted, so memory grows only with
 * the number of distinct names and producers.
 *
 * A reader that chooses a VM or some values should have KTRACE_READ_BACKGROUND. What it chooses
 * then has the figures and causes that it has in the whole trace.
 */
#ifndef KTRACE_ANALYSIS_H
#define KTRACE_ANALYSIS_H

#include "exits.h"
#include "pairs.h"
#include "spans.h"

#define ANALYSIS_NR_BREAKS (KTRACE_READ_BREAK_SUSPEND - KTRACE_READ_BREAK_WINDOW + 1)

/* Zero what you do not need: work that nobody asks for is not done. */
struct analysis_config {
	bool counts; /* keep the totals in .names, .stacks and .exits */
	bool keeps_values; /* of the begins of spans and requests */
	bool keeps_history; /* for analysis_stage_measure(); .request implies it */
	bool only_times; /* .request gets no spans and no causes, and so implies no history */
	bool splits_producers; /* equal tids of two producers are two threads; no kernel state */
	unsigned int slowest; /* requests to keep for each name and producer; it implies .counts */
	const char *request_name; /* a glob for the flows or spans that are requests, or NULL */
	struct analysis_pairing pairing; /* or requests run from one event to another */
	bool sees_background; /* .event is called for it too */
	/* Whether the reader's filters choose a request that a follower found. */
	bool (*chooses)(void *chooser, const struct analysis_request *request);
	void *chooser;

	void *context;
	/* Each event, after its thread's state has followed it. @thread is NULL for a loss. */
	void (*event)(void *context, const struct ktrace_read_event *event,
		      struct analysis_thread *thread);
	/*
	 * A cheaper .event, for losses and background too. It may be skipped for the events of spans
	 * and flows that follow another of their thread's; .ordinal tells how many.
	 */
	void (*run)(void *context, const struct ktrace_read_event *event);
	void (*span_begin)(void *context, struct analysis_span *span);
	/* @span turns out not to nest, and has left its thread's stack. */
	void (*span_leave)(void *context, struct analysis_span *span);
	/* Once for each span that began. @end is NULL if it is given up without one. */
	void (*span)(void *context, struct analysis_span *span,
		     const struct ktrace_read_event *end);
	/* An end whose begin is not open, or a begin that comes after its end. */
	void (*stray)(void *context, const struct ktrace_read_event *event);
	/* Each event of a flow, in order, up to ANALYSIS_SKEW_NS late: see .event and .serial. */
	void (*flow_step)(void *context, const struct analysis_link *link);
	/*
	 * Each finished flow, pair or found request, and each span that may be a request, with its
	 * stages and its cause. It implies .counts. Which names are the trace's requests is settled
	 * by analysis_choose_requests().
	 */
	void (*request)(void *context, const struct analysis_request *request);
	/* With .counts: each finished flow, pair or found request, unmeasured and so cheaply. */
	void (*timed)(void *context, const struct analysis_request *request);
	/* From thread->since to @until, the thread was in one state and one layer. */
	void (*period)(void *context, struct analysis_thread *thread, __u64 until,
		       enum analysis_state state, enum analysis_layer layer);
	void (*vcpu_period)(void *context, const struct analysis_thread *thread,
			    const struct analysis_vcpu_period *period);
	/* With .counts: an exit, timed up to the next entry. */
	void (*exit)(void *context, const struct analysis_thread *thread, const char *reason,
		     __u64 duration);
	/* A loss or a break. After a break, no flow, pair, call or thread's state goes on. */
	void (*loss)(void *context, const struct ktrace_read_event *event);
};

/* All that one producer, or one source without producers, has lost. */
struct analysis_loss {
	__u32 source;
	const struct ktrace_read_producer *producer;
	__u64 count;
	__u64 capped; /* of those, held back by a rate cap */
	__u64 first;
	__u64 last;
};

struct analysis {
	struct analysis_config config;
	__u64 ordinal; /* of the current event, from 1; losses count */
	__u64 nr_losses; /* how many of those events were losses or breaks */
	__u64 nr_background; /* and how many were background */
	__u64 lost; /* records */
	__u64 restamped;
	__u64 first; /* the earliest event's time */
	__u64 last; /* the current event's */
	__u32 breaks[ANALYSIS_NR_BREAKS]; /* how many, by reason less KTRACE_READ_BREAK_WINDOW */
	struct analysis_kernel_event decoded; /* the current event, if it is the host kernel's */

	struct analysis_kernel kernel;
	struct analysis_threads threads;
	struct analysis_spans spans;
	struct analysis_names names;
	struct analysis_stacks stacks;
	struct analysis_exits exits;
	struct analysis_links flows;
	struct analysis_pairs pairs;
	struct analysis_disks *disks; /* with .counts, unless .pairing says what a request is */
	struct ktrace_array losses; /* with NULLs between them */

	/* Private */
	struct analysis_thread *caller; /* of the last event, if the next may take the short way */
	bool is_other_boot;
	bool wants_flows;
	bool wants_span_requests;
	bool has_annotations; /* a span that is no function has repeated */
	bool chooses_by_vm; /* the requests are found ones, flows or spans that repeat */
};

struct analysis *analysis_create(const struct analysis_config *wanted);
void analysis_feed(struct analysis *analysis, const struct ktrace_read_event *event);
/*
 * Brings requests and vCPUs' times up to date. No event before @now may follow. For what is open,
 * see analysis_spans_list() and analysis_links_list().
 */
void analysis_snapshot(struct analysis *analysis, __u64 now);
/*
 * After the last event: gives up what is still open, with the callbacks that this takes, and
 * frees its memory. The totals remain.
 */
void analysis_finish(struct analysis *analysis);
/* It makes no callbacks. */
void analysis_free(struct analysis *analysis);

/* How many events were chosen, and were no losses. */
static inline __u64 analysis_nr_events(const struct analysis *analysis)
{
	return analysis->ordinal - analysis->nr_losses - analysis->nr_background;
}

/* What @producer has lost, or with NULL what @source has; NULL for nothing. */
const struct analysis_loss *analysis_find_loss(const struct analysis *analysis, __u32 source,
					       const struct ktrace_read_producer *producer);

#endif
