/* SPDX-License-Identifier: MIT */
/*
 * What a trace.dat says of its clock and its length. libtracecmd reads the same options, but its
 * public interface does not tell.
 */
#ifndef KTRACE_READ_FOREIGN_DAT_HEADER_H
#define KTRACE_READ_FOREIGN_DAT_HEADER_H

#include "common/base.h"

#define KTRACE_DAT_MAGIC "\x17\x08\x44tracing"
#define KTRACE_DAT_MAX_CPUS 8192
#define KTRACE_DAT_CLOCK_SIZE 24

struct ktrace_dat_header {
	__u64 version;
	__u64 data_size; /* of all CPUs' data, perhaps compressed */
	char clock[KTRACE_DAT_CLOCK_SIZE]; /* of the buffers that have data */
	char other_clock[KTRACE_DAT_CLOCK_SIZE]; /* if they disagree; else empty */
	bool has_date; /* libtracecmd gives wall-clock times */
	bool has_tsc_rate; /* and turns the TSC into ns */
	bool is_text; /* a latency tracer's report */
};

/*
 * Returns 0; -ENODATA if the file, of @size bytes, is cut short; -EBADMSG if it is damaged; or
 * -EPROTONOSUPPORT for a version other than 6 and 7.
 */
int ktrace_dat_read_header(int fd, __u64 size, struct ktrace_dat_header *header);

#endif
