/* SPDX-License-Identifier: MIT */
/* All that happened around one request, thinned out to what a page can draw. */
#ifndef KTRACE_REPORT_TIMELINE_H
#define KTRACE_REPORT_TIMELINE_H

#include <jansson.h>

#include "follow.h"

struct report_timeline {
	const struct report_request *request;
	__u64 from;
	__u64 until;
	__u64 shortest; /* shorter slices are left out */
	__u64 nr_omitted;
	struct ktrace_buffer slices;
	struct ktrace_buffer notes;
	struct ktrace_array threads;
};

void report_timeline_init(struct report_timeline *timeline, const struct report_request *request);
/* As report_threads.on_period. */
void report_timeline_period(struct report_timeline *timeline, struct report_thread *thread,
			    __u64 until, enum report_state state, enum report_layer layer);
void report_timeline_span(struct report_timeline *timeline, struct report_thread *thread,
			  const struct report_span *span, __u64 ended);
/* For an event that is neither the kernel's, nor a begin or an end. */
void report_timeline_event(struct report_timeline *timeline, struct report_moment *moment);
/* Times in it count from the request's begin. */
json_t *report_timeline_json(const struct report_timeline *timeline);
void report_timeline_clear(struct report_timeline *timeline);

#endif
