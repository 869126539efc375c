// SPDX-License-Identifier: MIT
/* A request in a Linux guest. Only its direction and its sector are the same on both sides. */
#include "state.h"

/* The guest's clock is aligned no better than this. */
#define SKEW_NS 5000

static void remove_io(struct analysis_disks *disks, struct disk_vm *vm, struct disk_guest_io *io)
{
	if (io->request)
		disk_request_finish(disks, io->request);
	TAILQ_REMOVE(&vm->guest_ios, io, link);
	vm->nr_guest_ios--;
	free(io);
}

static struct disk_mark guest_mark(const struct disk_event *at, const struct disk_vm *vm)
{
	const struct ktrace_array *vcpus = &at->disks->analysis->threads.vcpus;
	struct disk_mark mark = { .ts = at->event->ts, .type = at->event->type };
	size_t i;

	for (i = 0; i < vcpus->count; i++) {
		const struct analysis_thread *thread = vcpus->items[i];

		if (thread->pid == vm->pid && thread->vcpu->index == at->event->vcpu)
			mark.tid = thread->tid;
	}
	return mark;
}

static void issue(const struct disk_event *at, struct disk_vm *vm)
{
	struct disk_guest_io *io = analysis_new(struct disk_guest_io);

	io->device = disk_number(at, DISK_DEVICE);
	io->sector = disk_number(at, DISK_SECTOR);
	io->sectors = disk_number(at, DISK_SECTORS);
	io->direction = disk_direction_of(at);
	io->issue = guest_mark(at, vm);
	io->comm = at->event->comm;
	io->pid = at->event->pid;
	TAILQ_INSERT_TAIL(&vm->guest_ios, io, link);
	if (++vm->nr_guest_ios > DISK_MAX_IN_FLIGHT)
		remove_io(at->disks, vm, TAILQ_FIRST(&vm->guest_ios));
}

static bool is_same(const struct disk_guest_io *io, enum disk_direction direction, __u64 sector)
{
	return io->direction == direction && (io->sector == sector || direction == DISK_FLUSH);
}

/* Among equals it takes the last one issued in time, on the disk that its queue has mostly had. */
void disk_match_guest(struct disk_request *request)
{
	struct disk_vote *device = &request->queue->guest_device;
	struct disk_guest_io *io, *found = NULL;
	unsigned int count = 0;

	TAILQ_FOREACH(io, &request->process->vm->guest_ios, link) {
		if (io->issue.ts > request->marks[DISK_AT_POP].ts + SKEW_NS)
			break;
		if (io->request || !is_same(io, request->direction, request->sector) ||
		    (request->bytes && request->bytes != io->sectors * DISK_SECTOR_SIZE))
			continue;
		count++;
		if (!found || io->device == device->value || found->device != device->value)
			found = io;
	}
	if (!found)
		return;
	if (count == 1)
		disk_vote_for(device, found->device);
	found->request = request;
	request->guest = found;
	request->bytes = found->sectors * DISK_SECTOR_SIZE;
	request->marks[DISK_AT_GUEST_ISSUE] = found->issue;
}

/* With no events of the VMM's, the guest's and the host's block layers are all that is known. */
static void follow_alone(const struct disk_event *at, struct disk_vm *vm, struct disk_guest_io *io)
{
	struct disk_request *request = analysis_new(struct disk_request);

	request->process = ktrace_map_get(&at->disks->processes, vm->pid);
	request->kind = DISK_GUEST_ONLY;
	request->direction = io->direction;
	request->sector = io->sector;
	request->has_sector = io->direction != DISK_FLUSH;
	request->bytes = io->sectors * DISK_SECTOR_SIZE;
	request->marks[DISK_AT_GUEST_ISSUE] = io->issue;
	request->guest = io;
	io->request = request;
	disk_claim_bio(vm, request, io->issue.ts, at->event->ts);
	disk_request_count(at->disks, vm, request);
}

static void complete(const struct disk_event *at, struct disk_vm *vm)
{
	enum disk_direction direction = disk_direction_of(at);
	struct disk_guest_io *io, *found = NULL;

	TAILQ_FOREACH(io, &vm->guest_ios, link) {
		if (!is_same(io, direction, disk_number(at, DISK_SECTOR)) ||
		    io->device != disk_number(at, DISK_DEVICE))
			continue;
		found = io;
		if (io->request)
			break;
	}
	if (!found)
		return;
	if (!found->request && !vm->has_vmm_requests && direction != DISK_OTHER)
		follow_alone(at, vm, found);
	if (found->request)
		found->request->marks[DISK_AT_GUEST_DONE] = guest_mark(at, vm);
	remove_io(at->disks, vm, found);
}

void disk_guest_event(const struct disk_event *at)
{
	const struct ktrace_read_producer *guest = at->event->producer;
	struct disk_vm *vm;

	if (!guest)
		return;
	vm = disk_process_of(at->disks, guest->pid, NULL)->vm;
	if (at->step->action == DISK_GUEST_ISSUE)
		issue(at, vm);
	else
		complete(at, vm);
}
