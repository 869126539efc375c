/* SPDX-License-Identifier: MIT */
/*
 * The recorder for a guest kernel or firmware, which has no libc and no system calls.
 *
 * The guest gives it one buffer (recorder.c), which common/guest_buffer.h divides into a ring for each
 * CPU and the events' names. Sites (events.c) and function hooks (hooks.S, calls.c) write records there
 * (ring.c). The guest can write the buffer out as a trace (dump.c).
 */
#ifndef KTRACE_GUEST_RECORDER_H
#define KTRACE_GUEST_RECORDER_H

#include <stdbool.h>

/* Hidden symbols are reached without a GOT, which a guest may never have relocated. */
#pragma GCC visibility push(hidden)

#include <ktrace/guest.h>

#include "common/guest_buffer.h"

#define BLOCK_WORDS (KTRACE_GUEST_PAGE / 8)

/* ktrace_guest_off_ is a sum of these. */
#define OFF_DISABLED 1U
#define OFF_NO_BUFFER 2U
#define OFF_DUMPING 4U /* once for each dump under way */

/* A call whose return address has been replaced. Only the owner of that stack touches it. */
struct hooked_call {
	uintptr_t *slot; /* where the address was, or NULL for a free entry */
	uintptr_t caller;
	uintptr_t function;
};

#define BUCKET_CALLS 8

/* Set once, before OFF_NO_BUFFER is cleared; but for the two counts, which are atomic. */
struct recorder {
	uint32_t (*cpu)(void);
	uint32_t (*task)(void);
	__u32 flags;
	__u32 cpus;
	__u32 blocks;
	struct ktrace_guest_header *header;
	struct ktrace_guest_head *heads;
	__u64 *rings;
	struct hooked_call *calls;
	__u32 buckets;
	__u32 ids_used;
	__u64 schema_bytes_used;
};

extern struct recorder ktrace_guest_recorder;

/* The acquire pairs with the release in ktrace_guest_init(). */
static inline bool is_recording(void)
{
	return !__atomic_load_n(&ktrace_guest_off_, __ATOMIC_ACQUIRE);
}

/* Fenced, so that an event is never stamped before the exit or the load that caused it. */
static inline __u64 read_tsc(void)
{
	__u32 low, high;

	__asm__ volatile("lfence; rdtsc" : "=a"(low), "=d"(high) : : "memory");
	return (__u64)high << 32 | low;
}

/* Both do nothing unless recording is on. */
void ktrace_guest_write(__u32 id, const uint64_t *words, __u32 count);
void ktrace_guest_count_lost(__u32 records);

/* Between hooks.S and calls.c. */
void ktrace_guest_return(void);
void ktrace_guest_entered(uintptr_t function, uintptr_t *slot);
void ktrace_guest_returned(uintptr_t *slot);

#pragma GCC visibility pop

#endif
