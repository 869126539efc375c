// SPDX-License-Identifier: MIT
/* The hooks of -finstrument-functions. */
#include "fast.h"

#define HOOK __attribute__((visibility("default")))
#define STACK_POINTER() ((uintptr_t)__builtin_dwarf_cfa() - sizeof(uintptr_t))

/* NOLINTBEGIN(bugprone-reserved-identifier): the compilers' names */
HOOK void __cyg_profile_func_enter(void *function, void *ret);
HOOK void __cyg_profile_func_exit(void *function, void *ret);
/* NOLINTEND(bugprone-reserved-identifier) */

static __attribute__((noinline)) void enter_slowly(uintptr_t function, uintptr_t ret, uintptr_t pc,
						   uintptr_t slot, __u32 stamp)
{
	const struct ktrace_edge *edge = ktrace_edge_get(pc, ret, function, stamp);

	if (edge)
		ktrace_frame_enter(edge, slot, stamp);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
void __cyg_profile_func_enter(void *function, void *ret)
{
	uintptr_t pc = (uintptr_t)__builtin_return_address(0), slot = STACK_POINTER();
	__u32 stamp = ktrace_func_stamp();
	const struct ktrace_edge *edge;

	if (stamp == ktrace_load(&ktrace_func.off_stamp))
		return;
	edge = ktrace_edge_find(pc, (uintptr_t)ret, (uintptr_t)function);
	if (ktrace_likely(edge)) {
		__u32 verdict = __atomic_load_n(&edge->verdict, __ATOMIC_ACQUIRE);

		if (ktrace_likely(verdict == ktrace_verdict(stamp, true)) ?
			    ktrace_frame_try_enter(edge, slot, stamp) :
			    verdict == ktrace_verdict(stamp, false))
			return;
	}
	enter_slowly((uintptr_t)function, (uintptr_t)ret, pc, slot, stamp);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
void __cyg_profile_func_exit(void *function, void *ret)
{
	bool is_tail_call = __builtin_return_address(0) == ret;
	uintptr_t slot = STACK_POINTER();
	struct ktrace_frame *top;

	/* Before the start there may be no thread pointer, as in an ifunc resolver. */
	if (ktrace_unlikely(!ktrace_load(&ktrace_func.epoch)))
		return;
	top = ktrace_stack.top;
	if (top == ktrace_stack.base || ktrace_unlikely(ktrace_stack.paused))
		return;
	if (ktrace_likely((is_tail_call ? top->slot - 1 < slot - 1 && top[-1].slot >= slot :
					  top->slot == slot) &&
			  top->edge->function == (uintptr_t)function))
		ktrace_frame_pop(top);
	else
		ktrace_frame_exit((uintptr_t)function, (uintptr_t)ret, slot, is_tail_call);
}
