/* SPDX-License-Identifier: MIT */
/* The second pass: it follows the slowest requests, and the median one of each of their names. */
#ifndef KTRACE_REPORT_INQUIRY_H
#define KTRACE_REPORT_INQUIRY_H

#include "survey.h"
#include "timeline.h"

#define REPORT_MAX_TIMELINES 20

struct report_inquiry {
	struct report_survey *survey;
	struct report_walk walk;
	struct ktrace_array followers; /* by their begins */
	struct ktrace_map by_begin; /* the same, by that ordinal and their name */
	size_t nr_started;
	struct ktrace_array active;
	struct report_timeline timelines[REPORT_MAX_TIMELINES]; /* of the slowest, in order */
	size_t nr_timelines;
	__u64 until; /* the end of the last timeline */
	__u64 now;
	bool is_blind;
	bool has_strayed; /* the events are not those of the first pass */
};

void report_inquiry_init(struct report_inquiry *inquiry, struct report_survey *survey,
			 bool wants_timelines);
/* Returns false once it needs no more events. */
bool report_inquiry_event(struct report_inquiry *inquiry, struct ktrace_reader *reader,
			  const struct ktrace_read_event *event);
/* Returns 0, or EXIT_FAILURE after a message. */
int report_inquiry_finish(struct report_inquiry *inquiry);
const struct report_follower *report_inquiry_find(const struct report_inquiry *inquiry,
						  const struct report_request *request);
void report_inquiry_clear(struct report_inquiry *inquiry);

#endif
