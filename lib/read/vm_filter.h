/* SPDX-License-Identifier: MIT */
/*
 * Chooses one VM's events, or some processes'. What other threads write about them passes too, so
 * that they keep the figures that they have in the whole trace: a wake-up of one of their threads or
 * a switch to it, the switches that happen while one waits for a CPU, and the block layer's work on
 * the sectors that they asked for.
 */
#ifndef KTRACE_READ_VM_FILTER_H
#define KTRACE_READ_VM_FILTER_H

#include "filter.h"
#include "instances.h"
#include "sectors.h"
#include "source.h"

/* Set the first three members and .instances.catalog, and zero the rest. */
struct ktrace_vm_filter {
	struct ktrace_reader *reader;
	const char *instance; /* a string of the reader's catalog, or NULL for any */
	struct ktrace_filter processes; /* only its pids are used */

	struct ktrace_instances instances;
	struct ktrace_map waiting; /* the chosen threads that are waiting for a CPU */
	struct ktrace_sectors sectors;
	bool has_read_ahead; /* set it to keep the filter from doing so */
	bool has_matched;
};

/* Takes every event. Returns 1 if it passes, 0, or the result of ktrace_reader_fail(). */
int ktrace_vm_filter_judge(struct ktrace_vm_filter *filter, const struct ktrace_read_event *event);
bool ktrace_vm_filter_has_thread(const struct ktrace_vm_filter *filter, __u64 tid);
/* At the end: warns if no event was of the instance, and names those that there are. */
void ktrace_vm_filter_sum_up(const struct ktrace_vm_filter *filter);
void ktrace_vm_filter_clear(struct ktrace_vm_filter *filter);

#endif
