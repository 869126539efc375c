/* SPDX-License-Identifier: MIT */
/* Holds bytes for later: in memory up to a budget, and past that in a temporary file. */
#ifndef KTRACE_UTIL_SPILL_H
#define KTRACE_UTIL_SPILL_H

#include "common/abi/base.h"

#define KTRACE_SPILL_BUDGET (64U << 20)

struct ktrace_spill_zone;

/* Zeroed, it is empty. */
struct ktrace_spill {
	size_t in_memory;
	size_t in_file;
	__u64 file_end;
	struct ktrace_spill_zone *zone; /* that ends there and takes more, or NULL */
	int fd;
	bool has_file;
	bool file_failed; /* then all stays in memory */
};

struct ktrace_spilled {
	void *data; /* NULL while in the file */
	struct ktrace_spill_zone *zone; /* of the file */
	__u64 offset;
	__u32 length;
};

int ktrace_spill_put(struct ktrace_spill *spill, struct ktrace_spilled *spilled, const void *data,
		     __u32 length);
/* Brings it into memory, at .data. */
int ktrace_spill_load(struct ktrace_spill *spill, struct ktrace_spilled *spilled);
void ktrace_spill_drop(struct ktrace_spill *spill, struct ktrace_spilled *spilled);
/* After all has been dropped. */
void ktrace_spill_clear(struct ktrace_spill *spill);

#endif
