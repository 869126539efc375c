/* SPDX-License-Identifier: MIT */
/* Follows one request through the second pass, to find its stages and its largest gap. */
#ifndef KTRACE_REPORT_FOLLOW_H
#define KTRACE_REPORT_FOLLOW_H

#include "gaps.h"
#include "requests.h"
#include "stages.h"
#include "walk.h"

#define REPORT_TALLIES 8

/* The current event of the second pass. */
struct report_moment {
	struct report_walk *walk;
	struct ktrace_reader *reader;
	const struct ktrace_read_event *event;
	struct report_thread *thread; /* NULL for a loss */
	struct report_note note; /* filled in on demand */
	bool has_note;
};

/* Set .request, and zero the rest. */
struct report_follower {
	const struct report_request *request;
	struct report_note first;
	struct report_stages stages;
	struct report_gaps gaps;
	__u64 lost;

	__u32 next; /* the mark that it waits for */
	struct report_stage stage; /* the open one; its .times are those at its start */
	struct report_thread *host;
	__u64 child; /* the span that this stage is, or 0 */
	__u64 tallied; /* .tallies reach this far */
	struct report_tally {
		const struct report_name *name;
		__u64 duration;
	} tallies[REPORT_TALLIES];
};

const struct report_note *report_moment_note(struct report_moment *moment);

/* For each event from the request's first on, before the spans see it. False after its last. */
bool report_follower_event(struct report_follower *follower, struct report_moment *moment);
/* @span has just ended. */
void report_follower_span(struct report_follower *follower, const struct report_moment *moment,
			  const struct report_span *span);

/* Whether @producer, of the second pass, made one of the request's marks or shares its instance. */
bool report_request_involves(const struct report_request *request,
			     const struct ktrace_read_producer *producer);

#endif
