/* SPDX-License-Identifier: MIT */
/*
 * Links the events that share an ID into requests. Two CPUs' clocks may differ a little, so an
 * effect can be stamped before its cause. Each event therefore waits in a queue for as long as
 * that skew, and is applied after any event of another thread that must have come first: a begin
 * before its steps, the steps before their end, and that before the ID's next begin.
 */
#ifndef KTRACE_ANALYSIS_LINKS_H
#define KTRACE_ANALYSIS_LINKS_H

#include "requests.h"

#define ANALYSIS_LINK_QUEUE 64
#define ANALYSIS_MAX_UNFINISHED 5

enum analysis_link_role {
	ANALYSIS_LINK_DONE,
	ANALYSIS_LINK_BEGIN,
	ANALYSIS_LINK_STEP,
	ANALYSIS_LINK_END,
};

struct analysis_link {
	struct ktrace_read_event event; /* for .flow_step, and with .keeps_values for a begin */
	__u64 serial; /* of its request: from 1, and never used again; 0 if it has none */
	bool is_first; /* of that request's events, in order of time */
	bool is_last;

	/* Private */
	enum analysis_link_role role;
	bool is_background;
	bool crosses_scopes; /* if its scope begins no requests, it may continue those of others */
	__u64 scope; /* IDs are unique within one */
	__u64 id;
	struct analysis_mark mark;
	struct ktrace_buffer kept;
};

struct analysis_unfinished {
	const struct analysis_name *name;
	__u64 number;
	__u64 began;
	struct analysis_mark last;
};

struct analysis_links {
	struct analysis *analysis;
	enum analysis_kind kind;

	struct analysis_link queue[ANALYSIS_LINK_QUEUE];
	unsigned int head;
	unsigned int tail;
	unsigned int nr_alike; /* how many of the last links came from one thread */
	unsigned int nr_early; /* in the queue, and applied already */
	struct ktrace_map open; /* by scope and ID */
	struct ktrace_map latest; /* for pairs: by ID */
	struct ktrace_map beginners; /* and the scopes that begin some */
	size_t open_bytes;
	struct analysis_open_request *spare;
	__u64 nr_serials;

	__u64 unbegun; /* ends that found no request */
	__u64 restarted; /* requests whose ID began again before their end */
	__u64 forgotten; /* open requests that made room for newer ones */
	__u64 cut; /* requests that were open where the trace has a break */
	struct analysis_unfinished oldest[ANALYSIS_MAX_UNFINISHED]; /* of those open at the end */
	unsigned int nr_oldest;
};

/* Appends the open requests to @list, as struct analysis_request, the oldest first. */
void analysis_links_list(const struct analysis_links *links, struct ktrace_array *list);

/* Producers of one instance share a scope. Equal names have one address. */
static inline __u64 analysis_producer_scope(const struct ktrace_read_producer *producer)
{
	if (producer && *producer->instance)
		return (uintptr_t)producer->instance;
	return (uintptr_t)producer;
}

/* For the library's own files */
struct analysis_link *analysis_links_add(struct analysis_links *links,
					 const struct ktrace_read_event *event,
					 enum analysis_link_role role, __u64 scope, __u64 id);
void analysis_links_expire(struct analysis_links *links, __u64 now);
/* The trace has a break here, so no open request can go on. */
void analysis_links_cut(struct analysis_links *links);
void analysis_links_finish(struct analysis_links *links);
void analysis_links_clear(struct analysis_links *links);

static inline bool analysis_links_are_queued(const struct analysis_links *links)
{
	return links->head != links->tail;
}

#endif
