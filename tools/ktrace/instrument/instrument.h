/* SPDX-License-Identifier: MIT */
/*
 * ktrace instrument. A child process parses each translation unit and reports findings about the
 * chosen files in it. Files are written only when all are in, so every unit sees the same text.
 */
#ifndef KTRACE_INSTRUMENT_H
#define KTRACE_INSTRUMENT_H

#include <sys/stat.h>

#include "cli/cli.h"
#include "libclang.h"
#include "util/map.h"

#define MARKER_NAME "KTRACE_FUNCTION"
#define MARKER MARKER_NAME "();"
#define INCLUDE_COMMENT "/* ktrace instrument */"
#define INCLUDE_LINE "#include <ktrace.h> " INCLUDE_COMMENT

enum action {
	ACTION_FIX,
	ACTION_CHECK,
	ACTION_STRIP
};

enum language {
	LANGUAGE_C,
	LANGUAGE_CXX,
	LANGUAGE_EITHER /* a .h file */
};

/* Of two findings at one place, the earlier kind holds. */
enum finding_kind {
	FINDING_PARSED, /* the file is part of a unit that has no error */
	FINDING_ERROR, /* .text says why it does not parse */
	FINDING_SKIP, /* .text says why the function must stay as it is */
	FINDING_ADD_INCLUDE, /* only if a line is added too */
	FINDING_ADD_LINE,
	FINDING_REMOVE_INCLUDE,
	FINDING_REMOVE_LINE,
	FINDING_WARNING,
};

struct finding {
	uint32_t file; /* an index in .files */
	uint32_t kind;
	uint32_t place; /* the function's brace, or else .offset */
	uint32_t line;
	uint32_t offset; /* .text replaces .length bytes from here */
	uint32_t length;
	char function[256];
	char text[1024];
};

struct file {
	uint32_t index;
	char *name; /* as the user would write it */
	char *path; /* absolute */
	struct stat stat; /* from before any parsing */
	enum language language;
	bool is_header;
	bool parsed;
	char *error;
	struct ktrace_map findings; /* about places */
};

struct job {
	enum action action;
	bool verbose;
	unsigned int workers;
	struct ktrace_array paths; /* these five hold strings */
	struct ktrace_array excludes;
	struct ktrace_array excluded_functions;
	struct ktrace_array flags;
	struct ktrace_array guessed_paths; /* pairs of an option and a folder for headers */
	const char *database_path;
	CXCompilationDatabase database;
	struct ktrace_array files;
	struct ktrace_map files_by_inode;
};

static inline void list_add(struct ktrace_array *list, const void *item)
{
	if (ktrace_array_add(list, (void *)item))
		cli_need(NULL);
}

/* These return 0, or EXIT_FAILURE after a message. */
int files_collect(struct job *job);
int flags_prepare(struct job *job);
int workers_run(struct job *job);
int edits_finish(struct job *job);

struct file *files_find(const struct job *job, uint64_t device, uint64_t inode);
/* Says how many of the files that did not parse are other architectures', and returns that. */
size_t foreign_explain(const struct job *job);

/* The rest runs in a child, which leaves its memory for the exit to free. */

/* The compiler's arguments, for each @attempt from 0 until it returns false. It may change folder. */
bool flags_for(const struct job *job, const struct file *file, int attempt,
	       struct ktrace_array *flags, bool *is_cxx);
/* Parses @file, and writes findings to @out. */
void unit_examine(const struct job *job, const struct file *file, FILE *out);

#endif
