/* SPDX-License-Identifier: MIT */
/* What is counted for each name of a span, function, flow or pair of events. */
#ifndef KTRACE_ANALYSIS_NAMES_H
#define KTRACE_ANALYSIS_NAMES_H

#include "latency.h"

enum analysis_kind {
	ANALYSIS_SPAN,
	ANALYSIS_FUNCTION,
	ANALYSIS_FLOW,
	ANALYSIS_PAIR, /* from one event to another */
	ANALYSIS_FOUND, /* by a follower of a device */
};

struct analysis_name {
	const struct ktrace_read_type *type; /* the first of its types to be seen */
	enum analysis_kind kind;
	__u32 index;
	bool overlaps; /* its spans do not nest, so they have no parents and no children */
	bool is_request; /* its slowest are wanted */
	bool matches; /* the configuration's .request_name, once a span of it has ended */
	struct analysis_latency latency;
	__u64 total; /* unlike the latency's, without recursive calls */
	__u64 self;
	__u64 begun;
	__u64 unbegun; /* ends whose begin is not in the trace */
	__u64 inner; /* how many lay in a span of another name */
	struct analysis_name *parent; /* that name, the last time */
	const char *found_kind; /* for ANALYSIS_FOUND: "virtio-blk" */
	__u32 pid; /* such a name is one VM's: this is its VMM */
	const char *instance; /* and its name, or NULL; a view may give it a better one */
	__u64 least_excess; /* a request is ordinary unless it exceeds the median by this */

	/* Private */
	__u64 unchosen;
	bool was_matched;
	struct analysis_picks *picks;
	struct analysis_recent *recent;
};

/* Zeroed, it is empty. */
struct analysis_names {
	struct ktrace_array by_index; /* with NULLs between them */
	struct ktrace_array all; /* in order of appearance */
};

struct analysis_name *analysis_names_add(struct analysis_names *names, __u32 index,
					 const struct ktrace_read_type *type,
					 enum analysis_kind kind);
/* A new name for requests that a follower finds. The strings must outlast the analysis. */
struct analysis_name *analysis_names_found(struct analysis_names *names, const char *kind,
					   const char *category, const char *name);
void analysis_names_clear(struct analysis_names *names);

/* One name may be a span's, a flow's and a pair's at once. */
static inline struct analysis_name *analysis_names_get(struct analysis_names *names,
						       const struct ktrace_read_type *type,
						       enum analysis_kind kind)
{
	__u32 index = (ANALYSIS_PAIR + 1) * type->name_index + kind;

	return ktrace_array_get(&names->by_index, index) ?:
		       analysis_names_add(names, index, type, kind);
}

/* Each VM has its own names for what a follower finds. Those that read alike have one key. */
static inline __u64 analysis_name_key(const struct analysis_name *name)
{
	if (name->kind != ANALYSIS_FOUND)
		return name->index;
	return analysis_mix((uintptr_t)name->type->category) ^ (uintptr_t)name->type->name;
}

static inline __u64 analysis_name_unfinished(const struct analysis_name *name)
{
	return name->begun - ktrace_min(name->latency.count, name->begun);
}

#endif
