/* SPDX-License-Identifier: MIT */
/*
 * What each thread is doing, by the host scheduler's and KVM's events, and how long it has done
 * what. A thread has a state, and a vCPU's thread a layer as well. Both hold from .since until an
 * event changes them. Where an event shows that others are missing, the time since is unknown.
 */
#ifndef KTRACE_ANALYSIS_THREADS_H
#define KTRACE_ANALYSIS_THREADS_H

#include "history.h"
#include "kernel.h"

/* Kernel events that stop this long before the others do were no longer being recorded. */
#define ANALYSIS_KERNEL_SLACK_NS 1000000000ULL
/* The key of all events that come with no thread ID. It is not the idle task's, which is 0. */
#define ANALYSIS_NO_THREAD (~0ULL << 32)

enum analysis_state {
	ANALYSIS_RUNNING,
	ANALYSIS_RUNNABLE,
	ANALYSIS_SLEEPING, /* or stopped */
	ANALYSIS_NO_STATE,
};

/* Where a vCPU is. */
enum analysis_layer {
	ANALYSIS_GUEST,
	ANALYSIS_KVM,
	ANALYSIS_VMM,
	ANALYSIS_HALTED,
	ANALYSIS_PREEMPTED,
	ANALYSIS_NO_LAYER,
};

extern const char *const analysis_state_names[ANALYSIS_NO_STATE + 1];
extern const char *const analysis_layer_names[ANALYSIS_NO_LAYER + 1];

/* In ns. What these leave of a period is unattributed. */
struct analysis_times {
	__u64 states[ANALYSIS_NO_STATE];
	__u64 layers[ANALYSIS_NO_LAYER];
};

struct analysis_vcpu_period {
	__u64 began;
	__u64 ended;
	enum analysis_layer layer;
	char reason[ANALYSIS_REASON_SIZE]; /* of the exit, in KVM and in the VMM; else empty */
};

struct analysis_vcpu {
	__s32 index; /* -1 if unknown */
	enum analysis_layer layer; /* by KVM's events alone */
	bool is_chosen; /* not all of its kvm events were background */
	bool has_left_run; /* the VMM has control, though it may only be sitting out a halt */
	enum analysis_layer before_fpu; /* to go back to, if the FPU was not loaded for a run */
	__u64 first;
	char reason[ANALYSIS_REASON_SIZE]; /* of its last exit */
	struct analysis_vcpu_period period; /* that may yet grow */
	struct analysis_exit *exit; /* belongs to exits.c */
};

struct analysis_thread {
	__u64 key; /* a host thread's is its tid */
	__u32 pid;
	__u32 tid;
	const char *comm;
	const struct ktrace_read_producer *producer; /* of its last event that had one */
	__u64 last; /* the time of its last event */
	struct analysis_span *top; /* its innermost open span */
	__u32 depth; /* of that stack */
	__u32 nr_open; /* spans that it began, on the stack or not */
	__u64 stacked_since; /* the stack has not been empty from then on */
	__u64 in_stacks; /* ns of this thread that analysis.stacks holds */
	struct analysis_vcpu *vcpu; /* NULL for other threads */
	__u64 serial; /* in order of appearance */

	enum analysis_state state;
	bool is_interruptible;
	bool is_stopped; /* by a signal or a debugger */
	bool is_dead;
	bool is_pinned; /* a view sets this to keep the thread from being forgotten */
	__s32 cpu; /* that it runs on, or last ran on; -1 if unknown */
	__s32 queued_on; /* the CPU that it began to wait for; -1 if unknown */
	__u32 waker; /* the tid of its last waker; 0 if that is unknown or was an interrupt */
	__u64 woken_at;
	__u32 detail; /* for the period that is ending, as in struct analysis_period */
	__u64 since; /* .times and .history reach this far */
	struct analysis_times times;
	struct analysis_history history;

	__u64 last_mark; /* the ordinal of its last event that belonged to a request */
	struct {
		const void *pointer;
		__u64 number;
	} view; /* for the callbacks' own use; zeroed at first */
};

/* A thread by value, which outlasts its struct analysis_thread. */
struct analysis_who {
	const char *comm; /* NULL for no thread */
	const char *instance; /* its VM, where that may be another than the request's; else NULL */
	__u32 pid;
	__u32 tid;
	__s32 vcpu; /* -1 for none */
	bool in_guest;
};

struct analysis_threads {
	const struct analysis_config *config;
	struct ktrace_map by_key;
	struct ktrace_map producers; /* the host's, by pid */
	struct ktrace_array vcpus; /* their threads; once finished, only the chosen ones */
	struct ktrace_map cpus;
	struct ktrace_map
		switch_names; /* of threads that only a switch to them has named, by hash */
	struct ktrace_map submitters; /* of the block requests in flight, by device and sector */
	struct analysis_thread *recent;
	size_t sweep_at;
	size_t nr_periods;
	__u64 nr_seen;
	__u64 last_kernel; /* the time of the host kernel's last event, or 0 */
	__u64 missed_switch; /* the time of the last switch that showed an earlier one to be missing */
	__u64 epoch; /* rises when kernel events are missing */
	bool is_scheduled; /* context switches are being recorded */
};

/* Makes the thread if it is new. Idle threads are forgotten when there are too many. */
struct analysis_thread *analysis_threads_find(struct analysis_threads *threads, __u64 key);
/* The thread whose state is @thread's: itself, or for a guest that is tied to a vCPU, that one's. */
struct analysis_thread *analysis_threads_host(const struct analysis_threads *threads,
					      const struct analysis_thread *thread);
/* The name of its VM, by its own events or its process's; empty if there is none. */
const char *analysis_threads_instance(const struct analysis_threads *threads,
				      const struct analysis_thread *thread);
/* Whether an exit with this reason is a halt. */
bool analysis_is_halt(const char *reason);
struct analysis_who analysis_who(const struct analysis_thread *thread);
/* The period that @thread is in, as if it ended at @until. */
struct analysis_period analysis_thread_period(const struct analysis_thread *thread, __u64 until);
/* Brings @thread's times up to @ts. */
void analysis_threads_advance(struct analysis_threads *threads, struct analysis_thread *thread,
			      __u64 ts);
/* Kernel events end at @ts. */
void analysis_threads_go_blind(struct analysis_threads *threads, __u64 ts);

static inline bool analysis_threads_are_blind(const struct analysis_threads *threads, __u64 now)
{
	return threads->last_kernel &&
	       analysis_elapsed(threads->last_kernel, now) > ANALYSIS_KERNEL_SLACK_NS;
}

static inline __u64 analysis_producer_key(const struct ktrace_read_event *event)
{
	return (event->producer ? event->producer->index + 2ULL : 1) << 32 | event->tid;
}

/* A guest's threads are numbered apart from the host's. */
static inline __u64 analysis_thread_key(const struct ktrace_read_event *event)
{
	if (event->type->source == KTRACE_READ_GUEST)
		return analysis_producer_key(event);
	if (!event->tid && event->type->source == KTRACE_READ_USER)
		return ANALYSIS_NO_THREAD;
	return event->tid;
}

static inline bool analysis_key_is_guest(__u64 key)
{
	return key >> 32 && key != ANALYSIS_NO_THREAD;
}

/* For analysis.c */
void analysis_threads_adopt(struct analysis_threads *threads, struct analysis_thread *thread,
			    const struct ktrace_read_event *event);
void analysis_threads_kernel_event(struct analysis_threads *threads, struct analysis_kernel *kernel,
				   const struct ktrace_read_event *event,
				   const struct analysis_kernel_event *decoded);
void analysis_threads_lose(struct analysis_threads *threads, __s32 number);
void analysis_threads_catch_up(struct analysis_threads *threads, __u64 now);
void analysis_threads_finish(struct analysis_threads *threads, __u64 now);
void analysis_threads_clear(struct analysis_threads *threads);

static inline struct analysis_thread *analysis_threads_see(struct analysis_threads *threads,
							   const struct ktrace_read_event *event,
							   bool splits_producers)
{
	__u64 key = splits_producers ? analysis_producer_key(event) : analysis_thread_key(event);
	struct analysis_thread *thread = threads->recent;

	if (!thread || thread->key != key)
		thread = threads->recent = analysis_threads_find(threads, key);
	/* A source that does not know the process gives the thread's own number. */
	if (!thread->pid || event->pid != event->tid)
		thread->pid = event->pid;
	if (*event->comm)
		thread->comm = event->comm;
	if (event->producer && event->producer != thread->producer)
		analysis_threads_adopt(threads, thread, event);
	thread->last = event->ts;
	/* A known state stands: between two clocks, an event may seem to follow a switch out. */
	if (threads->is_scheduled && thread->state == ANALYSIS_NO_STATE && !thread->is_dead &&
	    key && key == event->tid) {
		analysis_threads_advance(threads, thread, event->ts);
		thread->state = ANALYSIS_RUNNING;
	}
	return thread;
}

/* scheduler.c and vcpus.c, for threads.c */
struct analysis_cpu {
	__u64 last; /* the time of its last event */
	__u64 since; /* .tid has had it from then on; 0 if unknown */
	__u32 tid;
	struct analysis_history history; /* with the tids as details */
};

void analysis_scheduler_event(struct analysis_threads *threads, struct analysis_cpu *cpu,
			      const struct ktrace_read_event *event,
			      const struct analysis_kernel_event *decoded);
void analysis_vcpu_event(struct analysis_threads *threads, struct analysis_kernel *kernel,
			 const struct ktrace_read_event *event,
			 const struct analysis_kernel_event *decoded);
/* Adds the time up to @until to the vCPU's period, or tells that and starts another. */
void analysis_vcpu_extend(const struct analysis_threads *threads, struct analysis_thread *thread,
			  __u64 until, enum analysis_layer layer);
void analysis_thread_forget_state(struct analysis_thread *thread);

#endif
