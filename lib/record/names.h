/* SPDX-License-Identifier: MIT */
/*
 * Holds back the items that name things (producers, schemas, threads, functions, types) until an event
 * needs them. A QEMU declares thousands of events and a host runs many QEMUs, but each file, and each
 * part of a rotated recording, gets only the names of the events that are in it.
 */
#ifndef KTRACE_RECORD_NAMES_H
#define KTRACE_RECORD_NAMES_H

#include "common/chunk.h"
#include "util/map.h"

/* Zeroed, it is empty. Call ktrace_names_start_file() first. */
struct ktrace_names {
	struct ktrace_buffer due; /* items for the file, which the caller takes and empties */

	/* Private. */
	__u32 file; /* counts the files */
	struct ktrace_buffer common; /* the items that every file gets */
	struct ktrace_map producers; /* by number */
	struct ktrace_map decoded; /* types, origins and formats, by their KTRACE_USES_ number */
};

/* These return 0 or -ENOMEM, and may add to .due. */
int ktrace_names_start_file(struct ktrace_names *names);
/* Takes any item of a meta chunk. */
int ktrace_names_add(struct ktrace_names *names, const struct ktrace_item *item, const void *head,
		     const void *tail);
/* Makes due what these records refer to, and the file does not have. */
int ktrace_names_need_piece(struct ktrace_names *names, const struct ktrace_item_piece *piece,
			    const __u64 *words);
/* The same for the tail of a KTRACE_ITEM_USES. */
int ktrace_names_need_decoded(struct ktrace_names *names, const struct ktrace_buffer *uses);

void ktrace_names_forget(struct ktrace_names *names, __u32 producer);
void ktrace_names_clear(struct ktrace_names *names);

/* Appends an item as a chunk holds it. 0 or -ENOMEM. */
int ktrace_item_add(struct ktrace_buffer *bytes, const struct ktrace_item *item, const void *head,
		    const void *tail);

#endif
