/* SPDX-License-Identifier: MIT */
/* What a uftrace directory says of its processes, their memory and their symbols. */
#ifndef KTRACE_READ_IMPORT_UFTRACE_TASKS_H
#define KTRACE_READ_IMPORT_UFTRACE_TASKS_H

#include "stream.h"

/* One program image: exec starts another, and a forked child goes on with its parent's. */
struct ktrace_uftrace_session {
	__u64 began;
	const char *id; /* as it is written, which is how its map's file is named */
	const struct ktrace_read_producer *producer;
	struct ktrace_uftrace_session *next; /* of the same process */
	struct ktrace_buffer modules;
	bool has_map;
	struct ktrace_map types[2]; /* of entries and of exits, by address */
};

/* Set the first two members, and zero the rest. */
struct ktrace_uftrace_tasks {
	struct ktrace_catalog *catalog;
	int dir;
	struct ktrace_map tasks; /* by tid */
	struct ktrace_map sessions; /* by ID */
	struct ktrace_map tables; /* of symbols, by a module's path */
	struct ktrace_uftrace_session unknown;
	__u64 unnamed; /* addresses that no symbol covers */
};

/* Calls @take for each line of a file in @dir. Returns 0, its error, or the file's. */
int ktrace_uftrace_read_lines(int dir, const char *name,
			      int (*take)(void *context, struct ktrace_slice line), void *context);

/* Reads task.txt. Returns 0 or a negative errno. */
int ktrace_uftrace_tasks_load(struct ktrace_uftrace_tasks *tasks);
void ktrace_uftrace_tasks_clear(struct ktrace_uftrace_tasks *tasks);

__u32 ktrace_uftrace_pid(const struct ktrace_uftrace_tasks *tasks, __u32 tid);
/* The session that @pid is in at @time, and in @until when that ends. Never NULL. */
struct ktrace_uftrace_session *ktrace_uftrace_session(struct ktrace_uftrace_tasks *tasks, __u32 pid,
						      __u64 time, __u64 *until);

/* The type of a function's entries or exits, or NULL when memory runs out. */
const struct ktrace_read_type *ktrace_uftrace_type(struct ktrace_uftrace_tasks *tasks,
						   struct ktrace_uftrace_session *session,
						   __u64 address, bool is_exit);

#endif
