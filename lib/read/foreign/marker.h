/* SPDX-License-Identifier: MIT */
/*
 * A program's events that went through tracefs: ktrace's tracepoints, and print lines in crosvm's
 * style, whoever wrote them.
 */
#ifndef KTRACE_READ_FOREIGN_MARKER_H
#define KTRACE_READ_FOREIGN_MARKER_H

#include "fields.h"

/* Set .catalog, and zero the rest. */
struct ktrace_markers {
	struct ktrace_catalog *catalog;
	struct ktrace_map producers; /* by the module's ID */
	struct ktrace_map open_spans; /* of lines, which name no producer */
	struct ktrace_fields fields;
	char strings[KTRACE_MAX_TEXT]; /* the values that had escapes */
	size_t strings_used;
};

/*
 * If the kernel's @event carries a program's, turns it into that and stores its ktrace_echo_key()
 * in @echo; else stores 0. Returns 0 or -ENOMEM.
 */
int ktrace_markers_unwrap(struct ktrace_markers *markers, struct ktrace_read_event *event,
			  __u64 *echo);
void ktrace_markers_clear(struct ktrace_markers *markers);

#endif
