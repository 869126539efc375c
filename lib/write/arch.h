/* SPDX-License-Identifier: MIT */
/*
 * Restartable sequences. Each architecture's header has:
 *
 * ktrace_arch_put(identity, &id, count, a, b, c, d)
 *	writes a record of the first @count words, a constant, to the current CPU's ring
 * ktrace_arch_put_array(identity, id, has_span, span, words, count, slot, bytes, length)
 *	the same for @span if the constant @has_span says so, and @count @words; unless @slot is
 *	@count, that word becomes @length, and so many @bytes follow
 * ktrace_arch_put_strings(identity, &id, has_span, span, words, count, types)
 *	if KTRACE_ARCH_PUTS_STRINGS is 1: the same for words of these @types, which are plain or C
 *	strings. It may refuse any record, and does refuse a string that is not short.
 * ktrace_arch_put_draft(identity, draft)
 *	the same for any record
 * ktrace_arch_increment(counter)
 *	adds 1 and returns the old value, atomically towards this thread's signal handlers
 * ktrace_arch_measure(string, limit)
 *	as strlen(), or any number from @limit on for a string that long
 * ktrace_arch_thread_pointer()
 *
 * The ones that put return false, with nothing published, if the sequence was aborted, the thread has no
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

/* The limits of ktrace_arch_put_strings(). A string's bytes include its NUL. */
#define KTRACE_SHORT_VALUES 8
#define KTRACE_SHORT_STRINGS 3
#define KTRACE_SHORT_BYTES 96

#if defined(__x86_64__)
#include "arch_x86_64.h"
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include "arch_arm64.h"
#else
#include "arch_generic.h"
#endif

#ifndef KTRACE_ARCH_PUTS_STRINGS
#define KTRACE_ARCH_PUTS_STRINGS 0
#define ktrace_arch_put_strings(identity, id, has_span, span, words, ...) \
	((void)(identity), (void)(id), (void)(has_span), (void)(span), (void)(words), false)
#endif

#include "kept_ring.h"

/* The quickest way to write a record of @count plain words; false if that did not work. */
KTRACE_ALWAYS_INLINE bool ktrace_put_words(__u64 identity, const __u32 *id, int count, __u64 a,
					   __u64 b, __u64 c, __u64 d)
{
	if (KTRACE_KEEPS_RINGS)
		return ktrace_kept_ring_put(identity, *id, count, a, b, c, d);
	return ktrace_arch_put(identity, id, count, a, b, c, d);
}

#endif
