/* SPDX-License-Identifier: MIT */
/* Putting a record into a ring. */
#ifndef KTRACE_WRITE_RING_H
#define KTRACE_WRITE_RING_H

#include "common/abi/layout.h"
#include "common/format/value.h"
#include "producer.h"

#define KTRACE_BLOCK_WORDS (KTRACE_BLOCK_SIZE / 8)
#define KTRACE_BLOCK_ROOM (KTRACE_BLOCK_WORDS - KTRACE_BLOCK_HEADER_WORDS)

/* The header and the time. */
#define KTRACE_RECORD_FIXED_WORDS 2

/* The start of the kernel's struct rseq. */
struct ktrace_rseq {
	__u32 cpu_id_start;
	__u32 cpu_id; /* above any CPU's number while the area is not registered */
	__u64 rseq_cs;
};

/* All that the fast path loads, in one cache line. */
struct ktrace_hot {
	const __u32 *detour; /* points at non-zero while records must take the slow path */
	const __u16 *generation;
	long rseq_offset; /* from the thread pointer */
	struct ktrace_head *heads;
	void *rings;
	__u64 ring_bytes;
	__u64 ring_mask; /* in words */
	__u32 cpus;
	bool diverted;
} __attribute__((aligned(64)));

extern struct ktrace_hot ktrace_hot KTRACE_HIDDEN;

/* A record whose size is known only at run time. */
struct ktrace_draft {
	__u64 header; /* the event's ID and the size in words */
	__u64 count; /* of .data in use; the bytes of those that have some follow the last word */
	/* Only with KTRACE_CLOCK_MONOTONIC: the time, and the ring as it was before that. */
	__u64 time;
	const struct ktrace_head *head;
	__u64 commit;
	struct ktrace_datum data[1 + KTRACE_MAX_FIELDS];
};

void ktrace_route(bool diverted);
bool ktrace_rseq_setup(void);

/*
 * Records @draft, or counts it as lost. With @is_begin, data[0] holds an event's ID in a span word,
 * and gets its serial number. Async-signal-safe; may change errno.
 */
bool ktrace_ring_put(struct ktrace_draft *draft, bool is_begin);

/* spare.c */
void ktrace_spares_setup(void);
bool ktrace_spare_put(const struct ktrace_draft *draft, __u64 header);

/* clock.c */
__u64 ktrace_clock_now(void);
void ktrace_clock_seal(void);

#endif
