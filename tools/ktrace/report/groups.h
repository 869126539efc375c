/* SPDX-License-Identifier: MIT */
/* --by: the times of spans and requests, for each value of one field of their begins. */
#ifndef KTRACE_REPORT_GROUPS_H
#define KTRACE_REPORT_GROUPS_H

#include "vms.h"

/* Set the first two members, and zero the rest. */
struct report_groups {
	const char *field;
	const struct report_vms *vms;
	struct ktrace_map by_key;
	struct ktrace_array all;
	struct ktrace_map other_fields; /* the names of those that there are, by their addresses */
	__u64 unlisted; /* spans and requests that found no room for another group */
};

void report_groups_span(struct report_groups *groups, const struct analysis_span *span);
void report_groups_request(struct report_groups *groups, const struct analysis_request *request);
/* Returns 0, or EXIT_FAILURE after a message if nothing has the field. */
int report_add_groups(json_t *document, struct report_groups *groups,
		      const struct report_detail *detail);
void report_groups_clear(struct report_groups *groups);

#endif
