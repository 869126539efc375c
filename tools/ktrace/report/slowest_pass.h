/* SPDX-License-Identifier: MIT */
/* The second pass: it follows the slowest requests, and the median one of each of their names. */
#ifndef KTRACE_REPORT_SLOWEST_PASS_H
#define KTRACE_REPORT_SLOWEST_PASS_H

#include "timeline.h"

#define REPORT_MAX_TIMELINES 20

struct report_slowest_pass {
	const struct ktrace_array *slowest;
	/* A thread's .view has the type and the time of its last event that was not the kernel's. */
	struct report_moment moment;
	struct ktrace_array followers; /* by their begins */
	struct ktrace_map by_begin; /* the same, by that ordinal and their name */
	size_t nr_started;
	struct ktrace_array active;
	struct report_timeline timelines[REPORT_MAX_TIMELINES]; /* of the slowest, in order */
	size_t nr_timelines;
	__u64 until; /* the end of the last timeline */
	bool is_blind;
	bool has_strayed; /* the events are not those of the first pass */
};

void report_slowest_pass_init(struct report_slowest_pass *pass, struct analysis *totals,
			      const struct ktrace_array *slowest, bool wants_timelines);
/* Returns false once it needs no more events. */
bool report_slowest_pass_event(struct report_slowest_pass *pass, struct ktrace_reader *reader,
			       const struct ktrace_read_event *event);
/* Returns 0, or EXIT_FAILURE after a message. */
int report_slowest_pass_finish(struct report_slowest_pass *pass);
const struct report_follower *report_slowest_pass_find(const struct report_slowest_pass *pass,
						       const struct analysis_request *request);
void report_slowest_pass_clear(struct report_slowest_pass *pass);

#endif
