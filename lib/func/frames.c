// SPDX-License-Identifier: MIT
/*
 * Keeps the shadow stack in step with a program that skips returns, by longjmp or an exception, or
 * that changes stacks. Nothing announces either. They show when a hook runs in a function that is
 * not the top frame's callee, and then the frames above its caller are closed.
 */
#include "fast.h"

/* Frames to look through for the caller of what may well be the top frame's descendant. */
#define SHORT_SEARCH 16
/* Further apart than this, two frames are on different stacks. */
#define MAX_FRAME (8U << 20)
/* Closer than this, they are on the same one: no stack is smaller. */
#define SAME_STACK 2048
/* Arguments that were pushed for one call may stay on the stack until after the next. */
#define PUSHED_ARGUMENTS 128
/* A signal handler gets the second. More come only from traced code that libktrace calls. */
#define MAX_DETOURS 2

struct detour {
	const struct ktrace_site *site;
	uint64_t word;
	bool recorded;
};

static void capture(void *argument)
{
	struct detour *detour = argument;

	detour->recorded = ktrace_capture(detour->site, &detour->word);
}

bool ktrace_func_record(const struct ktrace_site *site, __u64 word)
{
	struct detour detour = { site, word, false };
	__u32 outer = ktrace_stack.detours;

	if (!site->id)
		return false;
	if (ktrace_func_put(site, ktrace_load(&ktrace_thread.identity), word))
		return true;
	/* A handler that left by longjmp has not taken its count back. */
	if (!outer || (uintptr_t)&detour >= ktrace_stack.detour_sp) {
		outer = 0;
		ktrace_stack.detour_sp = (uintptr_t)&detour;
	}
	if (outer >= MAX_DETOURS && site == KTRACE_FUNC_CALL)
		return false;
	ktrace_stack.detours = outer + 1;
	ktrace_func_preserve(capture, &detour);
	ktrace_stack.detours = outer;
	return detour.recorded;
}

static void count_loss(void *unused)
{
	struct ktrace_header *header = ktrace_producer.header;

	(void)unused;
	ktrace_stack.paused++;
	ktrace_store(&header->unclaimed_time, ktrace_clock_now());
	__atomic_fetch_add(&header->unclaimed, ktrace_func.entries_only ? 1 : 2, __ATOMIC_RELEASE);
	ktrace_stack.paused--;
}

void ktrace_func_lose_call(void)
{
	ktrace_func_preserve(count_loss, NULL);
}

void ktrace_frames_close(const struct ktrace_frame *keep)
{
	struct ktrace_frame *top;

	while ((top = ktrace_load(&ktrace_stack.top)) > keep) {
		if (top->slot)
			ktrace_frame_pop(top);
		else
			ktrace_stack.top = top - 1;
	}
}

/* How many frames are worth a look, for a hook at @slot. */
static size_t reach(uintptr_t slot)
{
	size_t count = ktrace_stack.top - ktrace_stack.base;

	return slot < ktrace_stack.top->slot ? ktrace_min(count, SHORT_SEARCH) : count;
}

/* An inlined function's hook is given the return address of the function that it is part of. */
static bool shares_frame(const struct ktrace_frame *frame, const struct ktrace_edge *edge,
			 uintptr_t slot)
{
	return !edge->is_pg && frame->slot + PUSHED_ARGUMENTS > slot &&
	       frame->edge->ret == edge->ret &&
	       (edge->function != edge->body || frame->body == edge->body);
}

/* One run of a function cannot be inside one hook's call twice: the earlier one was left. */
static struct ktrace_frame *inlined_parent(struct ktrace_frame *innermost,
					   const struct ktrace_edge *edge, uintptr_t slot)
{
	struct ktrace_frame *frame;

	for (frame = innermost; frame->slot == slot; frame--) {
		if (frame->edge == edge)
			return frame - 1;
	}
	return innermost;
}

/* The caller is not traced, so only a frame whose place the new one takes is known to be gone. */
static struct ktrace_frame *survivor(uintptr_t slot)
{
	struct ktrace_frame *frame, *keep = ktrace_stack.top;

	for (frame = keep; frame > ktrace_stack.base && frame->slot <= slot; frame--) {
		if (slot - frame->slot < SAME_STACK)
			keep = frame - 1;
	}
	return keep;
}

static struct ktrace_frame *find_parent(const struct ktrace_edge *edge, uintptr_t slot)
{
	struct ktrace_frame *frame = ktrace_stack.top;
	size_t left;

	if (frame == ktrace_stack.last && slot < frame->slot)
		return frame;
	for (left = reach(slot); left; left--, frame--) {
		if (!frame->slot || frame->slot > slot + MAX_FRAME)
			continue;
		if (ktrace_frame_calls(frame, edge, slot))
			return frame;
		if (shares_frame(frame, edge, slot))
			return inlined_parent(frame, edge, slot);
	}
	return survivor(slot);
}

bool ktrace_frame_enter(const struct ktrace_edge *edge, uintptr_t slot, __u32 stamp)
{
	__u32 depth = ktrace_load(&ktrace_func.depth);
	struct ktrace_frame *top;
	bool is_wanted;
	__u16 generation = 0;

	if (!ktrace_stack.base)
		ktrace_func_preserve(ktrace_stack_acquire, NULL);
	if (ktrace_stack.base)
		ktrace_frames_close(find_parent(edge, slot));
	top = ktrace_stack.top;
	is_wanted = top - ktrace_stack.base < depth;
	if (top == ktrace_stack.last) {
		if (is_wanted && ktrace_func.entries_only)
			ktrace_func_record(KTRACE_FUNC_CALL, edge->word);
		else if (is_wanted)
			ktrace_func_lose_call();
		return false;
	}
	/* A call below the depth limit gets a frame too, or its callees would pass for its caller's. */
	if (is_wanted && ktrace_func_record(KTRACE_FUNC_CALL, edge->word) &&
	    !ktrace_func.entries_only)
		generation = ktrace_load(&ktrace_thread.identity);
	ktrace_frame_push(ktrace_stack.top + 1, edge, slot, stamp, generation);
	return true;
}

/* There is no frame for a call that was closed when its coroutine gave way to another. */
void ktrace_frame_return(const struct ktrace_edge *edge, uintptr_t slot)
{
	struct ktrace_frame *frame;

	if (ktrace_stack.paused)
		return;
	for (frame = ktrace_stack.top; frame > ktrace_stack.base; frame--) {
		if (frame->slot == slot && frame->edge == edge) {
			ktrace_frames_close(frame - 1);
			return;
		}
	}
}

/* Any function may call the hook, also one that was not chosen or that has a stub. */
void ktrace_frame_return_hook(uintptr_t slot)
{
	struct ktrace_frame *frame = ktrace_stack.top;
	size_t left;

	if (frame->slot > slot && frame->slot - slot < SAME_STACK)
		return;
	for (left = reach(slot); left; left--, frame--) {
		if (frame->slot != slot)
			continue;
		if (frame->edge->has_return_hook)
			ktrace_frames_close(frame - 1);
		return;
	}
}

static bool is_call(const struct ktrace_frame *frame, uintptr_t function, uintptr_t ret)
{
	return frame->slot && frame->edge->function == function && frame->edge->ret == ret;
}

/*
 * Under a frame of its own call site, a function has either called alloca(), or called itself and got
 * no frame: that happens only if the stack is full, or the rules have changed.
 */
static bool has_grown(const struct ktrace_frame *frame)
{
	return frame != ktrace_stack.last && frame->stamp == ktrace_func_stamp();
}

/* With @is_tail_call, the function has given up its frame, and @slot holds its return address. */
void ktrace_frame_exit(uintptr_t function, uintptr_t ret, uintptr_t slot, bool is_tail_call)
{
	struct ktrace_frame *frame = ktrace_stack.top, *found = NULL;
	size_t left;

	/* The common case: a callee of the top frame that was not chosen. */
	if (frame->slot > slot && frame->slot - slot < SAME_STACK && !is_call(frame, function, ret))
		return;
	for (left = reach(slot); left; left--, frame--) {
		if (frame->slot + is_tail_call > slot && found)
			break;
		if (!is_call(frame, function, ret) || frame->slot + MAX_FRAME < slot)
			continue;
		if (frame->slot + is_tail_call <= slot || (!is_tail_call && has_grown(frame)))
			found = frame;
		if (frame->slot >= slot)
			break;
	}
	if (found)
		ktrace_frames_close(found - 1);
}
