// SPDX-License-Identifier: MIT
/*
 * A request in a VMM. It is known by its element's pointer from the queue to the device and back.
 * The block layer between does not show that pointer, so there it is found by its offset; and a job
 * for the thread pool shows neither, so it goes to the request that its thread was working on.
 */
#include <linux/virtio_blk.h>

#include "state.h"

/* No pointer has this bit. */
#define MADE_UP_KEY (1ULL << 63)
#define LARGE_BLOCK_SIZE 4096

struct vmm_event {
	const struct disk_event *at;
	struct disk_process *process;
	struct disk_thread *thread;
};

static struct disk_queue *get_queue(struct disk_process *process, __u64 key)
{
	struct disk_queue *queue = ktrace_map_get(&process->queues, key);

	if (!queue) {
		queue = analysis_new(struct disk_queue);
		TAILQ_INIT(&queue->done);
		analysis_map_set(&process->queues, key, queue);
	}
	return queue;
}

static struct disk_queue *queue_of_event(const struct vmm_event *vmm)
{
	__u64 address = disk_number(vmm->at, DISK_QUEUE);
	struct disk_queue *queue = get_queue(vmm->process, address);

	queue->address = address;
	return queue;
}

static struct disk_request *find(const struct vmm_event *vmm, __u64 key)
{
	return ktrace_map_get(&vmm->process->requests, key);
}

static void work_on(const struct vmm_event *vmm, const struct disk_request *request)
{
	vmm->thread->current = request->key;
	vmm->thread->current_at = vmm->at->event->ts;
}

/* A thread that has slept has gone back to its event loop. */
static struct disk_request *current_request(const struct vmm_event *vmm)
{
	if (vmm->at->thread->woken_at > vmm->thread->current_at)
		return NULL;
	return find(vmm, vmm->thread->current);
}

/* @key is 0 if the event has none. */
static struct disk_request *begin(const struct vmm_event *vmm, struct disk_queue *queue, __u64 key)
{
	struct disk_process *process = vmm->process;
	struct disk_request *request = find(vmm, key);

	if (!request && process->requests.count == DISK_MAX_IN_FLIGHT)
		request = TAILQ_FIRST(&process->in_flight);
	if (request)
		disk_request_free(request);
	request = analysis_new(struct disk_request);
	request->key = key ?: MADE_UP_KEY | ++process->nr_keys;
	request->process = process;
	request->queue = queue;
	request->marks[DISK_AT_POP] = disk_mark(vmm->at);
	if (!queue->is_polled)
		disk_answer_doorbell(vmm->at, queue);
	/* The others that it finds may have come at any time since, unless the guest's trace tells. */
	request->marks[DISK_AT_DOORBELL] = queue->ring;
	request->shares_doorbell = queue->is_ring_taken;
	queue->is_ring_taken = true;
	analysis_map_set(&process->requests, request->key, request);
	disk_request_move(request, &process->in_flight);
	work_on(vmm, request);
	return request;
}

static void identify(const struct vmm_event *vmm, struct disk_request *request, enum disk_kind kind,
		     enum disk_direction direction)
{
	request->kind = kind;
	request->direction = direction;
	if (direction == DISK_OTHER)
		return;
	disk_request_count(vmm->at->disks, vmm->process->vm, request);
	request->queue->name = request->name;
}

static void set_sector(struct disk_request *request, __u64 sector)
{
	request->sector = sector;
	request->host_offset = sector * DISK_SECTOR_SIZE;
	request->has_sector = request->direction != DISK_FLUSH;
}

static void poll_queue(const struct vmm_event *vmm)
{
	struct disk_queue *queue = queue_of_event(vmm);

	queue->is_polled = true;
	vmm->thread->queue = queue;
	disk_answer_doorbell(vmm->at, queue);
}

/* An element that no disk has claimed by the time of the next one was another device's. */
static struct disk_request *pop(const struct vmm_event *vmm)
{
	const struct disk_event *at = vmm->at;
	struct disk_request *request = find(vmm, vmm->thread->current);

	if (request && !request->name && !request->may_be_flush)
		disk_request_free(request);
	if (disk_has(at, DISK_QUEUE) || !vmm->thread->queue)
		vmm->thread->queue = queue_of_event(vmm);
	vmm->process->has_pops = true;
	request = begin(vmm, vmm->thread->queue, disk_number(at, DISK_KEY));
	/* QEMU has no event for a flush, which is a header and a status with no data between. */
	request->may_be_flush = disk_number(at, DISK_INPUTS) == 1 &&
				disk_number(at, DISK_OUTPUTS) == 1;
	return request;
}

static void pop_blk(const struct vmm_event *vmm)
{
	__u32 type = disk_number(vmm->at, DISK_OPCODE) & ~VIRTIO_BLK_T_BARRIER;
	struct disk_request *request = pop(vmm);

	if (type == VIRTIO_BLK_T_IN)
		identify(vmm, request, DISK_BLK, DISK_READ);
	else if (type == VIRTIO_BLK_T_OUT)
		identify(vmm, request, DISK_BLK, DISK_WRITE);
	else if (type == VIRTIO_BLK_T_FLUSH)
		identify(vmm, request, DISK_BLK, DISK_FLUSH);
	set_sector(request, disk_number(vmm->at, DISK_SECTOR));
}

/* The commands for 6, 10, 12 and 16 bytes, with the place of their block address. */
static const struct scsi_command {
	__u8 opcode;
	enum disk_direction direction;
	__u8 first;
	__u8 end;
} scsi_commands[] = {
	{ 0x08, DISK_READ, 1, 4 },  { 0x0a, DISK_WRITE, 1, 4 },	 { 0x28, DISK_READ, 2, 6 },
	{ 0x2a, DISK_WRITE, 2, 6 }, { 0xa8, DISK_READ, 2, 6 },	 { 0xaa, DISK_WRITE, 2, 6 },
	{ 0x88, DISK_READ, 2, 10 }, { 0x8a, DISK_WRITE, 2, 10 }, { 0x35, DISK_FLUSH, 0, 0 },
	{ 0x91, DISK_FLUSH, 0, 0 }, { 0, DISK_OTHER, 0, 0 },
};

static const struct scsi_command *find_scsi_command(__u64 opcode)
{
	const struct scsi_command *command = scsi_commands;

	while (command->direction != DISK_OTHER && command->opcode != opcode)
		command++;
	return command;
}

static void pop_scsi(const struct vmm_event *vmm)
{
	const struct ktrace_read_value *cdb = disk_data(vmm->at);
	const __u8 *bytes = cdb->data;
	const struct scsi_command *command = find_scsi_command(cdb->length >= 10 ? bytes[0] : 0);
	struct disk_request *request = pop(vmm);
	__u64 block = 0;
	int i;

	for (i = command->first; i < command->end; i++)
		block = block << 8 | bytes[i];
	identify(vmm, request, DISK_SCSI, command->direction);
	set_sector(request, block);
}

/* Without the event of the pop, a device stands for its queues. */
static void parse(const struct vmm_event *vmm)
{
	const struct disk_event *at = vmm->at;
	__u64 key = disk_number(at, DISK_KEY);
	struct disk_request *request = find(vmm, key);
	struct disk_queue *queue = vmm->thread->queue;

	vmm->process->has_pops = true;
	if (!request || request->name)
		request = begin(vmm, queue ?: get_queue(vmm->process, disk_number(at, DISK_DEVICE)),
				key);
	identify(vmm, request, DISK_BLK, at->step->direction);
	set_sector(request, disk_number(at, DISK_SECTOR));
	request->bytes = disk_number(at, DISK_SECTORS) * DISK_SECTOR_SIZE;
}

static void scsi_command(const struct vmm_event *vmm)
{
	const struct disk_event *at = vmm->at;
	enum disk_direction direction = find_scsi_command(disk_number(at, DISK_OPCODE))->direction;
	struct disk_request *request = current_request(vmm);

	vmm->process->has_pops = true;
	if (!request || request->name)
		request = begin(vmm, vmm->thread->queue ?: get_queue(vmm->process, 0), 0);
	request->tag = disk_number(at, DISK_TAG);
	identify(vmm, request, DISK_SCSI, direction);
}

static void scsi_parse(const struct vmm_event *vmm)
{
	struct disk_request *request = current_request(vmm);

	if (!request || request->kind != DISK_SCSI ||
	    request->tag != (__u32)disk_number(vmm->at, DISK_TAG))
		return;
	if (disk_has(vmm->at, DISK_SECTOR))
		set_sector(request, disk_number(vmm->at, DISK_SECTOR));
	else
		request->bytes = disk_number(vmm->at, DISK_BYTES);
}

static struct disk_request *find_tag(const struct vmm_event *vmm)
{
	struct disk_request *request;

	TAILQ_FOREACH(request, &vmm->process->in_flight, link) {
		if (request->kind == DISK_SCSI &&
		    request->tag == (__u32)disk_number(vmm->at, DISK_TAG))
			break;
	}
	return request;
}

static bool waits_at(const struct disk_request *request, enum disk_point point,
		     enum disk_direction direction)
{
	return request->has_sector && !request->marks[point].type && !request->leader &&
	       (request->direction == direction || direction == DISK_OTHER);
}

static bool starts_at(const struct disk_request *request, __u64 offset)
{
	return request->sector * DISK_SECTOR_SIZE == offset ||
	       (request->kind == DISK_SCSI && request->sector * LARGE_BLOCK_SIZE == offset);
}

/* The oldest request for the event's offset that has yet to pass @point. */
static struct disk_request *find_offset(const struct vmm_event *vmm, enum disk_point point)
{
	__u64 offset = disk_number(vmm->at, DISK_OFFSET);
	enum disk_direction direction = vmm->at->step->direction;
	struct disk_request *request = current_request(vmm);

	if (request && starts_at(request, offset) && waits_at(request, point, direction))
		return request;
	TAILQ_FOREACH(request, &vmm->process->in_flight, link) {
		if (starts_at(request, offset) && waits_at(request, point, direction))
			break;
	}
	return request;
}

/* The nearest request of @leader's queue after @sector and before @end that waits as it did. */
static struct disk_request *next_member(const struct disk_request *leader, enum disk_point point,
					__u64 sector, __u64 end)
{
	struct disk_request *request, *next = NULL;

	TAILQ_FOREACH(request, &leader->process->in_flight, link) {
		if (request->sector > sector && request->sector < (next ? next->sector : end) &&
		    request->queue == leader->queue && waits_at(request, point, leader->direction))
			next = request;
	}
	return next;
}

/* QEMU merges neighbours into one I/O. Where no event has their sizes, each ends at the next. */
static void take_range(const struct vmm_event *vmm, struct disk_request *leader,
		       enum disk_point point)
{
	__u64 offset = disk_number(vmm->at, DISK_OFFSET), bytes = disk_number(vmm->at, DISK_BYTES);
	__u64 end = (offset + bytes) / DISK_SECTOR_SIZE;
	struct disk_request *request, *next;

	set_sector(leader, offset / DISK_SECTOR_SIZE);
	leader->marks[point] = disk_mark(vmm->at);
	work_on(vmm, leader);
	if (leader->bytes >= bytes || leader->has_members)
		return;
	for (request = leader; request; request = next) {
		next = next_member(leader, point, request->sector, end);
		if (!request->bytes)
			request->bytes = ((next ? next->sector : end) - request->sector) *
					 DISK_SECTOR_SIZE;
		if (next) {
			next->leader = leader->key;
			leader->has_members = true;
		}
	}
}

/* A back end may have no events but its block layer's. Its doorbells show what it is. */
static void enter_block_layer(const struct vmm_event *vmm)
{
	struct disk_request *request = find_offset(vmm, DISK_AT_BLOCK);
	struct disk_queue *queue;

	if (!request && !vmm->process->has_pops) {
		queue = get_queue(vmm->process, vmm->at->thread->tid);
		if (!vmm->thread->woken_by && !queue->doorbell.lead)
			return;
		request = begin(vmm, queue, 0);
		request->ends_with_job = true;
		identify(vmm, request, DISK_BLK, vmm->at->step->direction);
	}
	if (request)
		take_range(vmm, request, DISK_AT_BLOCK);
}

/*
 * Beneath a disk's top node, an offset is one in the image file, and equals a waiting request's only
 * by chance. So a node is a top one if its offsets mostly do.
 */
static void enter_node(const struct vmm_event *vmm, __u64 node_before)
{
	__u64 node = disk_number(vmm->at, DISK_NODE_ID);
	struct disk_vote *is_top = ktrace_map_get(&vmm->process->nodes, node);
	struct disk_request *request = find_offset(vmm, DISK_AT_SUBMIT);
	bool follows_another = node_before && node_before != node;

	if (!is_top) {
		is_top = analysis_new(struct disk_vote);
		analysis_map_set(&vmm->process->nodes, node, is_top);
	}
	if (request || follows_another)
		disk_vote_for(is_top, !!request);
	vmm->thread->node = node;
	if (request && is_top->value) {
		take_range(vmm, request, DISK_AT_SUBMIT);
		request->is_submit_sure = true;
		return;
	}
	request = current_request(vmm);
	if (request && follows_another)
		request->host_offset = disk_number(vmm->at, DISK_OFFSET);
}

/* The one request that has yet to be submitted, if there are no others. */
static struct disk_request *find_only_waiting(const struct vmm_event *vmm)
{
	struct disk_request *request, *found = NULL;

	TAILQ_FOREACH(request, &vmm->process->in_flight, link) {
		if (!waits_at(request, DISK_AT_SUBMIT, DISK_OTHER))
			continue;
		if (found)
			return NULL;
		found = request;
	}
	return found;
}

static void submit_job(const struct vmm_event *vmm)
{
	struct disk_process *process = vmm->process;
	__u64 key = disk_number(vmm->at, DISK_KEY);
	struct disk_job *job = ktrace_map_get(&process->jobs, key);
	struct disk_request *request = NULL;

	if (!job) {
		if (process->jobs.count == DISK_MAX_IN_FLIGHT)
			ktrace_map_clear(&process->jobs, free);
		job = analysis_new(struct disk_job);
		analysis_map_set(&process->jobs, key, job);
	}
	*job = (struct disk_job){ .key = key, .submitted = disk_mark(vmm->at) };
	if (disk_has(vmm->at, DISK_OFFSET))
		request = find_offset(vmm, DISK_AT_SUBMIT);
	if (request)
		request->is_submit_sure = true;
	else
		request = current_request(vmm);
	if (!request || request->job)
		request = find_only_waiting(vmm);
	if (!request)
		return;
	job->owner = request->key;
	request->job = key;
	if (!request->marks[DISK_AT_SUBMIT].type)
		request->marks[DISK_AT_SUBMIT] = job->submitted;
}

/*
 * A request ends right after its job does, which tells for sure whose job that was. One whose first
 * job ended earlier, as when qcow2 reads a table first, was submitted with that one.
 */
static void correct_submission(const struct vmm_event *vmm, struct disk_request *request)
{
	const struct disk_job *job = &vmm->thread->finished;
	struct disk_request *guessed = find(vmm, job->owner);

	if (!job->key || job->owner == request->key || request->leader ||
	    job->submitted.ts < request->marks[DISK_AT_POP].ts)
		return;
	if (guessed && !guessed->is_submit_sure) {
		guessed->marks[DISK_AT_SUBMIT].type = NULL;
		guessed->is_job_done = false;
		guessed->job = 0;
	}
	if (!request->is_submit_sure && !request->is_job_done)
		request->marks[DISK_AT_SUBMIT] = job->submitted;
}

static void share_marks(const struct disk_request *leader)
{
	const size_t count = DISK_AT_DONE - DISK_AT_BLOCK;
	struct disk_request *request;

	TAILQ_FOREACH(request, &leader->process->in_flight, link) {
		if (request->leader != leader->key || request->marks[DISK_AT_SUBMIT].type)
			continue;
		memcpy(&request->marks[DISK_AT_BLOCK], &leader->marks[DISK_AT_BLOCK],
		       count * sizeof(*request->marks));
		request->device = leader->device;
	}
}

static void end(const struct vmm_event *vmm, struct disk_request *request)
{
	const struct disk_event *at = vmm->at;
	__u64 written = disk_number(at, DISK_BYTES);

	if (request && !request->name && request->may_be_flush && at->step->action == DISK_DONE_BLK)
		identify(vmm, request, DISK_BLK, DISK_FLUSH);
	if (!request)
		return;
	if (!request->name) {
		disk_request_free(request);
		return;
	}
	if (request->direction == DISK_READ && written > DISK_SECTOR_SIZE)
		request->bytes = written - written % DISK_SECTOR_SIZE;
	correct_submission(vmm, request);
	request->marks[DISK_AT_DONE] = disk_mark(at);
	vmm->thread->nr_done++;
	if (!request->leader)
		disk_claim_bio(vmm->process->vm, request, request->marks[DISK_AT_POP].ts,
			       at->event->ts);
	if (request->has_members)
		share_marks(request);
	ktrace_map_remove(&vmm->process->requests, request->key);
	request->key = 0;
	disk_match_guest(request);
	disk_await_interrupt(at, request);
}

static void finish_job(const struct vmm_event *vmm)
{
	struct disk_job *job = ktrace_map_remove(&vmm->process->jobs,
						 disk_number(vmm->at, DISK_KEY));
	struct disk_request *request = job ? find(vmm, job->owner) : NULL;

	if (job)
		vmm->thread->finished = *job;
	free(job);
	if (!request || request->job != vmm->thread->finished.key)
		return;
	request->is_job_done = true;
	if (request->ends_with_job)
		end(vmm, request);
}

void disk_vmm_event(const struct disk_event *at)
{
	const struct vmm_event vmm = { at, disk_process(at),
				       disk_thread(at->disks, at->thread->tid) };
	__u64 node_before = vmm.thread->node;

	vmm.thread->node = 0;
	if (at->step->action < DISK_DONE_BLK)
		vmm.thread->finished.key = 0;
	switch (at->step->action) {
	case DISK_POLL:
		poll_queue(&vmm);
		break;
	case DISK_POP:
		pop(&vmm);
		break;
	case DISK_POP_BLK:
		pop_blk(&vmm);
		break;
	case DISK_POP_SCSI:
		pop_scsi(&vmm);
		break;
	case DISK_PARSE:
		parse(&vmm);
		break;
	case DISK_SCSI_COMMAND:
		scsi_command(&vmm);
		break;
	case DISK_SCSI_PARSE:
		scsi_parse(&vmm);
		break;
	case DISK_BLOCK:
		enter_block_layer(&vmm);
		break;
	case DISK_NODE:
		enter_node(&vmm, node_before);
		break;
	case DISK_JOB:
		submit_job(&vmm);
		break;
	case DISK_JOB_DONE:
		finish_job(&vmm);
		break;
	case DISK_DONE_SCSI:
		end(&vmm, find_tag(&vmm));
		break;
	default:
		end(&vmm, find(&vmm, disk_number(at, DISK_KEY)));
	}
}
