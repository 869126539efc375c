/* SPDX-License-Identifier: MIT */
/* What each thread is doing, by the scheduler's and KVM's events, and how long it has done what. */
#ifndef KTRACE_REPORT_THREADS_H
#define KTRACE_REPORT_THREADS_H

#include "kernel.h"

enum report_state {
	REPORT_RUNNING,
	REPORT_RUNNABLE,
	REPORT_SLEEPING,
	REPORT_NO_STATE,
};

/* Where a vCPU is. */
enum report_layer {
	REPORT_GUEST,
	REPORT_KVM,
	REPORT_VMM,
	REPORT_HALTED,
	REPORT_PREEMPTED,
	REPORT_NO_LAYER,
};

extern const char *const report_state_names[REPORT_NO_STATE + 1];
extern const char *const report_layer_names[REPORT_NO_LAYER + 1];

/* In ns. What these leave of a period is unattributed. */
struct report_times {
	__u64 states[REPORT_NO_STATE];
	__u64 layers[REPORT_NO_LAYER];
};

struct report_vcpu {
	__s32 index;
	enum report_layer layer; /* by KVM's events alone */
	bool has_left_run; /* the VMM has control, though it may only be sitting out a halt */
	__u64 first;
	char reason[REPORT_REASON_SIZE]; /* of its last exit */
	struct report_exit *exit; /* belongs to exits.c */
};

struct report_thread {
	__u64 key;
	__u32 pid;
	__u32 tid;
	const char *comm;
	const struct ktrace_read_producer *producer; /* of its last event that had one */
	__u64 last; /* the time of its last event */
	enum report_state state;
	bool is_interruptible;
	bool is_dead;
	bool is_pinned; /* it must not be forgotten */
	__u64 epoch;
	__u64 since; /* .times reach this far */
	struct report_times times;
	struct report_vcpu *vcpu; /* NULL for other threads */
	struct report_span *top; /* its innermost open span */
	__u64 said_at; /* in a second pass: its last event that was not the kernel's */
	const struct ktrace_read_type *said;
	__u64 last_mark; /* the ordinal of its last event that belonged to a request */
};

/* Zeroed, it is ready. */
struct report_threads {
	struct ktrace_map by_key;
	struct ktrace_array vcpus; /* their threads */
	struct report_thread *recent;
	size_t sweep_at;
	__u64 epoch; /* rises when kernel events are missing: no older state can be trusted */
	bool is_scheduled; /* context switches are being recorded */
	/* Told of each period that a thread spent in one way; may be NULL. */
	void (*on_period)(void *context, struct report_thread *thread, __u64 until,
			  enum report_state state, enum report_layer layer);
	void *context;
};

struct report_thread *report_threads_find(struct report_threads *threads, __u64 key);
/* Brings @thread's times up to @ts. */
void report_threads_advance(struct report_threads *threads, struct report_thread *thread, __u64 ts);
void report_threads_kernel_event(struct report_threads *threads, struct report_kernel *kernel,
				 const struct ktrace_read_event *event,
				 const struct report_kernel_event *decoded);
/* Kernel events end at @ts, or some are missing from there on. */
void report_threads_go_blind(struct report_threads *threads, __u64 ts);
void report_threads_clear(struct report_threads *threads);

/* A guest's threads are numbered apart from the host's. */
static inline __u64 report_thread_key(const struct ktrace_read_event *event)
{
	if (event->type->source != KTRACE_READ_GUEST)
		return event->tid;
	return (event->producer ? event->producer->index + 2ULL : 1) << 32 | event->tid;
}

static inline bool report_key_is_guest(__u64 key)
{
	return key >> 32;
}

/* Returns the thread that made @event, which may take the place of an idle one. */
static inline struct report_thread *report_threads_see(struct report_threads *threads,
						       const struct ktrace_read_event *event)
{
	struct report_thread *thread = threads->recent;
	__u64 key = report_thread_key(event);

	if (!thread || thread->key != key)
		thread = threads->recent = report_threads_find(threads, key);
	/* A source that does not know the process gives the thread's own number. */
	if (!thread->pid || event->pid != event->tid)
		thread->pid = event->pid;
	if (*event->comm)
		thread->comm = event->comm;
	if (event->producer)
		thread->producer = event->producer;
	thread->last = event->ts;
	/* A known state stands: between two clocks, an event may seem to follow a switch out. */
	if (threads->is_scheduled && thread->state == REPORT_NO_STATE && !thread->is_dead &&
	    !report_key_is_guest(key)) {
		report_threads_advance(threads, thread, event->ts);
		thread->state = REPORT_RUNNING;
	}
	return thread;
}

#endif
