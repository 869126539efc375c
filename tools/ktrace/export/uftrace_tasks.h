/* SPDX-License-Identifier: MIT */
/*
 * The per-task files of a uftrace folder. A record holds its depth, which is known only once no
 * span around it can leave the thread any more. So all records first go to one spool file.
 */
#ifndef KTRACE_EXPORT_UFTRACE_TASKS_H
#define KTRACE_EXPORT_UFTRACE_TASKS_H

#include "tracks.h"

#define UFTRACE_MAX_DEPTH 1024

enum uftrace_kind {
	/* As uftrace numbers them */
	UFTRACE_ENTRY,
	UFTRACE_EXIT,
	UFTRACE_LOST,
	UFTRACE_EVENT,

	UFTRACE_WITHDRAWN,
};

struct uftrace_task {
	__u32 pid;
	__u32 tid;
	__u64 depth;
	struct ktrace_buffer callers; /* entries that go before all else, the innermost first */
};

struct uftrace_tasks {
	struct export_output *output;
	struct export_file spool;
	struct ktrace_map by_tid;
	struct ktrace_array all; /* in the order of their first records */
	struct uftrace_task *recent;
};

void uftrace_tasks_open(struct uftrace_tasks *tasks, struct export_output *output);
/* Returns a ticket for uftrace_tasks_withdraw(), which is not 0. */
__u64 uftrace_tasks_add(struct uftrace_tasks *tasks, const struct track *track,
			enum uftrace_kind kind, __u64 ts, __u64 address);
void uftrace_tasks_withdraw(struct uftrace_tasks *tasks, __u64 ticket);
/* Adds an entry before all that the task has so far. */
void uftrace_tasks_enclose(struct uftrace_tasks *tasks, const struct track *track, __u64 ts,
			   __u64 address);
/* Writes each task's file. */
void uftrace_tasks_close(struct uftrace_tasks *tasks);

#endif
