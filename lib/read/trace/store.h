/* SPDX-License-Identifier: MIT */
/* Holds bytes for later: in memory up to a budget, and past that in a temporary file. */
#ifndef KTRACE_READ_TRACE_STORE_H
#define KTRACE_READ_TRACE_STORE_H

#include "common/base.h"

#define KTRACE_STORE_BUDGET (64U << 20)

/* Zeroed, it is empty. */
struct ktrace_store {
	size_t in_memory;
	size_t in_file;
	__u64 file_end;
	int fd;
	bool has_file;
	bool file_failed; /* then all stays in memory */
};

struct ktrace_stored {
	void *data; /* NULL while in the file */
	__u64 offset;
	__u32 length;
};

int ktrace_store_put(struct ktrace_store *store, struct ktrace_stored *stored, const void *data,
		     __u32 length);
/* Brings it into memory, at .data. */
int ktrace_store_load(struct ktrace_store *store, struct ktrace_stored *stored);
void ktrace_store_drop(struct ktrace_store *store, struct ktrace_stored *stored);
/* After all has been dropped. */
void ktrace_store_clear(struct ktrace_store *store);

#endif
