/* SPDX-License-Identifier: MIT */
/* Copies what is new in one producer's memory into a sink. It decodes no record. */
#ifndef KTRACE_READ_LIVE_PRODUCER_COPY_H
#define KTRACE_READ_LIVE_PRODUCER_COPY_H

#include "common/ring.h"
#include "read/file/sink.h"
#include "read/symbols/namer.h"
#include "store/stores.h"
#include "util/map.h"

#define KTRACE_COPY_BUFFER (256U << 10)

/* What all copies of a collector share, and what they report during one poll. */
struct ktrace_copy_shared {
	struct ktrace_sink *sink;
	__u32 next_number;
	__u64 now; /* when this poll began */
	__u64 before; /* when the last one did */
	__u64 hold; /* out: a writer that is midway may still commit a record this old */
	double fill; /* out: the fullest ring's backlog, as a part of its size */
	__u64 events; /* out: totals */
	__u64 lost;
	__u64 unclaimed; /* the part of .lost that found no spare ring */
	__u64 too_deep; /* the part of .unclaimed that must have been calls with no room */
	__u64 capped; /* the part of .lost that rate caps held back */
	__u64 buffer[KTRACE_COPY_BUFFER / 8];
	struct ktrace_buffer heads;
	struct ktrace_namer namer;
};

/* Which entries of an append-only table have been sent. Entries may be filled out of order. */
struct ktrace_sent {
	struct ktrace_buffer flags;
	__u32 settled; /* all below this have */
};

struct ktrace_producer_copy {
	struct ktrace_ring_reader rings;
	struct ktrace_copy_shared *shared;
	struct ktrace_view view;
	struct ktrace_map cursors; /* by ring, for those that have been used */
	__u32 number; /* in the trace, once introduced */
	bool introduced;
	bool is_claimed; /* at the last look, a writer was midway on some ring */
	int error; /* of the first read that failed */
	__u64 unclaimed;
	__u64 capped;
	struct ktrace_sent schemas;
	size_t schema_bytes;
	struct ktrace_sent identities;
	struct ktrace_buffer objects;
	__u32 function_events[2]; /* the IDs of calls and of returns, or 0 */
	struct ktrace_map named; /* the function words whose symbols have been sent */
	__u64 symbol_bytes;
	unsigned int renames;
	char instance[KTRACE_MAX_INSTANCE + 1];
};

/* @copy is zeroed but for its .view, which stays the caller's. */
void ktrace_producer_copy_init(struct ktrace_producer_copy *copy,
			       struct ktrace_copy_shared *shared);
/* Passes over all that has been written so far. */
int ktrace_producer_copy_skip(struct ktrace_producer_copy *copy);
/* Returns 0 or the sink's error. With @is_quiet, it makes only one read if the rings are unchanged. */
int ktrace_producer_copy_update(struct ktrace_producer_copy *copy, bool is_quiet);
/* Whether a process of this pid has written here. */
bool ktrace_producer_copy_has_process(struct ktrace_producer_copy *copy, __u32 pid);
void ktrace_producer_copy_clear(struct ktrace_producer_copy *copy);

/* producer_names.c: sends all that records refer to, as far as it is new. */
int ktrace_producer_copy_send_names(struct ktrace_producer_copy *copy);
int ktrace_producer_copy_send_objects(struct ktrace_producer_copy *copy);

/* producer_symbols.c: sends the names of the functions that these records are the first to mention. */
int ktrace_producer_copy_send_symbols(struct ktrace_producer_copy *copy, const __u64 *words,
				      __u32 count);

#endif
