/* SPDX-License-Identifier: MIT */
/* What the formats write through. All these calls end the program, with a message, if they fail. */
#ifndef KTRACE_EXPORT_OUTPUT_H
#define KTRACE_EXPORT_OUTPUT_H

#include "cli/output.h"
#include "common/format/text.h"

#define EXPORT_BATCH (256U << 10)

/* A file being written. .text has room for whatever one event becomes. */
struct export_file {
	struct ktrace_text text;
	__u64 written;
	int fd;
};

/* There is one output at a time. @companion is what a second file adds to the first's name, or NULL. */
struct export_output {
	struct cli_output main;
	struct cli_output companion;
};

struct export_output *export_output_open(const char *path, const struct cli_output_shape *shape,
					 const char *companion, bool force);
void export_output_commit(struct export_output *output);

/* A file in the output's folder, for reading and writing. It is made if it is not there. */
int export_output_member(const struct export_output *output, const char *name, int flags);
void export_write(int fd, const void *data, size_t size);
void export_close(int fd);
/* Says that the output cannot be written, by errno. */
_Noreturn void export_fail(void);

/* The file takes @fd over, unless that is one of the output's own two. */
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
