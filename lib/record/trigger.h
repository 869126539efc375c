/* SPDX-License-Identifier: MIT */
/* What makes a recorder save a window of events. */
#ifndef KTRACE_RECORD_TRIGGER_H
#define KTRACE_RECORD_TRIGGER_H

#include "analysis/requests.h"
#include "read/where.h"

/* As a slow trigger's rules, this also stands for any pair, and any request that the analysis finds. */
#define KTRACE_TRIGGER_REQUEST "request"

struct ktrace_trigger {
	const char *text; /* as the user gave it */
	const char *rules; /* the events that fire it; NULL for a producer's death */
	bool is_slow; /* only the end of a span that took longer than .threshold */
	__u64 threshold;
	double percentile; /* if not 0, the threshold is this percentile of recent durations */
};

/* The host's process that served @request (for a disk's, the VMM), or 0 if that is unknown. */
__u32 ktrace_request_pid(const struct analysis_request *request);
/* By the values of its begin, which the analysis must keep. */
bool ktrace_request_matches(const struct analysis_request *request,
			    const struct ktrace_where *where);

#endif
