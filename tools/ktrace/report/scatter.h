/* SPDX-License-Identifier: MIT */
/*
 * Latency over time, for the page. Requests that would be drawn on the same spot share a point,
 * which is the slowest of them, so no outlier is lost however many requests there are.
 */
#ifndef KTRACE_REPORT_SCATTER_H
#define KTRACE_REPORT_SCATTER_H

#include "vms.h"

/* Zeroed, it is empty. */
struct report_scatter {
	struct ktrace_map points; /* by name, producer, column and row */
	__u64 first; /* the earliest begin */
	__u64 last;
	unsigned int shift; /* a column is 2^shift ns wide */
};

/* As analysis_config.request. */
void report_scatter_add(struct report_scatter *scatter, const struct analysis_request *request);
/*
 * Once the VMs are settled. "points" are rows of [begin less @origin, duration, how many it
 * stands for, name, number, the cause that took most of it]. "bands" has the time by cause of the
 * quickest half of the requests, of the slowest hundredth, and of those between.
 */
json_t *report_scatter_json(struct report_scatter *scatter, const struct report_vms *vms,
			    __u64 origin);
void report_scatter_clear(struct report_scatter *scatter);

#endif
