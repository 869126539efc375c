/* SPDX-License-Identifier: MIT */
/* Reads the inputs, once or twice, and makes the document. */
#ifndef KTRACE_REPORT_PASSES_H
#define KTRACE_REPORT_PASSES_H

#include "cli/reading.h"
#include "summary.h"

#define REPORT_MAX_BASELINES 64

struct report_job {
	struct cli_reading reading;
	int nr_paths; /* 0 for the live producers */
	char *const *paths;
	struct analysis_config question;
	bool has_slowest; /* the user said how many */
	const char *by; /* the field to group by, or NULL */
	char *baselines[REPORT_MAX_BASELINES]; /* the files of one run to compare with */
	int nr_baselines;
	struct report_summary baseline; /* what report_run() has read from them */
	struct report_detail detail;
};

/* Fills in @document. Returns 0, or EXIT_FAILURE after a message. */
int report_run(struct report_job *job, json_t *document);

/*
 * spool.c: copies all of @reader's events to a trace file that has no name. Returns its descriptor,
 * or -1 after a message.
 */
int report_spool(struct cli_reading *reading);

#endif
