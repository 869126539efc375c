// SPDX-License-Identifier: MIT
/*
 * Function entries and exits.
 *
 * -pg has no exit hook, so the return address is replaced with ktrace_guest_return. The real one is
 * kept in a table, under the address of its place on the stack. Unlike a shadow stack for each CPU,
 * that stays right when a guest switches stacks, moves a task to another CPU or never returns.
 */
#include "recorder.h"

void __cyg_profile_func_enter(void *function, void *caller);
void __cyg_profile_func_exit(void *function, void *caller);

static void record(__u32 id, uint64_t function)
{
	ktrace_guest_write(id, &function, 1);
}

static struct hooked_call *bucket_of(const uintptr_t *slot)
{
	const struct recorder *recorder = &ktrace_guest_recorder;
	__u64 hash = (uintptr_t)slot / 8 * 0x9e3779b97f4a7c15ULL >> 32;

	return recorder->calls + (hash * recorder->buckets >> 32) * BUCKET_CALLS;
}

static struct hooked_call *find(struct hooked_call *bucket, const uintptr_t *slot)
{
	for (int i = 0; i < BUCKET_CALLS; i++) {
		if (__atomic_load_n(&bucket[i].slot, __ATOMIC_RELAXED) == slot)
			return &bucket[i];
	}
	return NULL;
}

/* The acquire pairs with the release in ktrace_guest_returned(). */
static struct hooked_call *take_free(struct hooked_call *bucket, uintptr_t *slot)
{
	for (int i = 0; i < BUCKET_CALLS; i++) {
		uintptr_t *none = NULL;

		if (!__atomic_load_n(&bucket[i].slot, __ATOMIC_RELAXED) &&
		    __atomic_compare_exchange_n(&bucket[i].slot, &none, slot, false,
						__ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			return &bucket[i];
	}
	return NULL;
}

/* Returns NULL if the call's return cannot be seen. */
static struct hooked_call *hook(uintptr_t *slot)
{
	struct hooked_call *bucket = bucket_of(slot), *call = find(bucket, slot);

	if (*slot == (uintptr_t)ktrace_guest_return) {
		/* A tail call: the function that made it has ended. */
		if (call)
			record(KTRACE_GUEST_ID_RETURN, call->function);
		return call;
	}
	/* An entry that is there already is of a call that never returned. */
	if (!call)
		call = take_free(bucket, slot);
	if (call) {
		call->caller = *slot;
		*slot = (uintptr_t)ktrace_guest_return;
	}
	return call;
}

/* hooks.S calls this only while recording is on. */
void ktrace_guest_entered(uintptr_t function, uintptr_t *slot)
{
	if (!(ktrace_guest_recorder.flags & KTRACE_GUEST_ENTRY_ONLY)) {
		struct hooked_call *call = hook(slot);

		if (!call) {
			ktrace_guest_count_lost(2);
			return;
		}
		call->function = function;
	}
	record(KTRACE_GUEST_ID_CALL, function);
}

void ktrace_guest_returned(uintptr_t *slot)
{
	struct hooked_call *call = find(bucket_of(slot), slot);

	/* The stack was copied or forgotten, and there is nowhere to go. */
	if (!call)
		__builtin_trap();
	record(KTRACE_GUEST_ID_RETURN, call->function);
	*slot = call->caller;
	__atomic_store_n(&call->slot, NULL, __ATOMIC_RELEASE);
}

void ktrace_guest_forget_stack(const void *stack, size_t size)
{
	const struct recorder *recorder = &ktrace_guest_recorder;

	if (__atomic_load_n(&ktrace_guest_off_, __ATOMIC_ACQUIRE) & OFF_NO_BUFFER)
		return;
	for (size_t i = 0; i < (size_t)recorder->buckets * BUCKET_CALLS; i++) {
		uintptr_t **entry = &recorder->calls[i].slot;
		uintptr_t slot = (uintptr_t)__atomic_load_n(entry, __ATOMIC_RELAXED);

		if (slot && slot - (uintptr_t)stack < size)
			__atomic_store_n(entry, NULL, __ATOMIC_RELEASE);
	}
}

void __cyg_profile_func_enter(void *function, __attribute__((unused)) void *caller)
{
	record(KTRACE_GUEST_ID_CALL, (uintptr_t)function);
}

void __cyg_profile_func_exit(void *function, __attribute__((unused)) void *caller)
{
	if (is_recording() && !(ktrace_guest_recorder.flags & KTRACE_GUEST_ENTRY_ONLY))
		record(KTRACE_GUEST_ID_RETURN, (uintptr_t)function);
}
