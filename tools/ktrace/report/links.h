/* SPDX-License-Identifier: MIT */
/* Links the events that share an ID into requests, putting causes before their effects. */
#ifndef KTRACE_REPORT_LINKS_H
#define KTRACE_REPORT_LINKS_H

#include "requests.h"
#include "threads.h"

#define REPORT_LINK_QUEUE 64
#define REPORT_MAX_UNFINISHED 5

enum report_link_role {
	REPORT_LINK_DONE,
	REPORT_LINK_BEGIN,
	REPORT_LINK_STEP,
	REPORT_LINK_END,
};

struct report_link {
	enum report_link_role role;
	bool keeps_scope; /* whatever .crosses_scopes says */
	__u64 scope; /* IDs are unique within one */
	__u64 id;
	struct report_mark mark;
};

struct report_unfinished {
	const struct report_name *name;
	__u64 number;
	__u64 began;
	struct report_mark last;
};

/* Set the first five members, and zero the rest. */
struct report_links {
	struct report_names *names;
	struct report_threads *threads;
	enum report_kind kind;
	unsigned int slowest; /* how many of each name to keep, or 0 */
	bool crosses_scopes; /* a scope that begins no requests may continue those of others */

	struct report_link queue[REPORT_LINK_QUEUE]; /* those that a cause may still follow */
	unsigned int head;
	unsigned int tail;
	struct ktrace_map open; /* by scope and ID */
	struct ktrace_map latest; /* with .crosses_scopes: by ID */
	struct ktrace_map beginners; /* and those scopes */
	size_t open_bytes;
	struct report_request *spare;

	__u64 unbegun; /* ends that found no request */
	__u64 restarted; /* requests whose ID began again before their end */
	__u64 forgotten; /* open requests that made room for newer ones */
	struct report_unfinished oldest[REPORT_MAX_UNFINISHED]; /* of those open at the end */
	unsigned int nr_oldest;
};

void report_links_add(struct report_links *links, const struct ktrace_read_event *event,
		      struct report_link link);
void report_links_finish(struct report_links *links);

/* Producers of one instance share a scope. Equal names have one address. */
static inline __u64 report_producer_scope(const struct ktrace_read_producer *producer)
{
	if (producer && *producer->instance)
		return (uintptr_t)producer->instance;
	return (uintptr_t)producer;
}

#endif
