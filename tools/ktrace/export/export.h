/* SPDX-License-Identifier: MIT */
/*
 * What the formats of ktrace export share. A new format is a file, and a row in export.c. A failed
 * write or allocation ends the program, which takes the unfinished output away.
 */
#ifndef KTRACE_EXPORT_H
#define KTRACE_EXPORT_H

#include "cli/requests.h"
#include "output.h"
#include "read/source.h"

struct export_job {
	struct ktrace_reader *reader;
	struct export_output *output;
	struct cli_requests requests; /* for the tables */
	__u64 start; /* the first event's time, or 0 if there is none */
	__u64 end; /* the latest event's; it goes back only with .keeps_times */
	__u64 epoch_offset; /* how far the wall clock is ahead, or 0 if that is unknown */
	bool has_requests; /* the format has written some; they may be chosen though no event is */
};

struct export_format {
	const char *name;
	struct cli_output_shape shape;
	const char *companion; /* for two files: what the second adds to the first's name */
	bool keeps_times; /* it takes times that go back after a reboot */
	__u32 read_flags; /* KTRACE_READ_BACKGROUND, or 0 */
	void *(*open)(struct export_job *job); /* returns the state that the others get */
	void (*put)(void *state, const struct ktrace_read_event *event);
	void (*close)(void *state); /* completes the output, and frees the state */
};

extern const struct export_format export_perfetto, export_chrome, export_uftrace, export_ctf,
	export_simpletrace, export_folded, export_sqlite, export_csv;

#define export_new(type) ((type *)cli_need(calloc(1, sizeof(type))))
#define export_literal(out, text) ktrace_text_add(out, "" text, sizeof(text) - 1)

/* Takes what a container's call returned, which can only have run out of memory. */
static inline void export_need(int error)
{
	if (error)
		cli_need(NULL);
}

/* The one copy of @text. It lasts as long as the reader. */
static inline const char *export_string(const struct export_job *job, const char *text,
					size_t length)
{
	return cli_need(
		(void *)ktrace_catalog_string(ktrace_reader_catalog(job->reader), text, length));
}

#endif
