// SPDX-License-Identifier: MIT
/* The hooks of -pg, for what mcount.S and stubs.S do not do themselves. */
#include "func/func.h"

/* Past this many, a tail call takes its caller's place instead of nesting in it. */
#define MAX_TAIL_CALLS 8

/* Further than this above the frame pointer, a register cannot hold the entry's stack pointer. */
#define MAX_REALIGNMENT 8192

#define CALL_OPCODE 0xe8
#define CALL_BYTES 5

void ktrace_pg_enter(uintptr_t *slot, uintptr_t pc, __u32 stamp, uintptr_t r10, uintptr_t r13);
void ktrace_pg_return(uintptr_t *slot);
void ktrace_pg_undivert(uintptr_t *slot);

/* NOLINTNEXTLINE(bugprone-reserved-identifier): gcc's name */
void __return__(void);

/* A call through the PLT is not seen. Such a function gets a stub, which works as well. */
bool ktrace_calls_return_hook(const __u8 *code, size_t size)
{
	size_t at;

	for (at = 0; at + CALL_BYTES <= size; at++) {
		__s32 distance;

		__builtin_memcpy(&distance, code + at + 1, sizeof(distance));
		if (code[at] == CALL_OPCODE &&
		    (uintptr_t)code + at + CALL_BYTES + distance == (uintptr_t)__return__)
			return true;
	}
	return false;
}

/* Above a realigned frame lies only a copy of the return address. */
static uintptr_t *real_slot(uintptr_t *copy, uintptr_t entry_sp)
{
	uintptr_t *slot = (uintptr_t *)entry_sp - 1;

	if ((uintptr_t)slot - (uintptr_t)copy < MAX_REALIGNMENT && *slot == *copy)
		return slot;
	return copy;
}

/* Ends the calls that reached this one by tail calls, and gives @slot the real return address. */
void ktrace_pg_undivert(uintptr_t *slot)
{
	const struct ktrace_edge *caller;

	while ((caller = ktrace_stub_edge(*slot))) {
		*slot = caller->ret;
		ktrace_frame_return(caller, (uintptr_t)slot);
	}
}

/* Each way through a chain of tail calls is an edge, so an interpreter could use up all of them. */
static void shorten_chain(uintptr_t *slot, uintptr_t pc)
{
	const struct ktrace_edge *caller = ktrace_stub_edge(*slot);

	if (!caller || ktrace_stack.paused || ktrace_edge_find(pc, *slot, 0) ||
	    (caller->tail_calls < MAX_TAIL_CALLS && !ktrace_edges_are_scarce()))
		return;
	ktrace_pg_undivert(slot);
}

/*
 * A nested function of GNU C pushes %r10 around its hook, so __fentry__, whose own return address
 * lies just below @slot, finds that in the slot. No edge has such a value, so every call gets here.
 */
static bool holds_static_chain(const uintptr_t *slot, uintptr_t pc)
{
	const __u8 *code = (const __u8 *)pc;

	return slot[-1] == pc && code[0] == 0x41 && code[1] == 0x5a; /* pop %r10 */
}

void ktrace_pg_enter(uintptr_t *slot, uintptr_t pc, __u32 stamp, uintptr_t r10, uintptr_t r13)
{
	const struct ktrace_edge *edge;

	if (holds_static_chain(slot, pc))
		slot++;
	shorten_chain(slot, pc);
	edge = ktrace_edge_get(pc, *slot, 0, stamp);
	if (!edge)
		return;
	if (edge->realign)
		slot = real_slot(slot, edge->realign == KTRACE_REALIGN_R10 ? r10 : r13);
	if (ktrace_frame_enter(edge, (uintptr_t)slot, stamp) && !ktrace_func.entries_only &&
	    !edge->has_return_hook)
		*slot = ktrace_edge_stub(edge);
}

/* @slot holds a stub's address, and gets the one that the stub stood in for. */
void ktrace_pg_return(uintptr_t *slot)
{
	const struct ktrace_edge *edge =
		&ktrace_edges[(*slot - (uintptr_t)ktrace_stubs) / KTRACE_STUB_BYTES];

	*slot = edge->ret;
	ktrace_frame_return(edge, (uintptr_t)slot);
}
