/* SPDX-License-Identifier: MIT */
/* The first pass: the analysis's totals, and what the report gathers beside them. */
#ifndef KTRACE_REPORT_FIRST_PASS_H
#define KTRACE_REPORT_FIRST_PASS_H

#include "counters.h"
#include "groups.h"
#include "passes.h"
#include "scatter.h"

struct report_first_pass {
	const struct report_job *job;
	struct analysis *totals;
	struct report_vms vms;
	struct report_groups groups;
	struct report_counters counters;
	struct report_scatter scatter;
	struct report_summary summary; /* with a baseline */
};

/* Reads all of @job's events. Returns 0, or EXIT_FAILURE after a message; clear it either way. */
int report_first_pass_run(struct report_first_pass *pass, struct report_job *job);
/* Whether the options left no event and no request, or the trace has none. */
bool report_first_pass_is_empty(const struct report_first_pass *pass);
/* Once the requests are chosen: adds all tables. Returns 0, or EXIT_FAILURE after a message. */
int report_first_pass_tables(struct report_first_pass *pass, json_t *document);
void report_first_pass_clear(struct report_first_pass *pass);

#endif
