/* SPDX-License-Identifier: MIT */
/* Copies this producer's rings into a trace file. One thread at a time; async-signal-safe. */
#ifndef KTRACE_WRITE_BACKENDS_FILE_WRITER_H
#define KTRACE_WRITE_BACKENDS_FILE_WRITER_H

#include "backend_fd.h"
#include "common/ring.h"

/* Which entries of a table the file has. */
struct ktrace_file_copied {
	__u8 bits[65536 / 8];
};

/* How far the file has got. Forked children share it, as they do the rings and the descriptor. */
struct ktrace_file_progress {
	__u64 held_since; /* the lock between processes: CLOCK_MONOTONIC ns, or 0 */
	bool paused;
	bool is_complete; /* the last chunk is the closing one */
	int error; /* at which writing stopped */
	__u32 salt;
	__u32 object_bytes;
	__u64 watermark;
	__u64 unclaimed;
	__u64 capped;
	struct ktrace_item_producer producer;
	char instance[KTRACE_MAX_INSTANCE + 1];
	struct ktrace_file_copied schemas;
	struct ktrace_file_copied identities;
	struct ktrace_ring_cursor cursors[]; /* by ring */
};

void ktrace_file_write_start(struct ktrace_file_progress *progress,
			     const struct ktrace_backend_fd *output);
/* Passes over what the rings hold, which then is not lost either. */
void ktrace_file_skip_records(struct ktrace_file_progress *progress);
void ktrace_file_write_records(struct ktrace_file_progress *progress,
			       const struct ktrace_backend_fd *output);
void ktrace_file_write_end(struct ktrace_file_progress *progress,
			   const struct ktrace_backend_fd *output);

#endif
