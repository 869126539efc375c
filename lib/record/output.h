/* SPDX-License-Identifier: MIT */
/*
 * Appends bytes to a descriptor through io_uring, so that a slow disk does not hold up the copying
 * of rings; with plain writes where that is refused. One write is in flight at a time, so whatever
 * happens, the file is a prefix of what was given.
 */
#ifndef KTRACE_RECORD_OUTPUT_H
#define KTRACE_RECORD_OUTPUT_H

#include "util/map.h"

#define KTRACE_OUTPUT_BLOCKED (-ETIME)

struct io_uring;

struct ktrace_output {
	int fd; /* the caller's; it may be changed after ktrace_output_drain() */
	struct ktrace_buffer queued; /* the caller appends to this */
	int error; /* of the first write that failed; nothing is written after it */
	/*
	 * Asked ten times a second while the caller waits for a write, with the ns since any byte
	 * was taken. True ends the output with KTRACE_OUTPUT_BLOCKED. The caller may set these two.
	 */
	bool (*gives_up)(void *context, __u64 stalled);
	void *context;

	/* Private. */
	struct io_uring *ring;
	struct ktrace_buffer sending;
	size_t sent;
	__s64 position; /* of the write in flight */
	bool in_flight;
	__u64 stalled_since; /* 0 unless the caller is waiting */
};

void ktrace_output_init(struct ktrace_output *output, int fd);
/* Keeps writing going. It waits only if too much is queued. Both return .error. */
int ktrace_output_pump(struct ktrace_output *output);
int ktrace_output_drain(struct ktrace_output *output);
void ktrace_output_clear(struct ktrace_output *output);

#endif
