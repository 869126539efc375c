/* SPDX-License-Identifier: MIT */
/* Copies what is new in one producer's memory into a sink. It decodes no record. */
#ifndef KTRACE_READ_TRACE_TAP_H
#define KTRACE_READ_TRACE_TAP_H

#include "common/ring.h"
#include "read/host/homes.h"
#include "read/map.h"
#include "read/symbols/namer.h"
#include "sink.h"

#define KTRACE_TAP_BUFFER (256U << 10)

/* What all taps of a collector share, and what they report during one look. */
struct ktrace_tap_shared {
	struct ktrace_sink *sink;
	__u32 next_number;
	__u64 now; /* when this look began */
	__u64 before; /* when the last one did */
	__u64 hold; /* out: a writer that is midway may still commit a record this old */
	double fill; /* out: the fullest ring's backlog, as a part of its size */
	__u64 events; /* out: totals */
	__u64 lost;
	__u64 unclaimed; /* the part of .lost that found no spare ring */
	__u64 buffer[KTRACE_TAP_BUFFER / 8];
	struct ktrace_buffer heads;
	struct ktrace_namer namer;
};

/* Which entries of an append-only table have been sent. Entries may be filled out of order. */
struct ktrace_sent {
	struct ktrace_buffer flags;
	__u32 settled; /* all below this have */
};

struct ktrace_tap {
	struct ktrace_ring_reader rings;
	struct ktrace_tap_shared *shared;
	struct ktrace_view view;
	struct ktrace_map lanes; /* by ring, for those that have been used */
	__u32 number; /* in the trace, once introduced */
	bool introduced;
	int error; /* of the first read that failed */
	__u64 unclaimed;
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

/* @tap is zeroed but for its .view, which stays the caller's. */
void ktrace_tap_init(struct ktrace_tap *tap, struct ktrace_tap_shared *shared);
/* Passes over all that has been written so far. */
int ktrace_tap_skip(struct ktrace_tap *tap);
/* Returns 0 or the sink's error. */
int ktrace_tap_copy(struct ktrace_tap *tap);
/* Whether a process of this pid has written here. */
bool ktrace_tap_has_process(struct ktrace_tap *tap, __u32 pid);
void ktrace_tap_clear(struct ktrace_tap *tap);

/* tap_names.c: sends all that records refer to, as far as it is new. */
int ktrace_tap_send_names(struct ktrace_tap *tap);
int ktrace_tap_send_objects(struct ktrace_tap *tap);

/* tap_symbols.c: sends the names of the functions that these records are the first to mention. */
int ktrace_tap_send_symbols(struct ktrace_tap *tap, const __u64 *words, __u32 count);

#endif
