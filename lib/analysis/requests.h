/* SPDX-License-Identifier: MIT */
/*
 * Requests. One is a flow, a span, a pair of events, or something that a follower of a device has
 * found. The first three are known by their marks, the events that belong to them, and have a stage
 * from each mark to the next. A follower hands in the stages themselves.
 *
 * Only a few requests of each name are kept: the slowest, and a sample that has the median.
 */
#ifndef KTRACE_ANALYSIS_REQUESTS_H
#define KTRACE_ANALYSIS_REQUESTS_H

#include "causes.h"
#include "names.h"
#include "values.h"

#define ANALYSIS_MAX_MARKS 128
/* Across threads, an effect may be stamped this long before its cause. */
#define ANALYSIS_SKEW_NS 1000

struct analysis_mark {
	__u64 ts;
	__u64 ordinal;
	__u64 thread_key;
	const struct ktrace_read_type *type;
	const struct ktrace_read_producer *producer;
	bool is_alone; /* since the mark before, its thread has touched no other request */
	bool follows_dropped; /* marks before it made room for others */
};

struct analysis_request {
	struct analysis_name *name;
	__u64 number; /* among those of its name, by their begins, from 1 */
	__u64 id; /* the flow's or the span's, or the key's value or hash */
	__u64 began;
	__u64 duration;
	const char *instance; /* empty for none; it must outlast the analysis */
	struct analysis_args args; /* the values of its begin, with .keeps_values */
	struct analysis_mark *marks; /* whose times and ordinals never fall */
	struct analysis_stage
		*stages; /* they add up to .duration; a kept request with marks has none */
	__u32 nr_marks;
	__u32 nr_stages;
	struct analysis_cause cause; /* only in the callback, against its name's recent requests */
};

static inline const struct analysis_mark *analysis_request_end(
	const struct analysis_request *request)
{
	return &request->marks[request->nr_marks - 1];
}

/* The producer of its begin, or NULL. */
static inline const struct ktrace_read_producer *analysis_request_producer(
	const struct analysis_request *request)
{
	return request->nr_marks ? request->marks->producer : NULL;
}

/* The thread of its begin, or the VMM of a found request. */
static inline __u32 analysis_request_owner(const struct analysis_request *request)
{
	return request->nr_marks ? (__u32)request->marks->thread_key : request->name->pid;
}

/*
 * For a follower: counts a finished request, finds its cause, tells the view, and may keep a copy:
 * the slowest one is always kept.
 * Set .name from analysis_names_found(), .number from ++name->begun at its begin, and all else but
 * the marks and the cause. It needs at least one stage.
 */
void analysis_add_request(struct analysis *analysis, struct analysis_request *request);

/*
 * Sets .is_request in the names that are the trace's requests so far, and returns whether it has
 * any. Unless the configuration says, they are the found requests; or else the flows; or else the
 * outermost spans that repeat; or else such functions.
 */
bool analysis_choose_requests(struct analysis *analysis);
/* Of the names that a VM has, those of the highest rank are its requests. 0 is for none. */
int analysis_request_rank(const struct analysis *analysis, const struct analysis_name *name);
/*
 * Once they are chosen: whether @name is a request in a VM whose highest rank is @rank, so that a
 * neighbour's flows do not hide its spans. With 0, for what is no VM, the trace's choice holds,
 * as it does for a VM with no span that repeats.
 */
bool analysis_is_request_in_vm(const struct analysis *analysis, const struct analysis_name *name,
			       int rank);

/* picks.c: the requests that are kept. */
/* The request that is nearest to the median, or NULL. */
const struct analysis_request *analysis_picks_median(struct analysis_name *name);
/* Fills @slowest with the slowest of each name and producer, the slowest first. */
void analysis_picks_slowest(const struct analysis_names *names, struct ktrace_array *slowest);

/* For the library's own files */
struct analysis_span;
void analysis_requests_span(struct analysis *analysis, const struct analysis_span *span,
			    const struct analysis_thread *thread,
			    const struct ktrace_read_event *end);
/* A follower counts a request as begun before it is known whether it will be chosen. */
void analysis_requests_drop_unchosen(struct analysis *analysis);
bool analysis_picks_want(const struct analysis_span *span);
void analysis_picks_add(const struct analysis_request *request, unsigned int limit);
void analysis_picks_clear(struct analysis_name *name);

#endif
