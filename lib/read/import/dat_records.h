/* SPDX-License-Identifier: MIT */
/*
 * The records of all of a trace.dat's buffers and CPUs, in time order. Each CPU's data is a run of
 * the kernel's ring buffer pages, as they are or compressed in chunks. A page that makes no sense is
 * skipped from there on, and so is the rest of a CPU's data after a chunk that does not expand.
 */
#ifndef KTRACE_READ_IMPORT_DAT_RECORDS_H
#define KTRACE_READ_IMPORT_DAT_RECORDS_H

#include "dat_header.h"
#include "util/heap.h"

struct ktrace_dat_record {
	struct ktrace_kernel_record kernel;
	__s64 lost; /* just before it; -1 if the kernel did not count them */
};

/* Set the first two members, and zero the rest. */
struct ktrace_dat_records {
	int fd;
	const struct ktrace_dat_contents *contents;

	struct ktrace_array cursors;
	struct ktrace_heap heap;
	struct ktrace_dat_cursor *used; /* gave the last record, and has yet to move on */
	size_t memory; /* that the cursors hold */
	__u64 bytes_read;
	__u64 damaged; /* pages and chunks */
	int error; /* -ENOMEM, or -E2BIG past KTRACE_DAT_MAX_MEMORY: it ends the records */
};

void ktrace_dat_records_open(struct ktrace_dat_records *records);
/* NULL at the end. The record lasts until the next call. */
struct ktrace_dat_record *ktrace_dat_records_next(struct ktrace_dat_records *records);
void ktrace_dat_records_close(struct ktrace_dat_records *records);

#endif
