/* SPDX-License-Identifier: MIT */
/* Reads an instance's per-CPU buffers as one stream in time order, a page at a time. */
#ifndef KTRACE_READ_KERNEL_BUFFERS_H
#define KTRACE_READ_KERNEL_BUFFERS_H

#include "instance.h"
#include "read/timeline/heap.h"
#include "symbolic.h"

struct ktrace_kernel_buffers {
	struct ktrace_instance *instance;
	struct ktrace_kernel_cpu *cpus;
	int nr_cpus;
	size_t page_size;
	struct ktrace_heap heap; /* the CPUs that have a record */
	struct ktrace_kernel_cpu *used; /* gave the last record, and has yet to move on */
	__u64 busiest; /* the most bytes that one CPU has given since the last poll */
};

/* @buffers is zeroed. Returns 0 or a negative errno; close it either way. */
int ktrace_kernel_buffers_open(struct ktrace_kernel_buffers *buffers,
			       struct ktrace_instance *instance);
void ktrace_kernel_buffers_close(struct ktrace_kernel_buffers *buffers);

/* Looks again at the CPUs that had nothing. Returns 0 or a negative errno. */
int ktrace_kernel_buffers_poll(struct ktrace_kernel_buffers *buffers);

/*
 * Gives the oldest record, unless it is later than @horizon, and how many were lost just before it.
 * It lasts until the next call of either function. Returns 1, 0 for none, or a negative errno.
 */
int ktrace_kernel_buffers_next(struct ktrace_kernel_buffers *buffers, __u64 horizon,
			       struct ktrace_kernel_record *record, __u64 *lost);

#endif
