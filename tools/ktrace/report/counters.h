/* SPDX-License-Identifier: MIT */
/* The table of counters: a row for each name and key, in each program. */
#ifndef KTRACE_REPORT_COUNTERS_H
#define KTRACE_REPORT_COUNTERS_H

#include "document.h"

/* Zeroed, it is empty. */
struct report_counters {
	struct ktrace_map by_key;
	struct ktrace_array all;
	__u64 unlisted; /* values that found no room for another row */
};

void report_counters_add(struct report_counters *counters, const struct ktrace_read_event *event);
void report_add_counters(json_t *document, struct report_counters *counters,
			 const struct report_detail *detail);
void report_counters_clear(struct report_counters *counters);

#endif
