/* SPDX-License-Identifier: MIT */
/* Requests, and the few of them that are kept: the slowest, and a sample that has the median. */
#ifndef KTRACE_REPORT_REQUESTS_H
#define KTRACE_REPORT_REQUESTS_H

#include "names.h"

#define REPORT_MAX_SLOWEST 1000
#define REPORT_MAX_MARKS 128
/* Across threads, an effect may be stamped this long before its cause. */
#define REPORT_SKEW_NS 1000

/* An event that is known to belong to a request. */
struct report_mark {
	__u64 ts;
	__u64 ordinal;
	__u64 thread_key;
	const struct ktrace_read_type *type;
	const struct ktrace_read_producer *producer;
	bool is_alone; /* since the mark before, its thread has touched no other request */
	bool follows_dropped; /* marks before it made room for others */
};

/* The marks' times and ordinals never fall. */
struct report_request {
	struct report_name *name;
	__u64 number; /* among those of its name, by their begins, from 1 */
	__u64 id; /* the flow's, or the key's value or hash */
	__u32 nr_marks;
	__u32 room;
	struct report_mark marks[];
};

static inline size_t report_request_size(__u32 nr_marks)
{
	return sizeof(struct report_request) + nr_marks * sizeof(struct report_mark);
}

static inline const struct report_mark *report_request_end(const struct report_request *request)
{
	return &request->marks[request->nr_marks - 1];
}

static inline __u64 report_request_duration(const struct report_request *request)
{
	return report_request_end(request)->ts - request->marks[0].ts;
}

/* Whether report_picks_add() would keep such a request. */
bool report_picks_want(const struct report_name *name, __u64 number, __u64 duration);
/* Keeps a copy, if it is among the @limit slowest of its name or falls in the sample. */
void report_picks_add(const struct report_request *request, unsigned int limit);
/* The request that is nearest to the median, or NULL. */
const struct report_request *report_picks_median(struct report_name *name);
/* Fills @slowest with the @limit slowest of all names that are requests, the slowest first. */
void report_picks_slowest(const struct report_names *names, unsigned int limit,
			  struct ktrace_array *slowest);
void report_picks_clear(struct report_name *name);

#endif
