/* SPDX-License-Identifier: MIT */
/*
 * ktrace top cuts a stream of events into intervals. figures.c sorts what the analysis finds by VM,
 * and at the end of each interval turns it into a frame: the JSON object that --format json prints.
 * tables.c makes text of a frame, and screen.c shows that text in a terminal, so the three forms
 * cannot disagree. Nothing is carried from one interval to the next, except who the VMs are.
 */
#ifndef KTRACE_TOP_FIGURES_H
#define KTRACE_TOP_FIGURES_H

#include "cli/host.h"
#include "read/instances.h"
#include "cli/values.h"

/* Zero it, set .instance and .is_live, and call top_figures_start(). */
struct top_figures {
	const char *instance; /* the only VM to show, or NULL */
	bool is_live; /* so /proc knows the processes */
	struct cli_host host; /* the caller opens and closes it */

	struct ktrace_reader *reader;
	struct analysis *analysis;
	struct ktrace_instances instances;
	struct ktrace_map processes; /* by pid */
	struct ktrace_array vms;
	__u64 unowned_lost; /* events of no one VM, such as the kernel's */
};

void top_figures_start(struct top_figures *figures, struct ktrace_reader *reader);
/* Returns the frame of all that was fed to .analysis since the last call. */
json_t *top_figures_take(struct top_figures *figures, __u64 began, __u64 ended);
void top_figures_free(struct top_figures *figures);

#endif
