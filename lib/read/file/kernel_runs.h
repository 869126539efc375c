/* SPDX-License-Identifier: MIT */
/*
 * The tail of a KTRACE_ITEM_KERNEL: runs of entries out of one CPU's pages, as the kernel wrote them.
 * A record names only its tid, so each run says who the thread of its first record is. That holds for
 * the rest of the item, until another run takes the thread's slot. An item therefore reads the same
 * whatever came before it, as in one part of a rotated recording.
 */
#ifndef KTRACE_READ_FILE_KERNEL_RUNS_H
#define KTRACE_READ_FILE_KERNEL_RUNS_H

#include "codec.h"
#include "read/kernel/entries.h"
#include "read/threads.h"

/* A thread's slot is its tid modulo this. */
#define KTRACE_KERNEL_SLOTS 64

struct ktrace_kernel_run {
	struct ktrace_kernel_entries entries;
	struct ktrace_known_thread thread;
	const struct ktrace_read_producer *producer; /* or NULL */
};

struct ktrace_kernel_slot {
	__u32 tid;
	struct ktrace_known_thread thread; /* its .comm is NULL in an empty slot */
	const struct ktrace_read_producer *producer;
};

/* Appends @run to the item whose first time is @first. 0 or -ENOMEM. */
int ktrace_kernel_run_put(struct ktrace_buffer *bytes, __u64 first,
			  const struct ktrace_kernel_run *run);

/* Reads an item's records one by one. Set .scan and .first, and zero the rest. */
struct ktrace_kernel_runs {
	struct ktrace_scan scan;
	__u64 first;
	struct ktrace_kernel_run run;
	struct ktrace_kernel_record record; /* of .run; its .data is NULL if there is none */
	const struct ktrace_kernel_slot *owner; /* of the record; NULL if no run has named it */
	struct ktrace_kernel_slot slots[KTRACE_KERNEL_SLOTS];
};

/* Moves to the next record. Damage ends the records. 0 or -ENOMEM. */
int ktrace_kernel_runs_next(struct ktrace_kernel_runs *runs,
			    const struct ktrace_codec_tables *tables);

#endif
