/* SPDX-License-Identifier: MIT */
/*
 * Writes items as a trace file. For decoded events, put an encoder in front of its sink; for live
 * producers, a collector. Pieces must come unpacked.
 */
#ifndef KTRACE_RECORD_WRITER_H
#define KTRACE_RECORD_WRITER_H

#include "read/file/sink.h"

#define KTRACE_WRITER_MIN_LIMIT (128U << 10)

/* The sink's error once a file that may not rotate has reached its limit. It can still be ended. */
#define KTRACE_WRITER_FULL (-EXFULL)

struct ktrace_writer_config {
	int fd; /* stays the caller's; a pipe will do */
	int compression; /* zstd's level, or 0 for none */
	__u64 parts_before; /* the first file is the part after this one */
	__u64 limit; /* on a file's bytes, or 0 */
	/* At the limit, once the file is complete: returns the next one's descriptor, or -errno. */
	int (*rotate)(void *context);
	/* As in struct ktrace_output; may be NULL. */
	bool (*gives_up)(void *context, __u64 stalled);
	void *context;
	bool is_live; /* the events happen now, on this machine; a recorder sets this */
	struct ktrace_item_recording recording; /* or else the one that they are from, if known */
	bool is_in_memory; /* .fd never blocks, so it is not worth an io_uring */
};

struct ktrace_writer;

/* These return 0 or a negative errno. After a failed write, all of them return its error. */
int ktrace_writer_new(struct ktrace_writer **result, const struct ktrace_writer_config *config);
/* For a live recording, often: starts writing what has waited for 50 ms. */
int ktrace_writer_tick(struct ktrace_writer *writer);
/* Returns once all is written. */
int ktrace_writer_flush(struct ktrace_writer *writer);
/* Flushes, with the closing chunk. */
int ktrace_writer_end(struct ktrace_writer *writer);
void ktrace_writer_free(struct ktrace_writer *writer);

struct ktrace_sink *ktrace_writer_sink(struct ktrace_writer *writer);
/* Of all files so far. */
__u64 ktrace_writer_bytes(const struct ktrace_writer *writer);

#endif
