/* SPDX-License-Identifier: MIT */
/*
 * Restartable sequences. Each architecture's header has:
 *
 * ktrace_arch_put(identity, id, count, a, b, c, d)
 *	writes a record of the first @count words, a constant, to the current CPU's ring
 * ktrace_arch_put_array(identity, id, has_span, span, words, count, slot, bytes, length)
 *	the same for @span if the constant @has_span says so, and @count @words; unless @slot is
 *	@count, that word becomes @length, and so many @bytes follow
 * ktrace_arch_put_draft(identity, draft)
 *	the same for any record
 * ktrace_arch_increment(counter)
 *	adds 1 and returns the old value, atomically towards this thread's signal handlers
 * ktrace_arch_measure(string, limit)
 *	as strlen(), or any number from @limit on for a string that long
 * ktrace_arch_thread_pointer()
 *
 * The first three return false, with nothing published, if the sequence was aborted, the thread has no
 * rseq area, or the generation in @identity is stale. A sequence has these rules:
 *  - Every store before the commit can be repeated with no harm.
 *  - The counter is read inside, so times in a ring never go backwards.
 *  - rseq_cs is cleared on every way out: the kernel would read it after a dlclose().
 *  - Whatever the commit word holds, all stores stay inside the ring.
 */
#ifndef KTRACE_WRITE_ARCH_H
#define KTRACE_WRITE_ARCH_H

#include "ring.h"
#include "thread.h"

#define KTRACE_ALWAYS_INLINE static inline __attribute__((always_inline))

#if defined(__x86_64__)
#include "arch_x86_64.h"
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include "arch_arm64.h"
#else
#include "arch_generic.h"
#endif

#endif
