/* SPDX-License-Identifier: MIT */
/*
 * An export is written under a temporary name, and gets its own once it is whole. However the
 * program ends before that, short of SIGKILL, what was written goes and an older output stays.
 */
#ifndef KTRACE_EXPORT_OUTPUT_H
#define KTRACE_EXPORT_OUTPUT_H

#include "cli.h"
#include "common/text.h"

#define EXPORT_BATCH (256U << 10)

/* What a format writes. */
struct export_shape {
	bool is_text;
	const char *landmark; /* for a folder: a file that tells it from other folders */
	const char *companion; /* for two files: what the second adds to the first's name */
	const char *poison; /* ends a failed export to a pipe, so that it cannot pass for whole */
};

/* A file being written. .text has room for whatever one event becomes. */
struct export_file {
	struct ktrace_text text;
	__u64 written;
	int fd;
};

struct export_target {
	char *path; /* NULL if it is written in place */
	char *staged;
	int fd;
};

struct export_output {
	const struct export_shape *shape;
	const char *name; /* for messages */
	bool force;
	struct export_target main;
	struct export_target companion;
};

/* There is one output at a time. All calls end the program, with a message, if they fail. */
struct export_output *export_output_open(const char *path, const struct export_shape *shape,
					 bool force);
void export_output_commit(struct export_output *output);

/* A file in the output's folder, for reading and writing. It is made if it is not there. */
int export_output_member(const struct export_output *output, const char *name, int flags);
void export_write(int fd, const void *data, size_t size);
void export_close(int fd);
/* Says that the output cannot be written, by errno. */
_Noreturn void export_fail(void);

/* The file takes @fd over. */
void export_file_open(struct export_file *file, int fd);
void export_file_flush(struct export_file *file);
void export_file_close(struct export_file *file);

/* Call it between events. */
static inline void export_file_pace(struct export_file *file)
{
	if (file->text.length >= EXPORT_BATCH)
		export_file_flush(file);
}

#endif
