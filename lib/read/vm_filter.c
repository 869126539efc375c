// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "kernel/event.h"
#include "vm_filter.h"

/* In sched_switch's prev_state, the bits that say why a thread sleeps. */
#define SLEEPING 0xff

static bool is_of_instance(const struct ktrace_vm_filter *filter, __u32 id)
{
	return ktrace_instances_has(&filter->instances, filter->instance,
				    ktrace_instances_process(&filter->instances, id));
}

bool ktrace_vm_filter_has_thread(const struct ktrace_vm_filter *filter, __u64 tid)
{
	const struct ktrace_filter *processes = &filter->processes;
	__u32 pid = ktrace_instances_process(&filter->instances, tid);

	if (filter->instance && !is_of_instance(filter, tid))
		return false;
	return !processes->nr_pids || ktrace_pids_have(processes->pids, processes->nr_pids, pid) ||
	       ktrace_map_get(&processes->descendants, pid);
}

static bool has_event(struct ktrace_vm_filter *filter, const struct ktrace_read_event *event)
{
	const struct ktrace_read_producer *producer = event->producer;

	if (!producer)
		return ktrace_vm_filter_has_thread(filter, event->tid);
	if (!ktrace_filter_passes(&filter->processes, event))
		return false;
	if (!filter->instance || *producer->instance)
		return !filter->instance || !strcmp(producer->instance, filter->instance);
	if (is_of_instance(filter, producer->pid))
		return true;
	return event->type->source != KTRACE_READ_GUEST && event->tid &&
	       ktrace_vm_filter_has_thread(filter, event->tid);
}

static int judge_switch(struct ktrace_vm_filter *filter, const struct ktrace_read_event *event)
{
	__u64 from = ktrace_event_value(event, "prev_pid")->u;
	__u64 to = ktrace_event_value(event, "next_pid")->u;
	bool passes = filter->waiting.count || ktrace_vm_filter_has_thread(filter, to);

	ktrace_map_remove(&filter->waiting, to);
	if (!ktrace_vm_filter_has_thread(filter, from))
		return passes;
	if (!(ktrace_event_value(event, "prev_state")->u & SLEEPING))
		return ktrace_map_set(&filter->waiting, from, filter) ?: 1;
	ktrace_map_remove(&filter->waiting, from);
	return 1;
}

/* These return 1 if the event is about the chosen threads, whoever wrote it, 0, or -ENOMEM. */
static int judge_scheduler(struct ktrace_vm_filter *filter, const struct ktrace_read_event *event)
{
	__u64 tid = ktrace_event_value(event, "pid")->u;

	if (!strcmp(event->type->name, "sched_switch"))
		return judge_switch(filter, event);
	if (!tid || !ktrace_vm_filter_has_thread(filter, tid))
		return 0;
	if (!strncmp(event->type->name, "sched_wak", strlen("sched_wak")))
		return ktrace_map_set(&filter->waiting, tid, filter) ?: 1;
	return 1;
}

int ktrace_vm_filter_judge(struct ktrace_vm_filter *filter, const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;
	bool is_kernel = type->source == KTRACE_READ_KERNEL, is_own;
	bool reads_ahead = !filter->has_read_ahead && (filter->instance || is_kernel);
	int result = ktrace_instances_learn(&filter->instances, filter->reader, event, reads_ahead);

	if (result)
		return result;
	if (!event->producer && type->kind == KTRACE_READ_LOST)
		return 1;
	is_own = has_event(filter, event);
	filter->has_matched |= is_own;
	if (is_kernel && !strcmp(type->category, "sched"))
		result = judge_scheduler(filter, event);
	else if (is_kernel && !strcmp(type->category, "block"))
		result = ktrace_sectors_judge(&filter->sectors, event, is_own);
	if (result < 0)
		return ktrace_reader_fail(filter->reader, -ENOMEM, "out of memory");
	return result || is_own;
}

void ktrace_vm_filter_sum_up(const struct ktrace_vm_filter *filter)
{
	const struct ktrace_map *names = &filter->instances.names;
	char list[512] = "", item[sizeof(list)];
	size_t i;

	if (!filter->instance || filter->has_matched)
		return;
	for (i = 0; i < names->room; i++) {
		if (!names->slots[i].value)
			continue;
		snprintf(item, sizeof(item), " '%s'", (const char *)names->slots[i].value);
		if (!strstr(list, item) && strlen(list) + strlen(item) < sizeof(list))
			strcat(list, item);
	}
	ktrace_reader_warn(filter->reader, "no event is of the instance '%s'%s%s", filter->instance,
			   *list ? "; there are:" : "; a VM without a name is called COMMAND-PID",
			   list);
}

void ktrace_vm_filter_clear(struct ktrace_vm_filter *filter)
{
	ktrace_filter_clear(&filter->processes);
	ktrace_instances_clear(&filter->instances);
	ktrace_map_clear(&filter->waiting, NULL);
}
