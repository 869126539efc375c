/* SPDX-License-Identifier: MIT */
/* Reads a file or a pipe from start to end, as bytes or as lines. */
#ifndef KTRACE_READ_IMPORT_STREAM_H
#define KTRACE_READ_IMPORT_STREAM_H

#include "fields.h"
#include "read/source.h"

#define KTRACE_STREAM_MAX_LINE 65536

struct ktrace_stream {
	int fd; /* the caller's; -1 if there is only the head */
	int error; /* a negative errno, which also ends the stream */
	struct ktrace_buffer buffer;
	size_t taken; /* from .buffer */
	__u64 offset; /* of the first byte not taken */
	bool at_end;

	/* Of the last line. */
	__u64 line;
	bool has_no_end;
	bool is_cut;
	size_t unit; /* bytes: 2 in UTF-16 */
	bool big_endian;
	struct ktrace_buffer recoded;
	struct ktrace_buffer joined; /* by ktrace_wrapping_line() */

	__u64 skipped; /* lines that are no events */
	__u64 first_skipped;
};

/* @head is what has been read from @fd already. */
void ktrace_stream_start(struct ktrace_stream *stream, int fd, const void *head, size_t length);
void ktrace_stream_clear(struct ktrace_stream *stream);

/* Reads on until it holds @length bytes, or returns false. */
bool ktrace_stream_need(struct ktrace_stream *stream, size_t length);

/* The next @length bytes, until the next call; or NULL, taking nothing, if there are fewer. */
const void *ktrace_stream_take(struct ktrace_stream *stream, size_t length);

static inline size_t ktrace_stream_held(const struct ktrace_stream *stream)
{
	return stream->buffer.length - stream->taken;
}

/*
 * Gives the next line in UTF-8, less its LF, CRLF or CR and any byte order mark, and cut at
 * KTRACE_STREAM_MAX_LINE. It lasts until the next call. Returns false at the end.
 */
bool ktrace_stream_line(struct ktrace_stream *stream, struct ktrace_slice *line);

/* Notes that the last line is no event. */
void ktrace_stream_skip_line(struct ktrace_stream *stream);
/* At the end: warns of such lines, and of a last line that may be cut short. */
void ktrace_stream_sum_up(const struct ktrace_stream *stream, struct ktrace_reader *reader,
			  const char *name);

#endif
