/* SPDX-License-Identifier: MIT */
/* What changed from one run to another, and what is only noise. */
#ifndef KTRACE_REPORT_CHANGES_H
#define KTRACE_REPORT_CHANGES_H

#include "summary.h"

enum report_change_kind {
	REPORT_SAME,
	REPORT_SLOWER,
	REPORT_FASTER,
	REPORT_SLOWER_TAIL,
	REPORT_FASTER_TAIL,
	REPORT_MORE,
	REPORT_FEWER,
	REPORT_NEW,
	REPORT_GONE,
};

struct report_change {
	const struct report_item *item; /* of either run, for its names */
	struct report_figures before;
	struct report_figures after;
	enum report_change_kind kind;
	double effect; /* the ns that it added to the later run */
	double own_effect; /* for a span or a function, without its children's */
};

/*
 * Fills @changes, which the caller frees: first what is not the same, the largest effect first.
 * Returns the delay that the runs' own stalls would hide, or 0 if they are quiet.
 */
__u64 report_find_changes(const struct report_summary *before, const struct report_summary *after,
			  struct ktrace_array *changes);

/* baseline.c: adds to the document's "baseline". */
void report_add_changes(json_t *document, const struct report_summary *before,
			const struct report_summary *after, const struct report_detail *detail);

#endif
