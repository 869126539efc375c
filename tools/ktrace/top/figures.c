// SPDX-License-Identifier: MIT
/* Finds the VM that each of the analysis's results belongs to. */
#include <signal.h>

#include "cli/reading.h"
#include "common/instance.h"
#include "figures.h"
#include "read/source.h"
#include "record/trigger.h"
#include "vm.h"

/* A process that has a producer or a vCPU, or is a back end. Those with one instance name are one VM. */
struct process {
	struct top_vm *vm;
	const char *traced_name; /* the name that the trace gave it, or NULL */
	bool is_vmm;
	bool is_active; /* it had events in this interval */
};

static struct top_vm *find_vm(const struct top_figures *figures, const char *instance)
{
	size_t i;

	for (i = 0; i < figures->vms.count; i++) {
		struct top_vm *vm = figures->vms.items[i];

		if (!strcmp(vm->instance, instance))
			return vm;
	}
	return NULL;
}

static void join_vm(struct top_figures *figures, struct process *process, __u32 pid)
{
	char own[KTRACE_MAX_INSTANCE + 1];
	const char *instance = own;

	if (process->traced_name || !figures->is_live || ktrace_instance_of(own, pid))
		instance = cli_need((void *)ktrace_instances_name(&figures->instances, pid));
	if (process->vm)
		process->vm->nr_processes--;
	process->vm = find_vm(figures, instance);
	if (!process->vm) {
		process->vm = analysis_new(struct top_vm);
		process->vm->instance = cli_need(strdup(instance));
		analysis_array_add(&figures->vms, process->vm);
	}
	if (!process->vm->nr_processes++)
		process->vm->pid = pid;
}

/* Makes the process if it is new, and follows a change of its name. */
static struct process *get_process(struct top_figures *figures, __u32 pid)
{
	const char *traced_name = ktrace_map_get(&figures->instances.names, pid);
	struct process *process = ktrace_map_get(&figures->processes, pid);

	if (!process) {
		process = analysis_new(struct process);
		analysis_map_set(&figures->processes, pid, process);
	}
	if (!process->vm || process->traced_name != traced_name) {
		process->traced_name = traced_name;
		join_vm(figures, process, pid);
	}
	return process;
}

static struct top_vm *vm_of_pid(const struct top_figures *figures, __u32 pid)
{
	const struct process *process = ktrace_map_get(
		&figures->processes, ktrace_instances_process(&figures->instances, pid));

	return process ? process->vm : NULL;
}

static void add_back_end(void *context, __u32 vmm, __u32 pid)
{
	struct top_figures *figures = context;
	struct top_vm *vm = vm_of_pid(figures, vmm);
	struct process *process;

	if (!vm || vm_of_pid(figures, pid))
		return;
	process = analysis_new(struct process);
	process->vm = vm;
	vm->nr_processes++;
	analysis_map_set(&figures->processes, pid, process);
}

/* A guest's own pids mean nothing on the host, and a log has only threads' numbers. */
static __u32 host_pid(const struct top_figures *figures, const struct ktrace_read_event *event)
{
	__u32 pid = event->pid;

	if (event->producer &&
	    (!figures->is_live || event->type->source == KTRACE_READ_GUEST || !pid))
		pid = event->producer->pid;
	return ktrace_instances_process(&figures->instances, pid);
}

/* The kernel's events also name VMs that only shared the host with the recorded one. */
static bool is_of_a_vm(const struct top_figures *figures, const struct ktrace_read_event *event)
{
	return event->producer && (event->type->source != KTRACE_READ_KERNEL ||
				   find_vm(figures, event->producer->instance));
}

static void see_event(void *context, const struct ktrace_read_event *event,
		      struct analysis_thread *thread)
{
	struct top_figures *figures = context;
	struct process *process;
	__u32 pid;

	if (!thread && !event->producer) {
		figures->unowned_lost += event->count;
		return;
	}
	if (!figures->is_live)
		cli_learn_instance(&figures->instances, figures->reader, event);
	else if (ktrace_instances_observe(&figures->instances, event))
		cli_need(NULL);
	pid = host_pid(figures, event);
	if (!pid || event->flags & KTRACE_READ_OTHER_VM ||
	    !(vm_of_pid(figures, pid) || (thread && thread->vcpu) || is_of_a_vm(figures, event)))
		return;
	process = get_process(figures, pid);
	process->is_active = true;
	if (thread && thread->vcpu) {
		process->vm->pid = pid;
		if (!process->is_vmm)
			cli_host_follow(&figures->host, pid);
		process->is_vmm = true;
	}
	if (thread) {
		process->vm->events += !analysis_is_background(event);
		return;
	}
	process->vm->lost += event->count;
	if (event->reason == KTRACE_READ_LOSS_RATE_CAP)
		process->vm->capped += event->count;
}

static void see_span(void *context, struct analysis_span *span, const struct ktrace_read_event *end)
{
	struct top_vm *vm = end ? vm_of_pid(context, host_pid(context, end)) : NULL;

	if (vm)
		top_vm_add_span(vm, span);
}

static void see_request(void *context, const struct analysis_request *request)
{
	struct top_vm *vm = find_vm(context, request->instance);

	if (!vm)
		vm = vm_of_pid(context, ktrace_request_pid(request));
	if (!vm && request->nr_marks && request->marks->producer)
		vm = vm_of_pid(context, request->marks->producer->pid);
	if (vm)
		top_vm_add_request(vm, request);
}

static void see_period(void *context, struct analysis_thread *thread, __u64 until,
		       enum analysis_state state, enum analysis_layer layer)
{
	struct top_vm *vm = thread->vcpu ? vm_of_pid(context, thread->pid) : NULL;

	(void)state;
	if (vm && !thread->is_dead && thread->vcpu->is_chosen)
		vm->layers[layer] += until - thread->since;
}

static void see_exit(void *context, const struct analysis_thread *thread, const char *reason,
		     __u64 duration)
{
	struct top_vm *vm = vm_of_pid(context, thread->pid);

	if (vm)
		top_vm_add_exit(vm, reason, duration);
}

void top_figures_start(struct top_figures *figures, struct ktrace_reader *reader)
{
	struct analysis_config config = {
		.sees_background = true,
		.context = figures,
		.event = see_event,
		.span = see_span,
		.request = see_request,
		.period = see_period,
		.exit = see_exit,
	};

	figures->host.back_end = add_back_end;
	figures->host.context = figures;
	figures->reader = reader;
	figures->instances.catalog = ktrace_reader_catalog(reader);
	cli_choose_found_requests(&config, reader);
	figures->analysis = analysis_create(&config);
}

/* A process is shown for the interval in which it ends, and then its pid may be another's. */
static void forget_ended_processes(struct top_figures *figures)
{
	struct ktrace_map kept = { 0 };
	size_t i;

	for (i = 0; i < figures->processes.room; i++) {
		struct process *process = figures->processes.slots[i].value;
		__u32 pid = figures->processes.slots[i].key;

		if (!process)
			continue;
		if (process->is_active || !kill((pid_t)pid, 0) || errno != ESRCH) {
			process->is_active = false;
			analysis_map_set(&kept, pid, process);
			continue;
		}
		process->vm->nr_processes--;
		ktrace_map_remove(&figures->instances.names, pid);
		ktrace_map_remove(&figures->instances.commands, pid);
		free(process);
	}
	ktrace_map_clear(&figures->processes, NULL);
	figures->processes = kept;
}

json_t *top_figures_take(struct top_figures *figures, __u64 began, __u64 ended)
{
	json_t *frame = cli_need(json_object()), *rows = cli_need(json_array());
	size_t kept = 0, i;

	if (figures->is_live)
		forget_ended_processes(figures);
	for (i = 0; i < figures->vms.count; i++) {
		struct top_vm *vm = figures->vms.items[i];

		if ((vm->nr_processes || vm->events) &&
		    (!figures->instance || !strcmp(figures->instance, vm->instance)))
			cli_append(rows, top_vm_json(vm));
		top_vm_reset(vm);
		if (vm->nr_processes)
			figures->vms.items[kept++] = vm;
		else
			top_vm_free(vm);
	}
	figures->vms.count = kept;
	cli_set_number(frame, "ts", began);
	cli_set_number(frame, "duration", ended - began);
	cli_set_number(frame, "lost", figures->unowned_lost);
	cli_set(frame, "vms", rows);
	figures->unowned_lost = 0;
	return frame;
}

void top_figures_free(struct top_figures *figures)
{
	analysis_free(figures->analysis);
	ktrace_instances_clear(&figures->instances);
	ktrace_map_clear(&figures->processes, free);
	ktrace_array_clear(&figures->vms, top_vm_free);
}
