// SPDX-License-Identifier: MIT
/* The hooks of -pg, once mcount.S and stubs.S have saved the general registers. */
#include "func/fast.h"

/* Past this many, a tail call takes its caller's place instead of nesting in it. */
#define MAX_TAIL_CALLS 8

/* Further than this above the frame pointer, a register cannot hold the entry's stack pointer. */
#define MAX_REALIGNMENT 8192

void ktrace_pg_enter(uintptr_t *slot, uintptr_t pc, __u32 stamp, uintptr_t r10, uintptr_t r13);
void ktrace_pg_return(uintptr_t *slot);

_Static_assert(sizeof(struct ktrace_edge) == 1 << KTRACE_EDGE_SHIFT, "abi.h");
_Static_assert(offsetof(struct ktrace_edge, final) == KTRACE_EDGE_FINAL, "abi.h");
_Static_assert(offsetof(struct ktrace_func, own_sequence) == KTRACE_FUNC_OWN_SEQUENCE, "abi.h");
_Static_assert(offsetof(struct ktrace_func, tool_sequence) == KTRACE_FUNC_TOOL_SEQUENCE, "abi.h");
_Static_assert(offsetof(struct ktrace_func, epoch) == KTRACE_FUNC_EPOCH, "abi.h");
_Static_assert(offsetof(struct ktrace_func, off_stamp) == KTRACE_FUNC_OFF_STAMP, "abi.h");

/* Above a realigned frame lies only a copy of the return address. */
static uintptr_t *real_slot(uintptr_t *copy, uintptr_t entry_sp)
{
	uintptr_t *slot = (uintptr_t *)entry_sp - 1;

	if ((uintptr_t)slot - (uintptr_t)copy < MAX_REALIGNMENT && *slot == *copy)
		return slot;
	return copy;
}

/* Each way through a chain of tail calls is an edge, so an interpreter could use up all of them. */
static void shorten_chain(uintptr_t *slot, uintptr_t pc)
{
	const struct ktrace_edge *caller = ktrace_stub_edge(*slot);

	if (!caller || ktrace_stack.paused || ktrace_edge_find(pc, *slot, 0) ||
	    (caller->tail_calls < MAX_TAIL_CALLS && !ktrace_edges_are_scarce()))
		return;
	while ((caller = ktrace_stub_edge(*slot))) {
		*slot = caller->ret;
		ktrace_frame_return(caller, (uintptr_t)slot);
	}
}

static __attribute__((noinline)) void enter_slowly(uintptr_t *slot, uintptr_t pc, __u32 stamp,
						   uintptr_t r10, uintptr_t r13)
{
	const struct ktrace_edge *edge;

	shorten_chain(slot, pc);
	edge = ktrace_edge_get(pc, *slot, 0, stamp);
	if (!edge)
		return;
	if (edge->realign)
		slot = real_slot(slot, edge->realign == KTRACE_REALIGN_R10 ? r10 : r13);
	if (ktrace_frame_enter(edge, (uintptr_t)slot, stamp) && !ktrace_func.entries_only)
		*slot = ktrace_edge_stub(edge);
}

void ktrace_pg_enter(uintptr_t *slot, uintptr_t pc, __u32 stamp, uintptr_t r10, uintptr_t r13)
{
	const struct ktrace_edge *edge = ktrace_edge_find(pc, *slot, 0);

	if (ktrace_likely(edge)) {
		__u32 verdict = __atomic_load_n(&edge->verdict, __ATOMIC_ACQUIRE);

		if (ktrace_unlikely(verdict == ktrace_verdict(stamp, false)))
			return;
		if (ktrace_likely(verdict == ktrace_verdict(stamp, true) && !edge->realign) &&
		    ktrace_frame_try_enter(edge, (uintptr_t)slot, stamp)) {
			*slot = ktrace_edge_stub(edge);
			return;
		}
	}
	enter_slowly(slot, pc, stamp, r10, r13);
}

/* @slot holds a stub's address, and gets the one that the stub stood in for. */
void ktrace_pg_return(uintptr_t *slot)
{
	const struct ktrace_edge *edge =
		&ktrace_edges[(*slot - (uintptr_t)ktrace_stubs) / KTRACE_STUB_BYTES];
	struct ktrace_frame *top = ktrace_stack.top;

	*slot = edge->ret;
	if (ktrace_likely(top && !ktrace_stack.paused && top->slot == (uintptr_t)slot &&
			  top->edge == edge))
		ktrace_frame_pop(top);
	else
		ktrace_frame_return(edge, (uintptr_t)slot);
}
