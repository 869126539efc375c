/* SPDX-License-Identifier: MIT */
/* What 'ktrace status' finds, and the advice that it draws from that. */
#ifndef KTRACE_STATUS_STATUS_H
#define KTRACE_STATUS_STATUS_H

#include "cli/json.h"

struct status_facts {
	struct ktrace_stores stores;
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

/* What follows @key in the first entry of /proc/PID/@file that starts so, or NULL. Free it. */
char *status_process_field(__u32 pid, const char *file, const char *key, int separator);

#define STATUS_WHY_TEXT 1024

/* For a running process with no producer: returns a hint's code, and puts the reason in @why. */
const char *status_why_untraced(const struct status_facts *facts, char why[STATUS_WHY_TEXT]);

/* An array of { "code", "message" } and perhaps "pid". */
json_t *status_hints(const struct status_facts *facts);

#endif
