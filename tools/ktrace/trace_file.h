/* SPDX-License-Identifier: MIT */
/* Creates the file that a trace is written to. */
#ifndef KTRACE_CLI_TRACE_FILE_H
#define KTRACE_CLI_TRACE_FILE_H

#include <stdbool.h>

struct cli_trace_file {
	char *name; /* for messages; NULL while none is open */
	int fd;
};

/*
 * "-" is the standard output. A file that holds anything is renamed, with a note, unless @force says
 * to replace it. Returns 0, or a negative errno after a message.
 */
int cli_trace_file_open(struct cli_trace_file *file, const char *path, bool force);
/* Returns 0 or a negative errno: some file systems report a full disk only now. */
int cli_trace_file_close(struct cli_trace_file *file);

/*
 * Renames it to PATH.old, PATH.old2 and so on, with a note. A symbolic link stays, and its target
 * moves. Returns 0, or a negative errno after a message.
 */
int cli_move_aside(const char *given);

#endif
