// SPDX-License-Identifier: MIT
#include "arch.h"

/* A debugger's single step aborts every sequence, so a writer must give up on them in the end. */
#define MAX_ABORTS 4

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's, from 2.35 on */
extern const long __rseq_offset __attribute__((weak));
extern const unsigned int __rseq_size __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier) */

struct ktrace_hot ktrace_hot;

static const struct ktrace_rseq *rseq_area(void)
{
	return (const void *)(ktrace_arch_thread_pointer() + ktrace_hot.rseq_offset);
}

/* Whether libc has registered an area. We never do: a thread has only one, and it is not ours. */
bool ktrace_rseq_setup(void)
{
	bool found = KTRACE_ARCH_HAS_RSEQ && !KTRACE_KEEPS_RINGS && &__rseq_size &&
		     &__rseq_offset && __rseq_size;

	ktrace_hot.rseq_offset = found ? __rseq_offset :
					 (char *)&ktrace_thread.no_rseq -
						 ktrace_arch_thread_pointer();
	return (__s32)ktrace_load(&rseq_area()->cpu_id) >= 0;
}

/* clock_gettime() cannot run inside a sequence, which instead checks that the ring stood still. */
static void stamp_outside(struct ktrace_draft *draft, __u32 cpu)
{
	draft->head = &ktrace_hot.heads[cpu];
	draft->commit = __atomic_load_n(&draft->head->commit, __ATOMIC_ACQUIRE);
	draft->time = ktrace_clock_now();
}

bool ktrace_ring_put(struct ktrace_draft *draft, bool is_begin)
{
	__u64 numbered_for = 0;
	int aborts;

	draft->time = 0;
	for (aborts = 0;; aborts++) {
		__u64 identity = ktrace_thread_identity();
		__u32 cpu = ktrace_load(&rseq_area()->cpu_id);

		/* After a fork, the number that we took is the parent's. */
		if (is_begin && identity != numbered_for) {
			draft->data[0].word -= KTRACE_SPAN_SERIAL(draft->data[0].word) &
					       ~KTRACE_SERIAL_GUARD;
			draft->data[0].word |= ktrace_thread_serial();
			numbered_for = identity;
		}
		if (aborts == MAX_ABORTS || cpu >= ktrace_hot.cpus)
			return ktrace_spare_put(draft, (identity & ~0xffffULL) | draft->header);
		if (ktrace_producer.clock != KTRACE_CLOCK_COUNTER)
			stamp_outside(draft, cpu);
		if (ktrace_arch_put_draft(identity, draft))
			return true;
	}
}
