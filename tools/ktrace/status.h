/* SPDX-License-Identifier: MIT */
/* What 'ktrace status' finds, and the advice that it draws from that. */
#ifndef KTRACE_CLI_STATUS_H
#define KTRACE_CLI_STATUS_H

#include "json.h"

struct status_facts {
	struct ktrace_homes homes;
	struct ktrace_family family;
	struct ktrace_inventory inventory;
	struct ktrace_status_args module;
	int module_error;
};

/* A producer's events, counted. */
struct status_tally {
	__u32 events;
	__u32 enabled;
	json_t *categories; /* by name: events, enabled, available; the caller frees it */
};

void status_tally(struct status_tally *tally, const struct ktrace_stock *stock);

/* An array of { "code", "message" } and perhaps "pid". */
json_t *status_hints(const struct status_facts *facts);

#endif
