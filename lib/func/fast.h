/* SPDX-License-Identifier: MIT */
/*
 * The common case: a chosen function, called by the one on top of the shadow stack.
 *
 * A signal handler may run between any two instructions here, and leaves the top where it found it.
 */
#ifndef KTRACE_FUNC_FAST_H
#define KTRACE_FUNC_FAST_H

#include "func.h"
#include "write/arch.h"

#define ktrace_barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)

KTRACE_ALWAYS_INLINE bool ktrace_func_put(const struct ktrace_site *site, __u64 identity,
					  __u64 word)
{
	return ktrace_likely(!ktrace_load(ktrace_load(&ktrace_hot.detour))) &&
	       ktrace_likely(ktrace_put_words(identity, &site->id, 1, word, 0, 0, 0));
}

/* After a tail call, the caller's slot is the callee's too. */
KTRACE_ALWAYS_INLINE bool ktrace_frame_calls(const struct ktrace_frame *frame,
					     const struct ktrace_edge *edge, uintptr_t slot)
{
	return frame->body == edge->caller && frame->slot + !!edge->tail_calls > slot;
}

KTRACE_ALWAYS_INLINE void ktrace_frame_push(struct ktrace_frame *frame,
					    const struct ktrace_edge *edge, uintptr_t slot,
					    __u32 stamp, __u16 generation)
{
	ktrace_stack.top = frame;
	ktrace_barrier();
	frame->edge = edge;
	frame->body = edge->body;
	frame->stamp = stamp;
	frame->generation = generation;
	ktrace_barrier();
	frame->slot = slot;
}

/* False, with nothing done, if the call needs ktrace_frame_enter(). */
KTRACE_ALWAYS_INLINE bool ktrace_frame_try_enter(const struct ktrace_edge *edge, uintptr_t slot,
						 __u32 stamp)
{
	struct ktrace_frame *top = ktrace_stack.top;
	__u64 identity = ktrace_load(&ktrace_thread.identity);

	if (ktrace_unlikely(top == ktrace_stack.last || ktrace_stack.paused ||
			    top - ktrace_stack.base >= ktrace_load(&ktrace_func.depth) ||
			    ktrace_func.entries_only || !ktrace_frame_calls(top, edge, slot)) ||
	    !ktrace_func_put(KTRACE_FUNC_CALL, identity, edge->word))
		return false;
	ktrace_frame_push(top + 1, edge, slot, stamp, identity);
	return true;
}

/* A forked child records no return from its parent's calls. */
KTRACE_ALWAYS_INLINE void ktrace_frame_pop(struct ktrace_frame *top)
{
	__u64 identity = ktrace_load(&ktrace_thread.identity);
	__u16 generation = top->generation;
	__u64 word = top->edge->word;

	ktrace_barrier();
	top->slot = 0;
	ktrace_barrier();
	ktrace_stack.top = top - 1;
	if (ktrace_likely(generation == (__u16)identity) &&
	    ktrace_func_put(KTRACE_FUNC_RETURN, identity, word))
		return;
	if (generation && generation == ktrace_load(&ktrace_fork_page->generation))
		ktrace_func_record(KTRACE_FUNC_RETURN, word);
}

#endif
