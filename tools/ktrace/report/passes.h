/* SPDX-License-Identifier: MIT */
/* Reads the inputs, once or twice, and makes the document. */
#ifndef KTRACE_REPORT_PASSES_H
#define KTRACE_REPORT_PASSES_H

#include "document.h"
#include "reading.h"

struct report_job {
	struct cli_reading reading;
	int nr_paths; /* 0 for the live producers */
	char *const *paths;
	struct report_question question;
	struct report_detail detail;
};

/* Fills in @document. Returns 0, or EXIT_FAILURE after a message. */
int report_run(struct report_job *job, json_t *document);

/*
 * spool.c: copies all of @reader's events to a trace file that has no name. Returns its descriptor,
 * or -1 after a message.
 */
int report_spool(struct ktrace_reader *reader);

#endif
