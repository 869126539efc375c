// SPDX-License-Identifier: MIT
/* Moves threads between states, and finds what they waited for: who had the CPU, or which disk. */
#include "analysis.h"

/* sched_switch's prev_state. Bit 8 says that the thread was preempted. */
#define TASK_STATE_MASK 0xff
#define TASK_INTERRUPTIBLE 0x01
#define TASK_STOPPED 0x0c
#define TASK_GONE 0x30

#define MAX_SUBMITTERS (1U << 16)
#define MAX_SWITCH_NAMES (1U << 14)
/* A wait's holder is looked for among so many of a CPU's last turns. */
#define MAX_TURNS 256

/* The tid that had CPU @number longest from @since to @now, if it was mostly busy; else 0. */
static __u32 find_holder(const struct analysis_threads *threads, __s32 number, __u64 since,
			 __u64 now)
{
	const struct analysis_cpu *cpu = ktrace_map_get(&threads->cpus, (__u32)number);
	struct analysis_tally tally = { 0 };
	__u64 busy = 0;
	__u32 i;

	if (!cpu)
		return 0;
	if (cpu->since && cpu->tid) {
		busy = analysis_elapsed(ktrace_max(cpu->since, since), now);
		analysis_tally_add(&tally, cpu->tid, busy);
	}
	for (i = cpu->history.count; i && cpu->history.count - i < MAX_TURNS; i--) {
		const struct analysis_period *turn = &cpu->history.periods[i - 1];
		__u64 time = analysis_elapsed(ktrace_max(turn->from, since), turn->until);

		if (!time)
			break;
		busy += time;
		analysis_tally_add(&tally, turn->detail, time);
	}
	return 2 * busy > now - since ? analysis_tally_longest(&tally, 0) : 0;
}

static void switch_out(struct analysis_threads *threads, const struct ktrace_read_event *event,
		       __u32 tid, __u64 state)
{
	struct analysis_thread *thread = analysis_threads_find(threads, tid);

	/* If it was not running, its switch in is missing. */
	if (thread->state != ANALYSIS_RUNNING)
		thread->state = ANALYSIS_NO_STATE;
	analysis_threads_advance(threads, thread, event->ts);
	thread->state = state & TASK_STATE_MASK ? ANALYSIS_SLEEPING : ANALYSIS_RUNNABLE;
	thread->queued_on = event->cpu;
	thread->cpu = event->cpu;
	thread->is_interruptible = state & TASK_INTERRUPTIBLE;
	thread->is_stopped = state & TASK_STOPPED;
	thread->is_dead = state & TASK_GONE;
	if (thread->is_dead)
		analysis_thread_forget_state(thread);
}

/* A thread that hogs its CPU may have no event of its own before it is named as the holder. */
static void name_from_switch(struct analysis_threads *threads, struct analysis_thread *thread,
			     const struct ktrace_read_event *event)
{
	int field = analysis_find_field(event->type, "next_comm");
	__u64 words[2] = { 0 }, key;
	char *name;

	if (field < 0 || event->type->fields[field].type != KTRACE_TYPE_STRING ||
	    !event->values[field].length)
		return;
	memcpy(words, event->values[field].data,
	       ktrace_min(event->values[field].length, sizeof(words)));
	key = analysis_mix(words[0]) ^ words[1];
	name = ktrace_map_get(&threads->switch_names, key);
	if (!name && threads->switch_names.count < MAX_SWITCH_NAMES) {
		name = analysis_need(strndup((const char *)words, sizeof(words)));
		analysis_map_set(&threads->switch_names, key, name);
	}
	thread->comm = name ?: "";
}

/*
 * A thread is mostly moved to another CPU in order to run there, so it waited where it was queued. If
 * that CPU is unknown or was idle, it waited where it runs now, or else where it had run.
 */
static void switch_in(struct analysis_threads *threads, const struct ktrace_read_event *event,
		      __u32 tid)
{
	struct analysis_thread *thread = analysis_threads_find(threads, tid);

	if (!*thread->comm && threads->config->keeps_history)
		name_from_switch(threads, thread, event);
	if (thread->state == ANALYSIS_RUNNING)
		thread->state = ANALYSIS_NO_STATE;
	if (thread->state == ANALYSIS_RUNNABLE && threads->config->keeps_history) {
		const __s32 cpus[] = { thread->queued_on, event->cpu, thread->cpu };

		for (size_t i = 0; !thread->detail && i < KTRACE_ARRAY_SIZE(cpus); i++)
			thread->detail = find_holder(threads, cpus[i], thread->since, event->ts);
	}
	analysis_threads_advance(threads, thread, event->ts);
	thread->detail = 0;
	thread->state = ANALYSIS_RUNNING;
	thread->cpu = event->cpu;
	thread->is_dead = false;
}

static void switch_cpu(struct analysis_threads *threads, struct analysis_cpu *cpu, __u32 from,
		       __u32 to, __u64 ts)
{
	const struct analysis_period turn = { cpu->since, ts, ANALYSIS_CAUSE_RUNNING, from };

	if (threads->config->keeps_history && cpu->since && from && from == cpu->tid &&
	    ts > cpu->since)
		analysis_history_add(&cpu->history, &turn, &threads->nr_periods);
	if (cpu->since && from != cpu->tid)
		threads->missed_switch = ts;
	cpu->since = ts;
	cpu->tid = to;
}

/* Of sched_waking and sched_wakeup, only the first is sure to come from the waker. */
static void wake(struct analysis_threads *threads, const struct ktrace_read_event *event, __u32 tid)
{
	struct analysis_thread *thread = analysis_threads_find(threads, tid);

	if (thread->state == ANALYSIS_RUNNING || thread->state == ANALYSIS_RUNNABLE)
		return;
	analysis_threads_advance(threads, thread, event->ts);
	thread->state = ANALYSIS_RUNNABLE;
	thread->queued_on = -1;
	thread->waker = event->flags & (KTRACE_READ_HARDIRQ | KTRACE_READ_SOFTIRQ) ? 0 : event->tid;
	thread->woken_at = event->ts;
}

/* A thread that cannot be interrupted until its own block request is done was waiting for it. */
static void see_io(struct analysis_threads *threads, const struct ktrace_read_event *event,
		   const struct analysis_kernel_event *decoded)
{
	__u64 key = analysis_mix(decoded->values[0]) ^ decoded->values[1];
	struct analysis_thread *thread;

	if (decoded->role == ANALYSIS_IO) {
		if (threads->submitters.count == MAX_SUBMITTERS)
			ktrace_map_clear(&threads->submitters, NULL);
		analysis_map_set(&threads->submitters, key, threads->recent);
		return;
	}
	thread = ktrace_map_remove(&threads->submitters, key);
	if (!thread || thread->state != ANALYSIS_SLEEPING || thread->is_interruptible)
		return;
	thread->detail = decoded->values[0];
	analysis_threads_advance(threads, thread, event->ts);
	thread->detail = 0;
}

void analysis_scheduler_event(struct analysis_threads *threads, struct analysis_cpu *cpu,
			      const struct ktrace_read_event *event,
			      const struct analysis_kernel_event *decoded)
{
	const __u64 *values = decoded->values;

	if (decoded->role == ANALYSIS_SWITCH) {
		threads->is_scheduled = true;
		if (values[0])
			switch_out(threads, event, values[0], values[1]);
		switch_cpu(threads, cpu, values[0], values[2], event->ts);
		if (values[2])
			switch_in(threads, event, values[2]);
	} else if (decoded->role == ANALYSIS_WAKE) {
		if (values[0] && threads->is_scheduled)
			wake(threads, event, values[0]);
		if (values[2] && threads->is_scheduled)
			analysis_threads_find(threads, values[2])->queued_on = (__s32)values[1];
	} else if (threads->config->keeps_history) {
		see_io(threads, event, decoded);
	}
}
