/* SPDX-License-Identifier: MIT */
/* What it takes to decode a trace.dat's records: where they are, their formats, and their times. */
#ifndef KTRACE_READ_IMPORT_DAT_CONTENTS_H
#define KTRACE_READ_IMPORT_DAT_CONTENTS_H

#include "read/kernel/addresses.h"

#define KTRACE_DAT_NAME_SIZE 64
/* The most that one section may expand to, and the most for all CPUs' pages that are being read. */
#define KTRACE_DAT_MAX_MEMORY (128U << 20)

/* One CPU's data in one buffer. */
struct ktrace_dat_cpu {
	__u64 offset;
	__u64 size;
	__u32 number;
	__u32 page_size;
	bool is_compressed;
};

/* From the guest's @time on, host = (guest + offset << fraction_bits) / ratio. */
struct ktrace_dat_shift {
	__u64 time;
	__u64 offset;
	__u64 ratio;
	__u64 fraction_bits;
};

/* Zeroed, it is empty. */
struct ktrace_dat_contents {
	struct ktrace_kernel_formats formats;
	struct ktrace_kernel_addresses addresses;
	struct ktrace_map thread_names; /* by tid */
	struct ktrace_buffer cpus;
	char compression[KTRACE_DAT_NAME_SIZE];

	struct ktrace_array shifts; /* by CPU, a struct ktrace_buffer of the agent's samples */
	bool interpolates; /* between those samples */
	__u32 tsc_multiplier; /* with .tsc_shift, it turns ticks into ns; 0 for none */
	__u32 tsc_shift;
	__u64 time_offset;
};

void ktrace_dat_contents_clear(struct ktrace_dat_contents *contents);

/* Takes the text of tracefs's saved_cmdlines. Returns 0 or -ENOMEM. */
int ktrace_dat_add_thread_names(struct ktrace_dat_contents *contents, struct ktrace_slice text);

/* Expands @stored bytes of the file to exactly @length. Returns 0, -EBADMSG or -ENOMEM. */
int ktrace_dat_expand(const struct ktrace_dat_contents *contents, int fd, __u64 offset,
		      size_t stored, void *to, size_t length);

/* A record's time, with all the corrections that the file holds. */
__u64 ktrace_dat_time(const struct ktrace_dat_contents *contents, __u32 cpu, __u64 time);

#endif
