/* SPDX-License-Identifier: MIT */
/*
 * Probes give events from a program that was not built on ktrace. The kernel puts a breakpoint at a
 * function or at a USDT site, and writes each hit to tracefs with the values that it was told to
 * fetch. This folder finds those places in a program's files (probe.c, usdt.c), defines and removes
 * the kernel's events for them (uprobes.c), and knows which of them follow a VMM's disk requests
 * (vmm.c).
 */
#ifndef KTRACE_RECORD_PROBES_PROBE_H
#define KTRACE_RECORD_PROBES_PROBE_H

#include "read/symbols/image.h"
#include "util/map.h"

/* What to probe. */
struct ktrace_probe_spec {
	const char *symbol; /* a function's name, or a USDT site's */
	const char *provider; /* for USDT; NULL for any */
	const char *category; /* in the trace; NULL for the provider, or "probe" */
	const char *name; /* in the trace; NULL for .symbol */
	/*
	 * A list with commas. NAME[:TYPE] names the next argument, and _ skips it. NAME=FETCH is in
	 * the syntax of uprobe_events, with $1 to $6 for a function's arguments. NULL gives all the
	 * arguments of a USDT site, and none of a function.
	 */
	const char *arguments;
	const char *filter; /* in tracefs's syntax, or NULL */
	unsigned int nr_arguments; /* unless 0, only USDT sites that have so many */
	bool is_return;
};

/* One breakpoint. */
struct ktrace_probe {
	char *category;
	char *name;
	char *definition; /* what follows the event's name in uprobe_events */
	const char *filter;
	bool is_return;
};

/*
 * Both add a struct ktrace_probe to @probes for each place in @image, which the kernel can open as
 * @path. They return how many that is, -EINVAL for bad .arguments, or -ENOMEM.
 */
int ktrace_probes_find_function(struct ktrace_array *probes, const struct ktrace_image *image,
				const char *path, const struct ktrace_probe_spec *spec);
int ktrace_probes_find_usdt(struct ktrace_array *probes, const struct ktrace_image *image,
			    const char *path, const struct ktrace_probe_spec *spec);
void ktrace_probes_clear(struct ktrace_array *probes);

/* For those two. */

#define KTRACE_PROBE_MAX_ARGUMENTS 12

struct ktrace_probe_place {
	const char *category;
	__u64 address; /* as linked */
	__u64 semaphore; /* likewise, or 0 */
	unsigned int nr_arguments;
	struct {
		char fetch[48]; /* empty if the kernel cannot fetch it */
		char type[4];
	} arguments[KTRACE_PROBE_MAX_ARGUMENTS];
};

/* Returns 1, 0 for a place that is not in the file, or as above. */
int ktrace_probes_add(struct ktrace_array *probes, const struct ktrace_image *image,
		      const char *path, const struct ktrace_probe_spec *spec,
		      const struct ktrace_probe_place *place);

#endif
