/* SPDX-License-Identifier: MIT */
/*
 * While tracefs listens, a thread writes each event to its ring and then once more, as text, to
 * tracefs. This drops the tracefs copies whose originals are in the stream,
 * and keeps the others, whose originals were lost or not recorded.
 */
#ifndef KTRACE_READ_TRACEFS_DEDUP_H
#define KTRACE_READ_TRACEFS_DEDUP_H

#include "catalog.h"

struct ktrace_tracefs_dedup;

/* What an event and its tracefs copy share, and never 0. @body is the text of its values or its message. */
__u64 ktrace_tracefs_copy_key(const struct ktrace_read_type *type, const char *body, size_t length);

struct ktrace_tracefs_dedup *ktrace_tracefs_dedup_new(void);
void ktrace_tracefs_dedup_free(struct ktrace_tracefs_dedup *dedup);

/* Copies @event, after ktrace_tracefs_dedup_take() has returned NULL. @copy_key is its key, or 0 if none. */
int ktrace_tracefs_dedup_put(struct ktrace_tracefs_dedup *dedup,
			     const struct ktrace_read_event *event, __u64 copy_key, __u32 tag);

/* The oldest event and its @tag, until the next put; NULL if it needs more, or is empty. */
struct ktrace_read_event *ktrace_tracefs_dedup_take(struct ktrace_tracefs_dedup *dedup, bool at_end,
						    __u32 *tag);

#endif
