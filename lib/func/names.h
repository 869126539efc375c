/* SPDX-License-Identifier: MIT */
/*
 * Functions' names and source files, for rules to match. A traced program has neither libelf nor a
 * safe malloc(), so this reads the little that it needs itself. Only opening and closing make system
 * calls.
 */
#ifndef KTRACE_FUNC_NAMES_H
#define KTRACE_FUNC_NAMES_H

#include "write/producer.h"

#pragma GCC visibility push(hidden)

#define KTRACE_NAME_ROOM 1024

struct ktrace_build_id {
	const __u8 *bytes;
	size_t length;
	size_t offset; /* in the file */
};

struct ktrace_slice {
	const __u8 *data;
	size_t size;
};

struct ktrace_name {
	__u64 address;
	__u32 size;
	bool is_local;
	const char *symbol;
	const char *path[3]; /* the build's directory, the file's, and the file; each may be NULL */
};

/* Zeroed, it knows no name. */
struct ktrace_names {
	struct ktrace_slice files[2]; /* the object, and its separate debug file */
	struct ktrace_slice symbols;
	struct ktrace_slice strings;
	struct ktrace_slice lines;
	struct ktrace_slice line_strings;
	struct ktrace_slice debug_strings;
	struct ktrace_name *table; /* by address */
	size_t count;
	bool is_prepared;
	bool has_paths;
};

/* names_file.c; the lock is held. */
void ktrace_names_open(struct ktrace_names *names, const char *path,
		       const struct ktrace_build_id *id);
void ktrace_names_close(struct ktrace_names *names);
/* NULL unless a whole string starts there. */
const char *ktrace_slice_string(const struct ktrace_slice *slice, __u64 offset);

/* names.c. The first needs the lock, and the others need it to have been called. */
void ktrace_names_prepare(struct ktrace_names *names, bool with_paths);
/* The first function at or after @address, which may be the end of the table. */
struct ktrace_name *ktrace_names_from(const struct ktrace_names *names, __u64 address);
const struct ktrace_name *ktrace_names_find(const struct ktrace_names *names, __u64 address);
void ktrace_name_path(char *path, size_t room, const struct ktrace_name *name);

static inline bool ktrace_names_are_prepared(const struct ktrace_names *names)
{
	return __atomic_load_n(&names->is_prepared, __ATOMIC_ACQUIRE);
}

/* line_table.c: fills in the paths. */
void ktrace_names_read_lines(struct ktrace_names *names);

/* demangle.c: the name that the tools show. One that is too long loses its template arguments. */
void ktrace_demangle(char *name, size_t room, const char *symbol);

#pragma GCC visibility pop

#endif
