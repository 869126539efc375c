// SPDX-License-Identifier: MIT
/* The VMs and their processes, as they come and go. Processes of one instance name are one VM. */
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "analysis/disk/expire.h"
#include "common/host.h"
#include "common/instance.h"
#include "watch.h"

/* A VM that has ended stays a while, for its last metrics to be scraped and in case it restarts. */
#define LINGER (5 * WATCH_MINUTE)
#define MAX_LINGERING 64
/* One sweep in so many looks at all producers, of which there may be thousands. */
#define FULL_SWEEP_EVERY 8

static void drop_pid(struct watch *watch, struct watch_process *process)
{
	if (ktrace_map_get(&watch->pids, process->pid) == process)
		ktrace_map_remove(&watch->pids, process->pid);
	if (process->pidfd >= 0)
		close(process->pidfd);
	process->pidfd = -1;
	process->status = WATCH_NO_STATUS;
	process->outlived = 0;
}

/* A process that was known only by the kernel's events gives way to its producer. */
static void take_pid(struct watch *watch, struct watch_process *process)
{
	struct watch_process *other = ktrace_map_get(&watch->pids, process->pid);

	if (other && !other->has_producer && !other->ended) {
		watch_forget_process(watch, other, watch->analysis->last);
		other = NULL;
	}
	if (!other)
		analysis_map_set(&watch->pids, process->pid, process);
	process->pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
}

static struct watch_process *new_process(__u32 pid)
{
	struct watch_process *process = analysis_new(struct watch_process);

	process->pid = pid;
	process->status = WATCH_NO_STATUS;
	process->pidfd = -1;
	return process;
}

/* The collector may tell of an end before or after the first event has told the process's VM. */
static void tell_command(const struct watch_process *process)
{
	struct watch_command *command = process->vm ? process->vm->command : NULL;

	if (command)
		command->ended = ktrace_max(command->ended, process->ended);
}

/* The status of a process that left its producer to a child says nothing of the child's end. */
static void end_process(struct watch *watch, struct watch_process *process, __u64 when)
{
	if (process->ended)
		return;
	if (process->outlived && when > process->outlived + WATCH_SECOND)
		drop_pid(watch, process);
	process->ended = when;
	tell_command(process);
	watch_learn_status(process);
	analysis_array_add(&watch->ending, process);
}

void watch_producer_found(void *context, const struct ktrace_view *view)
{
	const struct ktrace_producer_info *info = &view->entry.info;
	bool is_dead = info->flags & KTRACE_PRODUCER_DEAD;
	struct watch *watch = context;
	struct watch_process *process;
	struct ktrace_header header;

	if (ktrace_map_get(&watch->producers, info->id))
		return;
	process = new_process(info->pid);
	if (!is_dead || watch->collector)
		take_pid(watch, process);
	process->key = info->id;
	process->has_producer = true;
	if (!ktrace_view_header(view, &header) && *header.instance)
		memcpy(process->name, header.instance, sizeof(process->name));
	else
		snprintf(process->name, sizeof(process->name), "%.15s-%u", info->comm, info->pid);
	analysis_map_set(&watch->producers, info->id, process);

	/* The collector is still starting, and will not tell of a death from before that. */
	if (is_dead && !watch->collector) {
		process->is_old_news = info->died.realtime <= watch->folder.handled ||
				       view->entry.other_boot;
		end_process(watch, process,
			    process->is_old_news ? watch->began : info->died.monotonic);
	}
}

void watch_producer_died(void *context, const struct ktrace_producer_info *info, __u64 when)
{
	struct watch *watch = context;
	struct watch_process *process = ktrace_map_get(&watch->producers, info->id);

	if (process)
		end_process(watch, process, when);
}

/* NULL unless @instance is COMMAND-PID. */
static struct watch_command *get_command(struct watch *watch, const char *instance, __u32 pid)
{
	const char *dash = strrchr(instance, '-'), *name;
	struct watch_command *command;

	if (!dash || strtoul(dash + 1, NULL, 10) != pid)
		return NULL;
	name = cli_need((void *)ktrace_catalog_string(watch->catalog, instance, dash - instance));
	command = ktrace_map_get(&watch->commands, (uintptr_t)name);
	if (!command) {
		command = analysis_new(struct watch_command);
		command->name = name;
		analysis_map_set(&watch->commands, (uintptr_t)name, command);
	}
	return command;
}

static struct watch_vm *get_vm(struct watch *watch, const char *text, __u32 pid)
{
	const char *name = ktrace_catalog_string(watch->catalog, text, KTRACE_MAX_NAME);
	struct watch_vm *vm = ktrace_map_get(&watch->vms, (uintptr_t)cli_need((void *)name));

	if (vm)
		return vm;
	vm = analysis_new(struct watch_vm);
	vm->name = name;
	vm->command = get_command(watch, name, pid);
	vm->came = watch->analysis->last;
	vm->history.catalog = watch->catalog;
	vm->history.length = watch->history.length;
	vm->history.room = watch->history.room;
	analysis_map_set(&watch->vms, (uintptr_t)name, vm);
	watch_start_counts(watch, vm);
	return vm;
}

static void leave_vm(struct watch *watch, struct watch_process *process, __u64 now)
{
	if (process->vm && !--process->vm->nr_processes) {
		process->vm->left = now;
		watch_folder_set_running(&watch->folder, process->vm->name, false);
	}
	process->vm = NULL;
}

struct watch_vm *watch_process_vm(struct watch *watch, struct watch_process *process)
{
	const char *instance = process->producer ? process->producer->instance : "";

	if (process->vm && process->instance == instance)
		return process->vm;
	leave_vm(watch, process, watch->analysis->last);
	process->instance = instance;
	process->vm = get_vm(watch, *instance ? instance : process->name, process->pid);
	if (!process->vm->nr_processes++ && !process->ended)
		watch_folder_set_running(&watch->folder, process->vm->name, true);
	tell_command(process);
	return process->vm;
}

struct watch_vm *watch_producer_vm(struct watch *watch, const struct ktrace_read_producer *producer)
{
	struct watch_process *process = ktrace_map_get(&watch->producers, producer->id);

	if (!process)
		return NULL;
	process->producer = producer;
	return watch_process_vm(watch, process);
}

struct watch_vm *watch_pid_vm(struct watch *watch, __u32 pid)
{
	struct watch_process *process = ktrace_map_get(&watch->pids, pid);

	return process ? watch_process_vm(watch, process) : NULL;
}

/* Its kernel events get a producer in an incident, which is how a file names a VM. */
static struct watch_process *add_plain_process(struct watch *watch, __u32 pid, const char *name)
{
	struct watch_process *process = new_process(pid);
	struct ktrace_read_producer model = { .pid = pid, .instance = name };
	char path[32], comm[32] = "";

	process->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	analysis_map_set(&watch->pids, pid, process);
	snprintf(path, sizeof(path), "/proc/%u/comm", pid);
	ktrace_host_read(AT_FDCWD, path, comm, sizeof(comm));
	comm[strcspn(comm, "\n")] = '\0';
	model.comm = comm;
	process->producer = cli_need(ktrace_catalog_producer(watch->catalog, &model));
	return process;
}

static void see_vmm(struct watch *watch, __u32 pid)
{
	struct watch_process *process = ktrace_map_get(&watch->pids, pid);
	char name[KTRACE_MAX_INSTANCE + 1];

	if (!process) {
		if (ktrace_instance_of(name, pid))
			snprintf(name, sizeof(name), "vm-%u", pid);
		process = add_plain_process(watch, pid, name);
	}
	if (!process->is_vmm)
		cli_host_follow(&watch->host, pid);
	process->is_vmm = true;
}

void watch_back_end_found(void *context, __u32 vmm, __u32 pid)
{
	struct watch *watch = context;
	const struct watch_vm *vm = watch_pid_vm(watch, vmm);

	if (vm && !ktrace_map_get(&watch->pids, pid))
		watch_process_vm(watch, add_plain_process(watch, pid, vm->name));
}

struct watch_vm *watch_event_vm(struct watch *watch, const struct ktrace_read_event *event)
{
	const struct ktrace_read_producer *producer = event->producer;

	if (producer) {
		struct watch_process *process = ktrace_map_get(&watch->producers, producer->id);

		if (!process)
			return NULL;
		if (event->pid && event->pid != process->pid)
			process->heir = event->pid;
		process->producer = producer;
		return watch_process_vm(watch, process);
	}
	if (event->type->kind == KTRACE_READ_LOST)
		return NULL;
	if (watch->analysis->decoded.role == ANALYSIS_EXIT)
		see_vmm(watch, event->pid);
	return watch_pid_vm(watch, event->pid);
}

struct watch_vm *watch_request_vm(struct watch *watch, const struct analysis_request *request)
{
	struct watch_vm *vm;

	if (request->nr_marks && request->marks->producer)
		return watch_producer_vm(watch, request->marks->producer);
	vm = ktrace_map_get(&watch->vms, (uintptr_t)request->instance);
	return vm ?: watch_pid_vm(watch, ktrace_request_pid(request));
}

static void free_process(void *item)
{
	struct watch_process *process = item;

	if (process->pidfd >= 0)
		close(process->pidfd);
	free(process);
}

void watch_forget_process(struct watch *watch, struct watch_process *process, __u64 now)
{
	leave_vm(watch, process, now);
	if (process->has_producer)
		ktrace_map_remove(&watch->producers, process->key);
	if (process->is_vmm && process->ended)
		analysis_disks_release(watch->analysis->disks, process->pid);
	drop_pid(watch, process);
	free(process);
}

static void free_vm(struct watch *watch, struct watch_vm *vm)
{
	watch_end_counts(watch, vm);
	watch_free_series(vm);
	ktrace_history_clear(&vm->history);
	json_decref(vm->open.details);
	free(vm);
}

static int compare_departures(const void *left, const void *right)
{
	const struct watch_vm *a = *(void *const *)left, *b = *(void *const *)right;

	return analysis_descending(a->left, b->left);
}

static void forget_vms(struct watch *watch, __u64 now)
{
	struct ktrace_array gone = { 0 };
	struct watch_vm *vm;
	size_t i;

	for (i = 0; i < watch->vms.room; i++) {
		vm = watch->vms.slots[i].value;
		if (!vm || vm->nr_processes || vm->open.trigger)
			continue;
		ktrace_history_clear(&vm->history);
		watch_free_series(vm);
		analysis_array_add(&gone, vm);
	}
	analysis_array_sort(&gone, compare_departures);
	for (i = 0; i < gone.count; i++) {
		vm = gone.items[i];
		if (i >= MAX_LINGERING || analysis_elapsed(vm->left, now) > LINGER)
			free_vm(watch, ktrace_map_remove(&watch->vms, (uintptr_t)vm->name));
	}
	ktrace_array_clear(&gone, NULL);
}

static int compare_histories(const void *left, const void *right)
{
	return analysis_descending(ktrace_history_size(*(void *const *)left),
				   ktrace_history_size(*(void *const *)right));
}

/* From the smallest on, each gets an even share of what the smaller ones have left. */
void watch_share_room(struct watch *watch, __u64 now)
{
	struct ktrace_array histories = { 0 };
	size_t left = watch->history.room, i;

	for (i = 0; i < watch->vms.room; i++) {
		struct watch_vm *vm = watch->vms.slots[i].value;

		if (vm && vm->history.oldest)
			analysis_array_add(&histories, &vm->history);
	}
	analysis_array_sort(&histories, compare_histories);
	for (i = histories.count; i; i--) {
		struct ktrace_history *history = histories.items[i - 1];

		ktrace_history_trim(history, left / i, now);
		left -= ktrace_min(ktrace_history_size(history), left / i);
	}
	ktrace_array_clear(&histories, NULL);
}

static bool is_gone(const struct watch_process *process)
{
	return process->pidfd < 0 ||
	       poll(&(struct pollfd){ .fd = process->pidfd, .events = POLLIN }, 1, 0) > 0;
}

/* A daemon attaches, forks, and leaves its producer to the child. */
static void look_for_heir(struct watch *watch, struct watch_process *process, __u64 now)
{
	if (!is_gone(process))
		return;
	process->outlived = process->outlived ?: now;
	if (!process->heir)
		return;
	drop_pid(watch, process);
	process->pid = process->heir;
	process->heir = 0;
	take_pid(watch, process);
}

void watch_sweep_vms(struct watch *watch, __u64 now)
{
	bool is_full = !(++watch->nr_sweeps % FULL_SWEEP_EVERY);
	size_t i;

	for (i = 0; i < watch->producers.room; i++) {
		struct watch_process *process = watch->producers.slots[i].value;

		if (process && !process->ended && (process->heir || is_full))
			look_for_heir(watch, process, now);
	}
	for (i = 0; i < watch->pids.room; i++) {
		struct watch_process *process = watch->pids.slots[i].value;

		if (process && !process->has_producer && is_gone(process))
			end_process(watch, process, now);
	}
	forget_vms(watch, now);
}

void watch_free_vms(struct watch *watch)
{
	size_t i;

	for (i = 0; i < watch->pids.room; i++) {
		struct watch_process *process = watch->pids.slots[i].value;

		if (process && !process->has_producer)
			free_process(process);
	}
	for (i = 0; i < watch->vms.room; i++) {
		if (watch->vms.slots[i].value)
			free_vm(watch, watch->vms.slots[i].value);
	}
	ktrace_map_clear(&watch->producers, free_process);
	ktrace_map_clear(&watch->pids, NULL);
	ktrace_map_clear(&watch->vms, NULL);
	ktrace_map_clear(&watch->commands, free);
	ktrace_array_clear(&watch->ending, NULL);
	ktrace_array_clear(&watch->firing, NULL);
	free(watch->others);
}
