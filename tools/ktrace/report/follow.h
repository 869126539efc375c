/* SPDX-License-Identifier: MIT */
/* Follows one request through the second pass, to find its stages and its largest gap. */
#ifndef KTRACE_REPORT_FOLLOW_H
#define KTRACE_REPORT_FOLLOW_H

#include <jansson.h>

#include "gaps.h"
#include "stages.h"

/* The current event of the second pass. */
struct report_moment {
	struct analysis *totals; /* the first pass, which knows the whole trace */
	struct analysis *analysis;
	struct ktrace_reader *reader;
	const struct ktrace_read_event *event;
	struct analysis_thread *thread; /* NULL for a loss */
	struct report_note note; /* filled in on demand */
	bool has_note;
};

/* Set .request, and zero the rest. */
struct report_follower {
	const struct analysis_request *request;
	struct report_note first;
	json_t *args; /* of that event */
	struct report_stages stages;
	struct report_gaps gaps;
	__u64 lost;

	__u32 next; /* the mark that it waits for */
	struct report_stage stage; /* the open one; its .times are those at its start */
	struct analysis_thread *host;
	bool is_alone; /* what the stage's thread does meanwhile is done for this request */
	__u64 child; /* the span that this stage is, or 0 */
	__u64 tallied; /* .spans reaches this far */
	struct analysis_tally spans; /* the innermost ones, by the address of their names */
};

const struct report_note *report_moment_note(struct report_moment *moment);

/* For each event from the request's first on, before the spans see it. False after its last. */
bool report_follower_event(struct report_follower *follower, struct report_moment *moment);
/* @span has just ended. */
void report_follower_span(struct report_follower *follower, const struct report_moment *moment,
			  const struct analysis_span *span);

/* Whether @producer, of the second pass, made one of the request's marks or shares its instance. */
bool report_request_involves(const struct analysis_request *request,
			     const struct ktrace_read_producer *producer);

#endif
