/* SPDX-License-Identifier: MIT */
/* Reads an instance's per-CPU buffers a page at a time, and says whose records come next in time. */
#ifndef KTRACE_RECORD_KERNEL_BUFFERS_H
#define KTRACE_RECORD_KERNEL_BUFFERS_H

#include "instance.h"
#include "read/kernel/entries.h"
#include "util/heap.h"

struct ktrace_kernel_cpu {
	int number;
	struct ktrace_kernel_entries entries; /* of .page, which the caller has yet to take */
	__u64 lost; /* before those; the caller zeroes it */
	__u64 next_time; /* of their first record */

	/* Private. */
	int fd; /* -1 for a CPU that has no buffer */
	__u64 *page;
	bool is_in_line; /* it is in the heap, or has the turn */
	__u64 overrun; /* the kernel's count, as of the last loss */
	__u64 bytes; /* since the last poll */
};

struct ktrace_kernel_buffers {
	struct ktrace_instance *instance;
	struct ktrace_kernel_cpu *cpus;
	int nr_cpus;
	size_t page_size;
	struct ktrace_heap heap; /* the CPUs that have a record */
	struct ktrace_kernel_cpu *turn; /* the one whose records are being taken */
	__u64 until; /* up to this time, no other CPU has an older one */
	__u64 busiest; /* the most bytes that one CPU has given since the last poll */
};

/* @buffers is zeroed. Returns 0 or a negative errno; close it either way. */
int ktrace_kernel_buffers_open(struct ktrace_kernel_buffers *buffers,
			       struct ktrace_instance *instance);
void ktrace_kernel_buffers_close(struct ktrace_kernel_buffers *buffers);

/* Looks again at the CPUs that had nothing. Returns 0 or a negative errno. */
int ktrace_kernel_buffers_poll(struct ktrace_kernel_buffers *buffers);

/*
 * Gives the turn to the CPU with the oldest record, unless that is later than @horizon. The caller
 * then takes its records up to .until. A page lasts until the call after its last record has been
 * taken. Returns 1, 0 for none, or a negative errno.
 */
int ktrace_kernel_buffers_next(struct ktrace_kernel_buffers *buffers, __u64 horizon);

#endif
