/* SPDX-License-Identifier: MIT */
/*
 * A program's events that went through tracefs: ktrace's tracepoints, and print lines in crosvm's
 * style, whoever wrote them.
 */
#ifndef KTRACE_READ_IMPORT_MARKER_H
#define KTRACE_READ_IMPORT_MARKER_H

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
 * If the kernel's @event carries a program's, turns it into that and stores its ktrace_tracefs_copy_key()
 * in @copy_key; else stores 0. Returns 0 or -ENOMEM.
 */
int ktrace_markers_unwrap(struct ktrace_markers *markers, struct ktrace_read_event *event,
			  __u64 *copy_key);
void ktrace_markers_clear(struct ktrace_markers *markers);

#endif
