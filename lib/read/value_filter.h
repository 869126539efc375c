/* SPDX-License-Identifier: MIT */
/* Chooses events by a condition on their values. A span or a flow is chosen whole, by its begin. */
#ifndef KTRACE_READ_VALUE_FILTER_H
#define KTRACE_READ_VALUE_FILTER_H

#include "where.h"

/* Set .where, which it then owns, and zero the rest. */
struct ktrace_value_filter {
	struct ktrace_where *where;
	struct ktrace_map spans; /* those that are chosen and open */
	struct ktrace_map flows; /* the verdicts on open ones, by their program and ID */
	struct ktrace_map ended_flows; /* and on the last few, whose steps may be stamped late */
};

/* Takes every event, after its span has been paired. Returns 1 if it passes, 0, or -ENOMEM. */
int ktrace_value_filter_judge(struct ktrace_value_filter *filter,
			      const struct ktrace_read_event *event);
void ktrace_value_filter_clear(struct ktrace_value_filter *filter);

#endif
