/* SPDX-License-Identifier: MIT */
/*
 * All of a trace.dat but its records. ktrace reads the file itself: libtracecmd crashes or loops on
 * a damaged one, prints, and does not tell the clock's name.
 */
#ifndef KTRACE_READ_IMPORT_DAT_HEADER_H
#define KTRACE_READ_IMPORT_DAT_HEADER_H

#include "dat_contents.h"
#include "read/source.h"

#define KTRACE_DAT_MAGIC "\x17\x08\x44tracing"
#define KTRACE_DAT_MAX_CPUS 8192
#define KTRACE_DAT_MAX_GUESTS 64

/* A VM whose agent took part in the recording. */
struct ktrace_dat_guest {
	__u64 trace_id; /* of the guest's own file */
	__u32 first_tid; /* the host's thread of its first vCPU */
	char name[KTRACE_DAT_NAME_SIZE];
};

struct ktrace_dat_header {
	__u64 version;
	__u64 data_size; /* of all CPUs' data, perhaps compressed */
	char clock[KTRACE_DAT_NAME_SIZE]; /* of the buffers that have data */
	char other_clock[KTRACE_DAT_NAME_SIZE]; /* if they disagree; else empty */
	bool has_date; /* the times get turned into the wall clock's */
	bool has_tsc_rate; /* the TSC gets turned into ns */
	bool is_text; /* a latency tracer's report */
	bool is_from_agent; /* it is a guest's, and its times get shifted to the host's clock */
	__u64 trace_id;
	size_t nr_guests;
	struct ktrace_dat_guest guests[KTRACE_DAT_MAX_GUESTS];
};

/*
 * Returns 0; -ENODATA if the file, of @size bytes, is cut short; -EBADMSG if it is damaged;
 * -EPROTONOSUPPORT for a version other than 6 and 7; -ENOTSUP for an unknown compression; -E2BIG
 * past KTRACE_DAT_MAX_MEMORY; or -ENOMEM. @contents is zeroed, or NULL; clear it either way.
 */
int ktrace_dat_read_header(int fd, __u64 size, struct ktrace_dat_header *header,
			   struct ktrace_dat_contents *contents);
/* Returns whether @input is a trace.dat with a sound header. */
bool ktrace_dat_peek(const struct ktrace_input *input, struct ktrace_dat_header *header);

#endif
