/* SPDX-License-Identifier: MIT */
/* For architectures without sequences: every record goes to a spare ring. See arch.h. */
#ifndef KTRACE_WRITE_ARCH_GENERIC_H
#define KTRACE_WRITE_ARCH_GENERIC_H

#define KTRACE_ARCH_HAS_RSEQ 0

#define ktrace_arch_put(identity, id, count, a, b, c, d)                                          \
	((void)(identity), (void)(id), (void)(count), (void)(a), (void)(b), (void)(c), (void)(d), \
	 false)
#define ktrace_arch_put_array(identity, id, has_span, span, ...) \
	((void)(identity), (void)(has_span), (void)(span), false)
#define ktrace_arch_measure(string, limit) strnlen(string, limit)
#define ktrace_arch_put_draft(identity, draft) ((void)(identity), (void)(draft), false)
#define ktrace_arch_increment(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)
#define ktrace_arch_thread_pointer() ((char *)__builtin_thread_pointer())

#endif
