/* SPDX-License-Identifier: MIT */
/*
 * The file or folder that a command writes. It is made under a temporary name beside its own, and
 * gets its own by a rename when it is committed. However the program ends before that, short of
 * SIGKILL, what was written goes and an older output stays. A pipe or a device is written in place.
 *
 * An output holds what programs traced, so it is as private as their rings: only its owner can read it.
 * Under sudo, that is the user who ran it, if the output is in their folder or in one like /tmp.
 */
#ifndef KTRACE_CLI_OUTPUT_H
#define KTRACE_CLI_OUTPUT_H

#include "cli.h"

/* What kind of thing is written. Zeroed, it is one binary file. */
struct cli_output_shape {
	bool is_text;
	/* For a folder: globs for all its files, and then NULL. The first is in every such folder. */
	const char *const *members;
	const char *
		failure_trailer; /* ends a failed output to a pipe, so that it cannot pass for whole */
};

/* Zeroed, it is closed. It must stay at its address until it is committed or closed. */
struct cli_output {
	const struct cli_output_shape *shape;
	char *name; /* for messages; NULL while it is closed */
	int fd; /* of the file, or of the folder */
	bool force;
	bool defers_force; /* the older file stays aside until cli_output_settle() */

	/* Private. */
	char *path; /* NULL if it is written in place */
	char *staged;
	char *aside; /* the older file, under .defers_force */
	struct cli_output *next_pending;
};

/* Names an input that an option gave. The two calls below count it among their @inputs. */
void cli_output_spare(const char *input);
/* Whether @path is one of the @inputs, which a message has then said. Either may be "-". */
bool cli_output_is_input(const char *path, int count, char *const *inputs);
/* The same, but it ends the program, with the status of a usage error. */
void cli_output_refuse_inputs(const char *path, int count, char *const *inputs);

/*
 * The calls below return 0, or a negative errno after a message.
 *
 * "-" is the standard output. A NULL @shape is a zeroed one.
 */
int cli_output_open(struct cli_output *output, const char *path,
		    const struct cli_output_shape *shape, bool force);
/*
 * Gives the output its name. An older one becomes PATH.old, PATH.old2 and so on, unless .force says
 * to replace it. The descriptor stays open, so a recording can commit once it has begun, and go on.
 */
int cli_output_commit(struct cli_output *output);
/* Removes the older file that .defers_force has kept if this one @is_good, and else names it. */
void cli_output_settle(struct cli_output *output, bool is_good);
/* Closes the descriptor, and commits only then: some file systems report a full disk that late. */
int cli_output_finish(struct cli_output *output);
/* Says that the output cannot be written. Returns @error. */
int cli_output_fail(const struct cli_output *output, int error);

/* Removes an output that was not committed. Returns 0 or close()'s negative errno, with no message. */
int cli_output_close(struct cli_output *output);

/* Writes all of @size, also to a descriptor that does not block. Returns 0 or a negative errno. */
int cli_write(int fd, const void *data, size_t size);

#endif
