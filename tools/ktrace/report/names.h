/* SPDX-License-Identifier: MIT */
/* What is counted for each name of a span, function, flow or pair of events. */
#ifndef KTRACE_REPORT_NAMES_H
#define KTRACE_REPORT_NAMES_H

#include "latency.h"

enum report_kind {
	REPORT_SPAN,
	REPORT_FUNCTION,
	REPORT_FLOW,
	REPORT_PAIR, /* from --from to --to */
};

struct report_name {
	const struct ktrace_read_type *type; /* the first of its types to be seen */
	enum report_kind kind;
	__u32 index;
	bool overlaps; /* its spans do not nest, so they have no parents and no children */
	bool is_request; /* its slowest are wanted */
	struct report_latency latency;
	__u64 total; /* unlike the latency's, without recursive calls */
	__u64 self;
	__u64 begun;
	__u64 unbegun; /* ends whose begin is not in the trace */
	__u64 inner; /* how many lay in a span of another name */
	struct report_name *parent; /* that name, the last time */
	struct report_picks *picks;
};

/* Zeroed, it is empty. */
struct report_names {
	struct ktrace_array by_index; /* with NULLs between them */
};

struct report_name *report_names_add(struct report_names *names, __u32 index,
				     const struct ktrace_read_type *type, enum report_kind kind);
void report_names_clear(struct report_names *names);

/* One name may be a span's, a flow's and a pair's at once. */
static inline struct report_name *report_names_get(struct report_names *names,
						   const struct ktrace_read_type *type,
						   enum report_kind kind)
{
	__u32 index = (REPORT_PAIR + 1) * type->name_index + kind;

	return ktrace_array_get(&names->by_index, index) ?:
							   report_names_add(names, index, type, kind);
}

static inline __u64 report_name_unfinished(const struct report_name *name)
{
	return name->begun - ktrace_min(name->latency.count, name->begun);
}

#endif
