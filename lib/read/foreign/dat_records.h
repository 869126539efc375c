/* SPDX-License-Identifier: MIT */
/* The records of all of a trace.dat's buffers and CPUs, in time order, through libtracecmd. */
#ifndef KTRACE_READ_FOREIGN_DAT_RECORDS_H
#define KTRACE_READ_FOREIGN_DAT_RECORDS_H

#include <trace-cmd.h>

#include "read/timeline/heap.h"

struct ktrace_dat_records {
	struct ktrace_array handles; /* the top buffer's first */
	struct ktrace_array lanes;
	struct ktrace_heap heap;
	struct ktrace_dat_lane *used; /* gave the last record, and has yet to move on */
};

struct ktrace_dat_rehearsal {
	__u64 records; /* that can be read */
	bool opened;
	bool finished;
};

/*
 * libtracecmd trusts its input: on a damaged file it crashes, loops, or prints to stdout. This
 * reads the whole file in a child process, to learn how far it is safe. Returns 0 or -errno.
 */
int ktrace_dat_rehearse(int fd, struct ktrace_dat_rehearsal *rehearsal);

/* @records is zeroed. Returns 0, -EBADMSG or -ENOMEM; close it either way. */
int ktrace_dat_records_open(struct ktrace_dat_records *records, int fd);
/* NULL at the end. The record lasts until the next call. */
const struct tep_record *ktrace_dat_records_next(struct ktrace_dat_records *records);
void ktrace_dat_records_close(struct ktrace_dat_records *records);

static inline struct tep_handle *ktrace_dat_records_tep(const struct ktrace_dat_records *records)
{
	return tracecmd_get_tep(ktrace_array_get(&records->handles, 0));
}

#endif
