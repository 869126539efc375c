// SPDX-License-Identifier: MIT
/*
 * The host's context switches and wake-ups. A viewer needs each switch to start from the thread that
 * the last one left on that CPU. Where events are lost or filtered out, the CPU therefore goes to a
 * thread named "unknown", so that no real one is drawn as running through the gap.
 */
#include "tracks_parts.h"

#define MAX_CPUS 4096
#define DEFAULT_PRIORITY 120

struct track_cpu {
	struct track_task task; /* that runs on it */
	__u64 last; /* when that was last seen there */
};

static __u64 get_number(const struct ktrace_read_event *event, const char *name, __u64 otherwise)
{
	int field = analysis_find_field(event->type, name);

	return field < 0 ? otherwise : event->values[field].u;
}

static struct track_task get_task(const struct tracks *tracks,
				  const struct ktrace_read_event *event, __u32 tid,
				  const char *comm, const char *priority)
{
	struct track_task task = { "", tid, (__s32)get_number(event, priority, DEFAULT_PRIORITY) };
	int field = analysis_find_field(event->type, comm);

	if (field >= 0 && event->type->fields[field].type == KTRACE_TYPE_STRING &&
	    event->values[field].length)
		task.comm = export_string(tracks->job, event->values[field].data,
					  event->values[field].length);
	return task;
}

static void hand_over(struct tracks *tracks, __u32 number, __u64 ts, __u64 state,
		      struct track_task next)
{
	struct track_cpu *cpu = tracks->cpus.items[number];
	const struct track_switch change = { ts, number, cpu->task, state, next };

	tracks->writer->context_switch(tracks->context, &change);
	cpu->task = next;
	cpu->last = ts;
}

static void lose_sight(struct tracks *tracks, __u32 number)
{
	const struct track_task unknown = { "unknown", TRACKS_NO_PID - 1 - number,
					    DEFAULT_PRIORITY };
	const struct track_cpu *cpu = ktrace_array_get(&tracks->cpus, number);

	if (cpu && cpu->task.tid != unknown.tid)
		hand_over(tracks, number, cpu->last, TRACK_STATE_UNKNOWN, unknown);
}

void tracks_sched_stop(struct tracks *tracks)
{
	for (__u32 i = 0; i < tracks->cpus.count; i++)
		lose_sight(tracks, i);
}

static void put_switch(struct tracks *tracks, const struct ktrace_read_event *event)
{
	const __u64 *values = tracks->analysis->decoded.values;
	struct track_task previous = get_task(tracks, event, values[0], "prev_comm", "prev_prio");
	struct track_cpu *cpu = ktrace_array_get(&tracks->cpus, event->cpu);

	if (!cpu) {
		cpu = export_new(struct track_cpu);
		export_need(ktrace_array_set(&tracks->cpus, event->cpu, cpu));
	} else if (cpu->task.tid != previous.tid) {
		lose_sight(tracks, event->cpu);
		hand_over(tracks, event->cpu, event->ts, TRACK_STATE_UNKNOWN, previous);
	}
	cpu->task = previous;
	hand_over(tracks, event->cpu, event->ts, values[1],
		  get_task(tracks, event, values[2], "next_comm", "next_prio"));
}

/* The kernel has several events for one wake-up. This takes the one that the analysis took. */
static void put_wake(struct tracks *tracks, const struct ktrace_read_event *event)
{
	const struct analysis *analysis = tracks->analysis;
	__u32 tid = analysis->decoded.values[0];
	const struct analysis_thread *thread = ktrace_map_get(&analysis->threads.by_key, tid);
	struct track_wake wake = { .ts = event->ts, .cpu = event->cpu };

	if (!thread || thread->state != ANALYSIS_RUNNABLE || thread->woken_at != event->ts)
		return;
	wake.waker = thread->waker;
	wake.task = get_task(tracks, event, tid, "comm", "prio");
	wake.target_cpu = get_number(event, "target_cpu", event->cpu);
	tracks->writer->wake(tracks->context, &wake);
}

void tracks_sched_put(struct tracks *tracks, const struct ktrace_read_event *event)
{
	bool is_kernel = event->type->source == KTRACE_READ_KERNEL;
	bool is_loss = event->type->kind == KTRACE_READ_LOST;
	struct track_cpu *cpu;

	if (ktrace_read_is_break(event) || (is_kernel && is_loss && event->cpu < 0)) {
		tracks_sched_stop(tracks);
		return;
	}
	if (!is_kernel || event->cpu < 0 || event->cpu >= MAX_CPUS)
		return;
	if (is_loss) {
		lose_sight(tracks, event->cpu);
		return;
	}
	cpu = ktrace_array_get(&tracks->cpus, event->cpu);
	if (cpu && cpu->task.tid == event->tid)
		cpu->last = event->ts;
	if (tracks->analysis->decoded.role == ANALYSIS_SWITCH)
		put_switch(tracks, event);
	else if (tracks->analysis->decoded.role == ANALYSIS_WAKE)
		put_wake(tracks, event);
}
