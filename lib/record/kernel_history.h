/* SPDX-License-Identifier: MIT */
/*
 * The kernel's recent records, kept as the kernel wrote them in case a trigger fires. They wait in a
 * decoder of their own, which is only read inside a window. So most are dropped without a look.
 */
#ifndef KTRACE_RECORD_KERNEL_HISTORY_H
#define KTRACE_RECORD_KERNEL_HISTORY_H

#include "read/file/decoder.h"

struct ktrace_kernel_history {
	struct ktrace_sink sink; /* takes a collector's items, and ignores those of programs */
	struct ktrace_decoder *decoder;
	__u64 dropped; /* the time of the last record that was dropped since the last seek, or 0 */
};

/* These return a negative errno on failure. The events come from @reader's catalog. */
int ktrace_kernel_history_init(struct ktrace_kernel_history *history, struct ktrace_reader *reader);
void ktrace_kernel_history_clear(struct ktrace_kernel_history *history);

/* Drops records from before @ts, while all take more than @room bytes. */
void ktrace_kernel_history_trim(struct ktrace_kernel_history *history, __u64 ts, size_t room);
/* Raises *@since to where the history begins, and drops all before. Sets *@leaves_gap if any are. */
int ktrace_kernel_history_seek(struct ktrace_kernel_history *history, __u64 *since,
			       bool *leaves_gap);
/* Returns 1 and the next event, or 0 if none is older than @until. Go on until it returns 0. */
int ktrace_kernel_history_next(struct ktrace_kernel_history *history, __u64 until,
			       struct ktrace_read_event **event);

/* Only the kernel's own records say in which context they were made. */
static inline bool ktrace_is_kernel_record(const struct ktrace_read_event *event)
{
	return event->flags & KTRACE_READ_CONTEXT_KNOWN;
}

#endif
