// SPDX-License-Identifier: MIT
#include "analysis.h"

#define MAX_IDLE_THREADS (1U << 16)
#define MAX_CPUS (1U << 14)

const char *const analysis_state_names[] = { "running", "runnable", "sleeping", "unattributed" };
const char *const analysis_layer_names[] = { "guest",  "kvm",	    "vmm",
					     "halted", "preempted", "unattributed" };

static void free_thread(struct analysis_threads *threads, struct analysis_thread *thread)
{
	analysis_history_clear(&thread->history, &threads->nr_periods);
	if (thread->vcpu)
		free(thread->vcpu->exit);
	free(thread->vcpu);
	free(thread);
}

/* A view that keeps totals lists the vCPUs of VMs that have gone, up to the first sweep. */
static bool is_needed(const struct analysis_threads *threads, const struct analysis_thread *thread)
{
	if (thread->nr_open || thread->is_pinned || thread == threads->recent)
		return true;
	return thread->vcpu && (!thread->is_dead || threads->vcpus.count < MAX_IDLE_THREADS / 4);
}

/* Forgets the threads that nothing refers to. Their state is learnt again. */
static void sweep(struct analysis_threads *threads)
{
	struct ktrace_array vcpus = { 0 };
	struct ktrace_map kept = { 0 };
	size_t i;

	for (i = 0; i < threads->by_key.room; i++) {
		struct analysis_thread *thread = threads->by_key.slots[i].value;

		if (!thread)
			continue;
		if (!is_needed(threads, thread)) {
			free_thread(threads, thread);
			continue;
		}
		analysis_map_set(&kept, thread->key, thread);
		if (thread->vcpu)
			analysis_array_add(&vcpus, thread);
	}
	ktrace_map_clear(&threads->by_key, NULL);
	ktrace_map_clear(&threads->submitters, NULL);
	ktrace_array_clear(&threads->vcpus, NULL);
	threads->by_key = kept;
	threads->vcpus = vcpus;
	threads->sweep_at = kept.count;
}

struct analysis_thread *analysis_threads_find(struct analysis_threads *threads, __u64 key)
{
	struct analysis_thread *thread = ktrace_map_get(&threads->by_key, key);

	if (thread)
		return thread;
	if (threads->by_key.count >= threads->sweep_at + MAX_IDLE_THREADS)
		sweep(threads);
	thread = analysis_new(struct analysis_thread);
	thread->key = key;
	thread->tid = (__u32)key;
	thread->comm = "";
	thread->state = ANALYSIS_NO_STATE;
	thread->cpu = -1;
	thread->serial = ++threads->nr_seen;
	analysis_map_set(&threads->by_key, key, thread);
	return thread;
}

void analysis_threads_adopt(struct analysis_threads *threads, struct analysis_thread *thread,
			    const struct ktrace_read_event *event)
{
	thread->producer = event->producer;
	if (event->type->source != KTRACE_READ_GUEST && event->pid)
		analysis_map_set(&threads->producers, event->pid, (void *)event->producer);
}

const char *analysis_threads_instance(const struct analysis_threads *threads,
				      const struct analysis_thread *thread)
{
	const struct ktrace_read_producer *producer = thread->producer;

	if (!producer && !analysis_key_is_guest(thread->key))
		producer = ktrace_map_get(&threads->producers, thread->pid);
	return producer ? producer->instance : "";
}

/* A guest that is tied to a vCPU has that thread's pid and tid. Any other has numbers of its own. */
struct analysis_thread *analysis_threads_host(const struct analysis_threads *threads,
					      const struct analysis_thread *thread)
{
	struct analysis_thread *host = NULL;

	if (analysis_key_is_guest(thread->key))
		host = ktrace_map_get(&threads->by_key, thread->tid);
	if (host && host->vcpu && host->pid == thread->pid)
		return host;
	return (struct analysis_thread *)thread;
}

struct analysis_who analysis_who(const struct analysis_thread *thread)
{
	return (struct analysis_who){
		.comm = *thread->comm || !thread->producer ? thread->comm : thread->producer->comm,
		.pid = thread->pid,
		.tid = thread->tid,
		.vcpu = thread->vcpu ? thread->vcpu->index : -1,
		.in_guest = analysis_key_is_guest(thread->key),
	};
}

static enum analysis_layer current_layer(const struct analysis_thread *thread)
{
	if (!thread->vcpu)
		return ANALYSIS_NO_LAYER;
	if (thread->state == ANALYSIS_RUNNABLE)
		return ANALYSIS_PREEMPTED;
	/* KVM also blocks a vCPU that never halted: one that waits for its start-up signal, say. */
	if (thread->vcpu->layer == ANALYSIS_KVM && thread->state == ANALYSIS_SLEEPING &&
	    thread->is_interruptible)
		return ANALYSIS_HALTED;
	return thread->vcpu->layer;
}

static enum analysis_cause_kind current_cause(const struct analysis_thread *thread)
{
	enum analysis_layer layer = current_layer(thread);

	if (layer == ANALYSIS_GUEST)
		return ANALYSIS_CAUSE_GUEST;
	if (thread->state == ANALYSIS_RUNNABLE)
		return ANALYSIS_CAUSE_CPU_WAIT;
	if (thread->state == ANALYSIS_SLEEPING && thread->is_stopped)
		return ANALYSIS_CAUSE_STOPPED;
	if (thread->state == ANALYSIS_SLEEPING)
		return thread->detail ? ANALYSIS_CAUSE_DISK : ANALYSIS_CAUSE_SLEEPING;
	if (layer == ANALYSIS_KVM)
		return ANALYSIS_CAUSE_KVM;
	/* A halted vCPU that runs is only polling for its interrupt. */
	if (thread->state == ANALYSIS_RUNNING && layer != ANALYSIS_HALTED)
		return ANALYSIS_CAUSE_RUNNING;
	return ANALYSIS_CAUSE_UNKNOWN;
}

struct analysis_period analysis_thread_period(const struct analysis_thread *thread, __u64 until)
{
	struct analysis_period period = { thread->since, until, current_cause(thread),
					  thread->detail };
	enum analysis_layer layer = current_layer(thread);

	if (period.cause == ANALYSIS_CAUSE_SLEEPING &&
	    (layer == ANALYSIS_KVM || layer == ANALYSIS_VMM))
		period.detail = ANALYSIS_BLOCKED;
	return period;
}

void analysis_thread_forget_state(struct analysis_thread *thread)
{
	thread->state = ANALYSIS_NO_STATE;
	if (thread->vcpu)
		thread->vcpu->layer = ANALYSIS_NO_LAYER;
}

static void tell_period(struct analysis_threads *threads, struct analysis_thread *thread, __u64 ts,
			enum analysis_state state, enum analysis_layer layer)
{
	const struct analysis_config *config = threads->config;

	if (config->keeps_history) {
		struct analysis_period period = analysis_thread_period(thread, ts);

		if (period.cause != ANALYSIS_CAUSE_UNKNOWN)
			analysis_history_add(&thread->history, &period, &threads->nr_periods);
	}
	if (config->period)
		config->period(config->context, thread, ts, state, layer);
	if (config->vcpu_period && thread->vcpu)
		analysis_vcpu_extend(threads, thread, ts, layer);
}

void analysis_threads_advance(struct analysis_threads *threads, struct analysis_thread *thread,
			      __u64 ts)
{
	__u64 elapsed = analysis_elapsed(thread->since, ts);
	enum analysis_layer layer = current_layer(thread);
	enum analysis_state state = layer == ANALYSIS_GUEST ? ANALYSIS_RUNNING : thread->state;

	if (state != ANALYSIS_NO_STATE)
		thread->times.states[state] += elapsed;
	if (layer != ANALYSIS_NO_LAYER)
		thread->times.layers[layer] += elapsed;
	if (elapsed)
		tell_period(threads, thread, ts, state, layer);
	thread->since = ts;
}

/* No state can be trusted beyond @ts. */
static void forget_states(struct analysis_threads *threads, __u64 ts)
{
	size_t i;

	for (i = 0; i < threads->by_key.room; i++) {
		struct analysis_thread *thread = threads->by_key.slots[i].value;

		if (!thread)
			continue;
		if (ts > thread->since && !thread->is_dead)
			analysis_threads_advance(threads, thread, ts);
		analysis_thread_forget_state(thread);
	}
	for (i = 0; i < threads->cpus.room; i++) {
		struct analysis_cpu *cpu = threads->cpus.slots[i].value;

		if (cpu)
			cpu->since = 0;
	}
	ktrace_map_clear(&threads->submitters, NULL);
	threads->epoch++;
}

/* A loss is told when it is over. It may have begun right after its CPU's last event. */
void analysis_threads_lose(struct analysis_threads *threads, __s32 number)
{
	const struct analysis_cpu *cpu = ktrace_map_get(&threads->cpus, (__u32)number % MAX_CPUS);

	forget_states(threads, cpu ? cpu->last : 0);
}

void analysis_threads_go_blind(struct analysis_threads *threads, __u64 ts)
{
	forget_states(threads, ts);
	threads->is_scheduled = false;
}

void analysis_threads_kernel_event(struct analysis_threads *threads, struct analysis_kernel *kernel,
				   const struct ktrace_read_event *event,
				   const struct analysis_kernel_event *decoded)
{
	struct analysis_cpu *cpu = ktrace_map_get(&threads->cpus, (__u32)event->cpu % MAX_CPUS);

	if (!cpu) {
		cpu = analysis_new(struct analysis_cpu);
		analysis_map_set(&threads->cpus, (__u32)event->cpu % MAX_CPUS, cpu);
	}
	cpu->last = event->ts;
	threads->last_kernel = event->ts;
	if (decoded->role >= ANALYSIS_SWITCH && decoded->role <= ANALYSIS_IO_DONE)
		analysis_scheduler_event(threads, cpu, event, decoded);
	else if (decoded->role >= ANALYSIS_ENTRY && decoded->role <= ANALYSIS_HALT_END)
		analysis_vcpu_event(threads, kernel, event, decoded);
}

/*
 * A vCPU that stays where it is has no event to say so. One that went to the VMM may have exited,
 * though, unless the scheduler's events say otherwise.
 */
void analysis_threads_catch_up(struct analysis_threads *threads, __u64 now)
{
	size_t i;

	for (i = 0; i < threads->vcpus.count; i++) {
		struct analysis_thread *thread = threads->vcpus.items[i];
		bool is_in_run = thread->vcpu->layer != ANALYSIS_NO_LAYER &&
				 !thread->vcpu->has_left_run;
		__u64 end = thread->last;

		if (thread->state != ANALYSIS_NO_STATE || is_in_run)
			end = ktrace_max(end, threads->last_kernel);
		if (analysis_threads_are_blind(threads, now))
			end = ktrace_min(end, threads->last_kernel);
		analysis_threads_advance(threads, thread, ktrace_max(end, thread->since));
	}
}

static void unlist_background(struct ktrace_array *vcpus)
{
	size_t kept = 0, i;

	for (i = 0; i < vcpus->count; i++) {
		struct analysis_thread *thread = vcpus->items[i];

		if (thread->vcpu->is_chosen)
			vcpus->items[kept++] = thread;
	}
	vcpus->count = kept;
}

void analysis_threads_finish(struct analysis_threads *threads, __u64 now)
{
	size_t i;

	analysis_threads_catch_up(threads, now);
	for (i = 0; threads->config->vcpu_period && i < threads->vcpus.count; i++)
		analysis_vcpu_extend(threads, threads->vcpus.items[i], now, ANALYSIS_NO_LAYER);
	if (threads->by_key.count > MAX_IDLE_THREADS / 2)
		sweep(threads);
	unlist_background(&threads->vcpus);
}

void analysis_threads_clear(struct analysis_threads *threads)
{
	size_t i;

	for (i = 0; i < threads->by_key.room; i++) {
		if (threads->by_key.slots[i].value)
			free_thread(threads, threads->by_key.slots[i].value);
	}
	for (i = 0; i < threads->cpus.room; i++) {
		struct analysis_cpu *cpu = threads->cpus.slots[i].value;

		if (cpu)
			analysis_history_clear(&cpu->history, &threads->nr_periods);
	}
	ktrace_map_clear(&threads->cpus, free);
	ktrace_map_clear(&threads->by_key, NULL);
	ktrace_map_clear(&threads->producers, NULL);
	ktrace_map_clear(&threads->switch_names, free);
	ktrace_map_clear(&threads->submitters, NULL);
	ktrace_array_clear(&threads->vcpus, NULL);
}
