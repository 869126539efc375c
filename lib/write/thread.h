/* SPDX-License-Identifier: MIT */
/* Who the calling thread is, and its span numbers. All of this is async-signal-safe. */
#ifndef KTRACE_WRITE_THREAD_H
#define KTRACE_WRITE_THREAD_H

#include "ring.h"

/* No page holds this, so a thread that starts with it introduces itself. */
#define KTRACE_NO_GENERATION 0xffff

/*
 * A thread takes span serial numbers in batches, and uses only the lower half of each. A signal
 * handler that interrupts a refill then finds the guard bit too, never another thread's numbers.
 */
#define KTRACE_SERIAL_GUARD 1024ULL

/* Whether threads keep spare rings between records; see kept_ring.h. */
#ifdef __GLIBC__
#define KTRACE_KEEPS_RINGS 0
#else
#define KTRACE_KEEPS_RINGS 1
#endif

struct ktrace_kept_ring {
	struct ktrace_head *head; /* NULL for none */
	__u64 *records; /* of the open block */
	__u64 commit;
	__u16 generation; /* 0 with no ring; in an older one, the claim is not this thread's */
	bool is_busy; /* the thread is using all this, so its signal handlers must not */
};

struct ktrace_thread {
	/* A record header's tid and identity, with the generation in the low 16 bits. */
	__u64 identity;
	__u64 next_serial;
	__u64 renamed; /* any thread: the same for the name that it was last given, less the tid */
	__u64 last_time; /* of its latest record outside a sequence */
	__u32 claim; /* what it writes to claim a spare ring */
	__u32 spare; /* the one to try first */
	__u32 losses_to_search; /* until it next looks for dead threads' claims */
	__u32 call_depth; /* its recorded KTRACE_FUNCTION() scopes that are open */
	bool has_own_name; /* from ktrace_name_thread(), which outranks the kernel's */
	struct ktrace_kept_ring kept;
	struct ktrace_rseq no_rseq; /* stands in where libc has no area */
};

/* Other TLS models may allocate, which a signal handler must not. */
extern __thread struct ktrace_thread ktrace_thread KTRACE_HIDDEN
	__attribute__((tls_model("initial-exec")));

__u64 ktrace_thread_introduce(const char *name);
__u64 ktrace_thread_serial(void);
/* Says that the kernel now calls @thread @name. */
void ktrace_thread_rename(pthread_t thread, const char *name);
__u32 ktrace_tid_of(pthread_t thread);
void ktrace_threads_reset(void);

static inline __u64 ktrace_thread_identity(void)
{
	__u64 identity = ktrace_load(&ktrace_thread.identity);

	if (ktrace_likely((__u16)identity == ktrace_load(&ktrace_fork_page->generation)))
		return identity;
	return ktrace_thread_introduce(NULL);
}

#endif
