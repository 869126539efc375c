/* SPDX-License-Identifier: MIT */
/* All that happened around one request, thinned out to what a page can draw. */
#ifndef KTRACE_REPORT_TIMELINE_H
#define KTRACE_REPORT_TIMELINE_H

#include <jansson.h>

#include "samples.h"

struct report_timeline {
	const struct analysis_request *request;
	__u64 from;
	__u64 until;
	double least_weight; /* lighter slices are left out */
	__u64 nr_omitted; /* slices */
	__u32 next_edge; /* the first begin or end of a stage that is not past */
	struct ktrace_buffer slices;
	struct ktrace_buffer edges; /* notes of the events that begin and end its stages */
	struct report_samples own; /* its other events */
	struct report_samples others;
	struct ktrace_buffer losses;
	struct ktrace_array threads;
};

void report_timeline_init(struct report_timeline *timeline, const struct analysis_request *request);
/* As analysis_config.period. */
void report_timeline_period(struct report_timeline *timeline, struct analysis_thread *thread,
			    __u64 until, enum analysis_state state, enum analysis_layer layer);
void report_timeline_span(struct report_timeline *timeline, struct analysis_thread *thread,
			  const struct analysis_span *span, __u64 ended);
/* For every event and loss, in order. */
void report_timeline_event(struct report_timeline *timeline, struct report_moment *moment);
/* Times in it count from the request's begin. */
json_t *report_timeline_json(const struct report_timeline *timeline);
void report_timeline_clear(struct report_timeline *timeline);

#endif
