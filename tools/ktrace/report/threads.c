// SPDX-License-Identifier: MIT
#include <strings.h>

#include "threads.h"

#define MAX_IDLE_THREADS (1U << 16)

/* sched_switch's prev_state. Bit 8 says that the thread was preempted. */
#define TASK_STATE_MASK 0xff
#define TASK_INTERRUPTIBLE 0x01
#define TASK_GONE 0x30

#define KVM_EXIT_HLT 5

const char *const report_state_names[] = { "running", "runnable", "sleeping", "unattributed" };
const char *const report_layer_names[] = { "guest",  "kvm",	  "vmm",
					   "halted", "preempted", "unattributed" };

/* Forgets the threads that nothing refers to. Their state is learnt again. */
static void sweep(struct report_threads *threads)
{
	struct ktrace_map kept = { 0 };
	size_t i;

	for (i = 0; i < threads->by_key.room; i++) {
		struct report_thread *thread = threads->by_key.slots[i].value;

		if (thread &&
		    (thread->top || thread->vcpu || thread->is_pinned || thread == threads->recent))
			report_map_set(&kept, thread->key, thread);
		else
			free(thread);
	}
	ktrace_map_clear(&threads->by_key, NULL);
	threads->by_key = kept;
	threads->sweep_at = kept.count;
}

struct report_thread *report_threads_find(struct report_threads *threads, __u64 key)
{
	struct report_thread *thread = ktrace_map_get(&threads->by_key, key);

	if (thread)
		return thread;
	if (threads->by_key.count >= threads->sweep_at + MAX_IDLE_THREADS)
		sweep(threads);
	thread = report_new(struct report_thread);
	thread->key = key;
	thread->tid = (__u32)key;
	thread->comm = "";
	thread->state = REPORT_NO_STATE;
	thread->epoch = threads->epoch;
	report_map_set(&threads->by_key, key, thread);
	return thread;
}

static enum report_layer current_layer(const struct report_thread *thread)
{
	if (!thread->vcpu)
		return REPORT_NO_LAYER;
	if (thread->state == REPORT_RUNNABLE)
		return REPORT_PREEMPTED;
	/* KVM also blocks a vCPU that never halted: one that waits for its start-up signal, say. */
	if (thread->vcpu->layer == REPORT_KVM && thread->state == REPORT_SLEEPING &&
	    thread->is_interruptible)
		return REPORT_HALTED;
	return thread->vcpu->layer;
}

static void forget_state(struct report_thread *thread)
{
	thread->state = REPORT_NO_STATE;
	if (thread->vcpu)
		thread->vcpu->layer = REPORT_NO_LAYER;
}

void report_threads_advance(struct report_threads *threads, struct report_thread *thread, __u64 ts)
{
	__u64 elapsed = report_elapsed(thread->since, ts);
	enum report_layer layer;
	enum report_state state;

	if (thread->epoch != threads->epoch)
		forget_state(thread);
	thread->epoch = threads->epoch;
	layer = current_layer(thread);
	state = layer == REPORT_GUEST ? REPORT_RUNNING : thread->state;
	if (state != REPORT_NO_STATE)
		thread->times.states[state] += elapsed;
	if (layer != REPORT_NO_LAYER)
		thread->times.layers[layer] += elapsed;
	if (elapsed && threads->on_period)
		threads->on_period(threads->context, thread, ts, state, layer);
	thread->since = ts;
}

void report_threads_go_blind(struct report_threads *threads, __u64 ts)
{
	size_t i;

	for (i = 0; i < threads->by_key.room; i++) {
		if (threads->by_key.slots[i].value)
			report_threads_advance(threads, threads->by_key.slots[i].value, ts);
	}
	threads->epoch++;
	threads->is_scheduled = false;
}

static void switch_out(struct report_threads *threads, __u32 tid, __u64 state, __u64 ts)
{
	struct report_thread *thread = report_threads_find(threads, tid);

	/* If it was not running, its switch in is missing. */
	if (thread->state != REPORT_RUNNING)
		thread->state = REPORT_NO_STATE;
	report_threads_advance(threads, thread, ts);
	thread->state = state & TASK_STATE_MASK ? REPORT_SLEEPING : REPORT_RUNNABLE;
	thread->is_interruptible = state & TASK_INTERRUPTIBLE;
	thread->is_dead = state & TASK_GONE;
	if (thread->is_dead)
		forget_state(thread);
}

static void switch_in(struct report_threads *threads, __u32 tid, __u64 ts)
{
	struct report_thread *thread = report_threads_find(threads, tid);

	if (thread->state == REPORT_RUNNING)
		thread->state = REPORT_NO_STATE;
	report_threads_advance(threads, thread, ts);
	thread->state = REPORT_RUNNING;
	thread->is_dead = false;
}

static void wake(struct report_threads *threads, __u32 tid, __u64 ts)
{
	struct report_thread *thread = report_threads_find(threads, tid);

	report_threads_advance(threads, thread, ts);
	if (thread->state != REPORT_RUNNING)
		thread->state = REPORT_RUNNABLE;
}

static void become_vcpu(struct report_threads *threads, struct report_thread *thread, __u64 ts)
{
	report_threads_advance(threads, thread, ts);
	thread->vcpu = report_new(struct report_vcpu);
	*thread->vcpu = (struct report_vcpu){ .index = -1, .layer = REPORT_NO_LAYER, .first = ts };
	report_array_add(&threads->vcpus, thread);
}

static bool is_halt(const char *reason)
{
	return !strcasecmp(reason, "hlt") || !strcasecmp(reason, "idle-halt") ||
	       !strcasecmp(reason, "WFx");
}

static enum report_layer next_layer(const struct report_vcpu *vcpu,
				    const struct report_kernel_event *decoded)
{
	switch (decoded->role) {
	case REPORT_ENTRY:
		return REPORT_GUEST;
	case REPORT_EXIT:
		return is_halt(vcpu->reason) ? REPORT_HALTED : REPORT_KVM;
	case REPORT_USER_EXIT:
		return decoded->values[0] == KVM_EXIT_HLT && !decoded->values[1] ? REPORT_HALTED :
										   REPORT_VMM;
	case REPORT_FPU:
		/* Loading the guest's FPU state is the first sign of a new KVM_RUN. */
		return decoded->values[0] && vcpu->has_left_run ? REPORT_KVM : vcpu->layer;
	default:
		return REPORT_KVM;
	}
}

static void move_vcpu(struct report_threads *threads, struct report_kernel *kernel,
		      const struct ktrace_read_event *event,
		      const struct report_kernel_event *decoded)
{
	struct report_thread *thread = report_threads_find(threads, event->tid);
	struct report_vcpu *vcpu;

	if (!thread->vcpu && decoded->role == REPORT_FPU)
		return;
	if (!thread->vcpu)
		become_vcpu(threads, thread, event->ts);
	vcpu = thread->vcpu;
	/* Only an exit leaves the guest, and it leaves nothing else: otherwise events are missing. */
	if ((decoded->role == REPORT_EXIT) != (vcpu->layer == REPORT_GUEST))
		vcpu->layer = REPORT_NO_LAYER;
	report_threads_advance(threads, thread, event->ts);
	if (decoded->role == REPORT_EXIT)
		report_kernel_reason(kernel, event, vcpu->reason);
	vcpu->layer = next_layer(vcpu, decoded);
	vcpu->has_left_run = decoded->role == REPORT_USER_EXIT;
	if (event->vcpu >= 0)
		vcpu->index = event->vcpu;
}

void report_threads_kernel_event(struct report_threads *threads, struct report_kernel *kernel,
				 const struct ktrace_read_event *event,
				 const struct report_kernel_event *decoded)
{
	const __u64 *values = decoded->values;

	switch (decoded->role) {
	case REPORT_SWITCH:
		threads->is_scheduled = true;
		if (values[0])
			switch_out(threads, values[0], values[1], event->ts);
		if (values[2])
			switch_in(threads, values[2], event->ts);
		break;
	case REPORT_WAKE:
		if (values[0] && threads->is_scheduled)
			wake(threads, values[0], event->ts);
		break;
	case REPORT_ENTRY:
	case REPORT_EXIT:
	case REPORT_USER_EXIT:
	case REPORT_FPU:
	case REPORT_HALT_END:
		move_vcpu(threads, kernel, event, decoded);
		break;
	default:
		break;
	}
}

static void free_thread(void *item)
{
	struct report_thread *thread = item;

	free(thread->vcpu);
	free(thread);
}

void report_threads_clear(struct report_threads *threads)
{
	ktrace_map_clear(&threads->by_key, free_thread);
	ktrace_array_clear(&threads->vcpus, NULL);
}
