// SPDX-License-Identifier: MIT
#include "state.h"

/* Past these, what is known is dropped and learnt again, so that a host can be watched for ever. */
#define MAX_THREADS (1U << 16)
#define MAX_PROCESSES (1U << 12)
/* A host's scheduler keeps any thread waiting for a tick or two now and then; Debian's are 4 ms. */
#define LEAST_EXCESS_NS 8000000

static const char *const kind_names[] = { "virtio-blk", "virtio-scsi", "guest-block", "doorbell" };
static const char *const direction_names[] = { "other", "read", "write", "flush" };

struct analysis_disks *analysis_disks_create(struct analysis *analysis)
{
	struct analysis_disks *disks = analysis_new(struct analysis_disks);

	disks->analysis = analysis;
	TAILQ_INIT(&disks->bios);
	return disks;
}

struct disk_thread *disk_thread(struct analysis_disks *disks, __u32 tid)
{
	struct disk_thread *thread = ktrace_map_get(&disks->threads, tid);

	if (!thread) {
		thread = analysis_new(struct disk_thread);
		analysis_map_set(&disks->threads, tid, thread);
	}
	return thread;
}

struct disk_vm *disk_vm(struct analysis_disks *disks, __u32 pid)
{
	struct disk_vm *vm = ktrace_map_get(&disks->vms, pid);

	if (!vm) {
		vm = analysis_new(struct disk_vm);
		vm->pid = pid;
		TAILQ_INIT(&vm->guest_ios);
		TAILQ_INIT(&vm->at_guest);
		TAILQ_INIT(&vm->bios);
		analysis_map_set(&disks->vms, pid, vm);
	}
	return vm;
}

struct disk_process *disk_process_of(struct analysis_disks *disks, __u32 pid, struct disk_vm *vm)
{
	struct disk_process *process = ktrace_map_get(&disks->processes, pid);

	if (!process) {
		process = analysis_new(struct disk_process);
		process->vm = vm ?: disk_vm(disks, pid);
		TAILQ_INIT(&process->in_flight);
		analysis_map_set(&disks->processes, pid, process);
	}
	return process;
}

/* QEMU's log names only the thread, whose process is not known until it has a kernel event. */
struct disk_process *disk_process(const struct disk_event *at)
{
	const struct disk_doorbell *doorbell = disk_thread(at->disks, at->thread->tid)->woken_by;
	const struct ktrace_read_event *event = at->event;
	__u32 pid = at->thread->pid;

	if (pid == event->tid && !*event->comm && event->producer)
		pid = event->producer->pid;
	return disk_process_of(at->disks, pid, doorbell ? doorbell->vm : NULL);
}

struct disk_process *disk_known_process(const struct disk_event *at)
{
	struct disk_process *process = ktrace_map_get(&at->disks->processes, at->thread->pid);
	const struct disk_thread *thread;

	if (process)
		return process;
	thread = ktrace_map_get(&at->disks->threads, at->thread->tid);
	if ((thread && thread->woken_by) || ktrace_map_get(&at->disks->vms, at->thread->pid))
		return disk_process(at);
	return NULL;
}

struct disk_mark disk_mark(const struct disk_event *at)
{
	const struct disk_thread *thread = ktrace_map_get(&at->disks->threads, at->thread->tid);

	return (struct disk_mark){ at->event->ts, at->event->type, at->thread->tid,
				   thread ? thread->nr_done : 0 };
}

/* A leading F is a flush before the operation, and a flush alone is an empty write or "FF". */
enum disk_direction disk_direction_of(const struct disk_event *at)
{
	const struct ktrace_read_value *text = disk_data(at);

	if (text->length && *(const char *)text->data == 'F' && !disk_number(at, DISK_SECTORS))
		return DISK_FLUSH;
	if (memchr(text->data, 'W', text->length))
		return DISK_WRITE;
	return memchr(text->data, 'R', text->length) ? DISK_READ : DISK_OTHER;
}

void disk_request_move(struct disk_request *request, struct disk_request_list *list)
{
	if (request->list)
		TAILQ_REMOVE(request->list, request, link);
	request->list = list;
	if (list)
		TAILQ_INSERT_TAIL(list, request, link);
}

void disk_request_count(struct analysis_disks *disks, struct disk_vm *vm,
			struct disk_request *request)
{
	struct analysis_name **name = &vm->names[request->kind][request->direction];
	const char *kind = kind_names[request->kind];

	if (!*name) {
		*name = analysis_names_found(&disks->analysis->names, kind, kind,
					     request->kind == DISK_ROUND ?
						     "round" :
						     direction_names[request->direction]);
		(*name)->least_excess = LEAST_EXCESS_NS;
		(*name)->pid = vm->pid;
	}
	request->name = *name;
	request->number = ++(*name)->begun;
	vm->has_requests |= request->kind != DISK_ROUND;
	vm->has_vmm_requests |= request->kind <= DISK_SCSI;
}

void disk_request_free(struct disk_request *request)
{
	if (request->key)
		ktrace_map_remove(&request->process->requests, request->key);
	if (request->guest)
		request->guest->request = NULL;
	disk_request_move(request, NULL);
	free(request);
}

static const char *instance_of(const struct analysis_disks *disks, const struct disk_vm *vm)
{
	const struct ktrace_read_producer *producer =
		ktrace_map_get(&disks->analysis->threads.producers, vm->pid);

	return producer ? producer->instance : "";
}

static struct ktrace_read_value text_value(const char *text)
{
	return (struct ktrace_read_value){ .data = text, .length = strlen(text) };
}

/* Fields must outlast every copy, so each set of values is a run of one of these lists. */
/* clang-format off */
#define FIELD(name, type) { name, KTRACE_TYPE_##type, 0 }
#define PLACE_FIELDS FIELD("bytes", UNSIGNED), FIELD("sector", UNSIGNED), FIELD("direction", STRING)
#define GUEST_FIELDS FIELD("guest_pid", UNSIGNED), FIELD("guest_comm", STRING)
static const struct ktrace_read_field with_queue[] = { PLACE_FIELDS, FIELD("queue", HEX), GUEST_FIELDS };
static const struct ktrace_read_field without_queue[] = { PLACE_FIELDS, GUEST_FIELDS };
static const struct ktrace_read_field round_fields[] = { FIELD("doorbell", HEX) };
/* clang-format on */

static struct analysis_args describe(const struct disk_request *request,
				     struct ktrace_read_value *values)
{
	const struct ktrace_read_field *fields = without_queue;
	__u32 first = 2, end = 3;

	if (request->kind == DISK_ROUND) {
		values[0] = (struct ktrace_read_value){ .u = request->sector };
		return (struct analysis_args){ round_fields, values, 1 };
	}
	if (request->has_sector)
		first = request->bytes ? 0 : 1;
	values[0] = (struct ktrace_read_value){ .u = request->bytes };
	values[1] = (struct ktrace_read_value){ .u = request->sector };
	values[2] = text_value(direction_names[request->direction]);
	if (request->queue && request->queue->address) {
		fields = with_queue;
		values[end++] = (struct ktrace_read_value){ .u = request->queue->address };
	}
	if (request->guest) {
		values[end++] = (struct ktrace_read_value){ .u = request->guest->pid };
		values[end++] = text_value(request->guest->comm);
	}
	return (struct analysis_args){ fields + first, values + first, end - first };
}

void disk_request_finish(struct analysis_disks *disks, struct disk_request *request)
{
	struct analysis_stage stages[DISK_NR_POINTS];
	struct ktrace_read_value values[KTRACE_ARRAY_SIZE(with_queue)];
	struct analysis_request whole = {
		.name = request->name,
		.number = request->number,
		.id = request->number,
		.instance = instance_of(disks, request->process->vm),
		.args = describe(request, values),
		.stages = stages,
		.nr_stages = disk_make_stages(disks, request, stages),
	};

	if (whole.nr_stages) {
		const struct analysis_stage *last = &stages[whole.nr_stages - 1];

		whole.began = stages->began;
		whole.duration = last->began + last->time.duration - whole.began;
		analysis_add_request(disks->analysis, &whole);
	}
	disk_request_free(request);
}

void disk_request_leave_host(struct analysis_disks *disks, struct disk_request *request)
{
	if (request->guest)
		disk_request_move(request, &request->process->vm->at_guest);
	else
		disk_request_finish(disks, request);
}

static void free_process(void *item)
{
	struct disk_process *process = item;

	ktrace_map_clear(&process->queues, free);
	ktrace_map_clear(&process->nodes, free);
	ktrace_map_clear(&process->requests, NULL);
	free(process);
}

static void free_vm(void *item)
{
	struct disk_vm *vm = item;

	ktrace_map_clear(&vm->doorbells, free);
	ktrace_map_clear(&vm->interrupts, free);
	free(vm);
}

static void forget_all(struct analysis_disks *disks, bool hands_out)
{
	disk_drop_all(disks, hands_out);
	ktrace_map_clear(&disks->processes, free_process);
	ktrace_map_clear(&disks->vms, free_vm);
}

void analysis_disks_free(struct analysis_disks *disks)
{
	if (!disks)
		return;
	forget_all(disks, false);
	ktrace_map_clear(&disks->device_names, free);
	ktrace_array_clear(&disks->steps, free);
	free(disks);
}

bool analysis_disks_time_by(const struct ktrace_read_type *type)
{
	struct disk_step step;

	disk_step_find(&step, type);
	return step.action != DISK_IGNORE || !strcmp(type->category, "sched");
}

void analysis_disks_event(struct analysis_disks *disks, const struct ktrace_read_event *event,
			  struct analysis_thread *thread)
{
	struct disk_step *step = ktrace_array_get(&disks->steps, event->type->index);
	struct disk_event at = { disks, event, step, thread };

	if (!step) {
		at.step = step = analysis_new(struct disk_step);
		disk_step_find(step, event->type);
		analysis_array_set(&disks->steps, event->type->index, step);
	}
	if (step->action == DISK_IGNORE)
		return;
	if (disks->threads.count > MAX_THREADS)
		ktrace_map_clear(&disks->threads, free);
	if (disks->processes.count + disks->vms.count > MAX_PROCESSES)
		forget_all(disks, true);
	if (step->action >= DISK_GUEST_ISSUE)
		disk_guest_event(&at);
	else if (step->action >= DISK_WRITE_MMIO)
		disk_kvm_event(&at);
	else if (step->action >= DISK_CALL)
		disk_host_event(&at);
	else
		disk_vmm_event(&at);
}
