/* SPDX-License-Identifier: MIT */
/*
 * The folder of incidents and its index, within their limits of size and age. Room is made before a
 * file is written, at the cost of the VM that holds most. A file is written under a hidden name,
 * linked to its own, and entered in the index; only then does the hidden name go. So the next run
 * can tell what a kill has left half done, and undoes it.
 */
#ifndef KTRACE_WATCH_FOLDER_H
#define KTRACE_WATCH_FOLDER_H

#include <errno.h>
#include <jansson.h>

#include "util/map.h"

/* Set the first four, and zero the rest. Times are in ns since the epoch. */
struct watch_folder {
	const char *path;
	__u64 max_size;
	__u64 max_age;
	bool is_pushed; /* so an incident does not age until it has been sent */

	__u64 size; /* of the incidents and the index */
	__u64 handled; /* as the last run left it, or now if there was none */
	struct ktrace_array incidents; /* the oldest first */
	size_t nr_unsent;

	/* Private */
	int fd;
	int lock;
	struct ktrace_array owners;
	bool is_stale; /* the index differs from .incidents */
};

static inline bool watch_is_disk_full(int error)
{
	return error == -ENOSPC || error == -EDQUOT;
}

/* Returns 0, or EXIT_FAILURE after a message. Close it either way. */
int watch_folder_open(struct watch_folder *folder);
void watch_folder_close(struct watch_folder *folder);

/* Saves the trace in @fd. @line has "instance", "realtime" and "until", and gets "file". */
int watch_folder_add(struct watch_folder *folder, int fd, json_t *line);
/* Applies the limits, and records that all triggers up to @handled have been dealt with. */
void watch_folder_tend(struct watch_folder *folder, __u64 handled);
/* Of the VMs whose lines have one "command", all that are not said to run count as one. */
void watch_folder_set_running(struct watch_folder *folder, const char *instance, bool is_running);
/* Where the last window of this VM ended, or 0. */
__u64 watch_folder_last(const struct watch_folder *folder, const char *instance);

/* With .nr_unsent: the first such file whose name sorts after @file, or else the very first. */
const char *watch_folder_next_unsent(const struct watch_folder *folder, const char *file);
/* The file becomes read-only, which is how the next run knows. */
void watch_folder_mark_sent(struct watch_folder *folder, const char *file);

#endif
