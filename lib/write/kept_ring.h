/* SPDX-License-Identifier: MIT */
/*
 * The quick way under musl, which registers no rseq area. Registering one takes a system call in each
 * thread, and the jails of VMMs that are built with musl do not allow it.
 *
 * So a thread keeps its claim on a spare ring until it has filled a block, and meanwhile writes there
 * with no atomic instruction. Only its own signal handlers could interfere, and a flag sends them to
 * another ring. spare.c takes and gives up the claim.
 */
#ifndef KTRACE_WRITE_KEPT_RING_H
#define KTRACE_WRITE_KEPT_RING_H

#include "common/host.h"
#include "thread.h"

static inline __attribute__((always_inline)) __u64 ktrace_unfenced_counter(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return ktrace_host_counter();
#endif
}

static inline __attribute__((always_inline)) bool ktrace_kept_ring_put(__u64 identity, __u64 id,
								       int count, __u64 a, __u64 b,
								       __u64 c, __u64 d)
{
	const __u64 values[] = { a, b, c, d }, words = KTRACE_RECORD_FIXED_WORDS + count;
	struct ktrace_kept_ring *kept = &ktrace_thread.kept;
	__u64 commit, used, *at;
	int i;

	if (ktrace_unlikely(kept->is_busy))
		return false;
	kept->is_busy = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	commit = kept->commit;
	used = KTRACE_COMMIT_POSITION(commit) % KTRACE_BLOCK_WORDS;
	if (ktrace_unlikely(kept->generation != (__u16)identity ||
			    (__u16)identity != ktrace_load(ktrace_hot.generation) ||
			    used > KTRACE_BLOCK_ROOM - words)) {
		kept->is_busy = false;
		return false;
	}
	at = kept->records + used;
	__builtin_prefetch(at + 40, 1);
	at[1] = ktrace_unfenced_counter();
	at[0] = (identity & ~0xffffULL) | id | words;
#pragma GCC unroll 4
	for (i = 0; i < count; i++)
		at[KTRACE_RECORD_FIXED_WORDS + i] = values[i];
	kept->commit = commit + (words << KTRACE_COMMIT_COUNT_BITS) + 1;
	/* Pairs with a reader's first load of the commit word. */
	__atomic_store_n(&kept->head->commit, kept->commit, __ATOMIC_RELEASE);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	kept->is_busy = false;
	return true;
}

#endif
