/* SPDX-License-Identifier: MIT */
/* Copies of events that outlast the reader's, short enough to show. */
#ifndef KTRACE_REPORT_NOTES_H
#define KTRACE_REPORT_NOTES_H

#include "analysis/analysis.h"
#include "cli/cli.h"

struct report_note {
	__u64 ts;
	const struct ktrace_read_type *type;
	const char *comm;
	__u32 tid;
	char text[164]; /* its message or its values, escaped */
};

void report_note_take(struct report_note *note, struct ktrace_reader *reader,
		      const struct ktrace_read_event *event);
/* Sets only the text. */
void report_note_args(struct report_note *note, struct analysis_args args);

#endif
