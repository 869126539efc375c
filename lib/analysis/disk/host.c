// SPDX-License-Identifier: MIT
/*
 * A request in the host's kernel. Its bio is known for sure by the system call or the io_uring entry
 * that made it, or on a whole device by its sector. An image in a file system has other sectors, so
 * failing those a request takes the longest bio of its VM that began and ended within it: a slow bio
 * fits only into a slow request. One bio, the longest, stands for all that a request has.
 */
#include "state.h"

#define MAX_BIOS_IN_FLIGHT 4096
#define MAX_UNCLAIMED_BIOS 128
#define MAX_DEVICE_NAME 31

static __u64 length_of(const struct disk_mark *from, const struct disk_mark *to)
{
	return to->type ? analysis_elapsed(from->ts, to->ts) : 0;
}

static void give_bio(struct disk_request *request, const struct disk_bio *bio)
{
	struct disk_mark *marks = request->marks;

	if (length_of(&bio->queued, &bio->done) <=
	    length_of(&marks[DISK_AT_BIO], &marks[DISK_AT_BIO_DONE]))
		return;
	marks[DISK_AT_BIO] = bio->queued;
	marks[DISK_AT_BIO_DONE] = bio->done;
	request->device = bio->device;
}

static void remove_bio(struct disk_bio_list *list, size_t *count, struct disk_bio *bio)
{
	TAILQ_REMOVE(list, bio, link);
	(*count)--;
}

static void append_bio(struct disk_bio_list *list, size_t *count, size_t limit,
		       struct disk_bio *bio)
{
	struct disk_bio *oldest = TAILQ_FIRST(list);

	TAILQ_INSERT_TAIL(list, bio, link);
	if (++*count > limit) {
		remove_bio(list, count, oldest);
		free(oldest);
	}
}

/* A thread that waits in a system call for this request makes that call's bios itself. */
static bool is_anothers(const struct disk_request *request, const struct disk_bio *bio)
{
	const struct disk_mark *call = &request->marks[DISK_AT_CALL];

	return call->type && bio->queued.tid != call->tid && bio->queued.ts >= call->ts &&
	       bio->done.ts <= request->marks[DISK_AT_CALL_DONE].ts;
}

/* The list is in order of completion, so the search goes back only as far as the request does. */
void disk_claim_bio(struct disk_vm *vm, struct disk_request *request, __u64 from, __u64 until)
{
	const struct disk_mark *marks = request->marks;
	__u64 most = length_of(&marks[DISK_AT_BIO], &marks[DISK_AT_BIO_DONE]);
	struct disk_bio *bio, *longest = NULL;

	/* A second bio of its own comes after the one that is known. */
	if (marks[DISK_AT_BIO].type)
		from = marks[DISK_AT_BIO_DONE].ts;
	else if (request->is_submit_sure)
		from = marks[DISK_AT_SUBMIT].ts;
	TAILQ_FOREACH_REVERSE(bio, &vm->bios, disk_bio_list, link) {
		if (bio->done.ts < from)
			break;
		if (bio->queued.ts < from || bio->done.ts > until ||
		    length_of(&bio->queued, &bio->done) <= most || is_anothers(request, bio))
			continue;
		if (bio->direction != request->direction && request->direction != DISK_OTHER &&
		    !(request->direction == DISK_FLUSH && bio->direction == DISK_WRITE))
			continue;
		longest = bio;
		most = length_of(&bio->queued, &bio->done);
	}
	if (!longest)
		return;
	give_bio(request, longest);
	remove_bio(&vm->bios, &vm->nr_bios, longest);
	free(longest);
}

static void note_io(struct analysis_disks *disks, const struct disk_process *process)
{
	disks->has_io_events = true;
	if (process && process->vm->last_doorbell)
		process->vm->last_doorbell->round_has_io = true;
}

static bool is_for(const struct disk_request *request, enum disk_direction direction, __u64 offset)
{
	if (direction == DISK_FLUSH)
		return request->direction == DISK_FLUSH ||
		       (request->may_be_flush && !request->name);
	return request->host_offset == offset && request->direction == direction &&
	       request->has_sector && !request->leader;
}

/* The oldest request for this place in the image that has not passed @point. */
static struct disk_request *find_owner(const struct disk_process *process, enum disk_point point,
				       enum disk_direction direction, __u64 offset)
{
	struct disk_request *request;

	TAILQ_FOREACH(request, &process->in_flight, link) {
		if (is_for(request, direction, offset) && !request->marks[point].type)
			break;
	}
	return request;
}

static void enter_call(const struct disk_event *at, struct disk_process *process)
{
	struct disk_request *request = find_owner(process, DISK_AT_CALL, at->step->direction,
						  disk_number(at, DISK_OFFSET));

	disk_thread(at->disks, at->thread->tid)->serving = request ? request->key : 0;
	if (request)
		request->marks[DISK_AT_CALL] = disk_mark(at);
}

static void leave_call(const struct disk_event *at, struct disk_process *process)
{
	struct disk_thread *thread = disk_thread(at->disks, at->thread->tid);
	struct disk_request *request = ktrace_map_get(&process->requests, thread->serving);

	if (request && request->marks[DISK_AT_CALL].tid == at->thread->tid)
		request->marks[DISK_AT_CALL_DONE] = disk_mark(at);
	thread->serving = 0;
}

static void submit_to_ring(const struct disk_event *at, struct disk_process *process)
{
	const struct disk_job *job = ktrace_map_get(&process->jobs, disk_number(at, DISK_KEY));

	disk_thread(at->disks, at->thread->tid)->serving = job ? job->owner : 0;
}

static void queue_bio(const struct disk_event *at, struct disk_process *process)
{
	struct disk_thread *thread = disk_thread(at->disks, at->thread->tid);
	struct disk_bio *bio = analysis_new(struct disk_bio);
	const struct disk_request *request;

	bio->device = disk_number(at, DISK_DEVICE);
	bio->sector = disk_number(at, DISK_SECTOR);
	bio->end = bio->sector + disk_number(at, DISK_SECTORS);
	bio->direction = disk_direction_of(at);
	bio->process = process;
	bio->queued = disk_mark(at);
	request = ktrace_map_get(&process->requests, thread->serving);
	if (!request && bio->direction != DISK_FLUSH)
		request = find_owner(process, DISK_AT_BIO, bio->direction,
				     bio->sector * DISK_SECTOR_SIZE);
	bio->owner = request ? request->key : 0;
	append_bio(&at->disks->bios, &at->disks->nr_bios, MAX_BIOS_IN_FLIGHT, bio);
}

/* A completion may be that of several merged bios, or of the last piece of a split one. */
static bool completes(const struct disk_event *at, const struct disk_bio *bio)
{
	__u64 sector = disk_number(at, DISK_SECTOR), sectors = disk_number(at, DISK_SECTORS);

	if (bio->direction == DISK_FLUSH)
		return !sectors;
	if (!sectors)
		return sector == bio->end;
	return sector < bio->end && sector + sectors >= bio->end;
}

static void finish_bio(const struct disk_event *at, struct disk_bio *bio)
{
	struct disk_request *request = ktrace_map_get(&bio->process->requests, bio->owner);
	struct disk_vm *vm = bio->process->vm;

	remove_bio(&at->disks->bios, &at->disks->nr_bios, bio);
	/* It is the submitter that has to go on, and not the thread that the interrupt landed on. */
	bio->done = (struct disk_mark){ at->event->ts, at->event->type, bio->queued.tid, 0 };
	if (!bio->owner) {
		append_bio(&vm->bios, &vm->nr_bios, MAX_UNCLAIMED_BIOS, bio);
		return;
	}
	if (request && request->marks[DISK_AT_POP].ts <= bio->queued.ts)
		give_bio(request, bio);
	free(bio);
}

/* Of two bios for the same sectors, one completion ends the older. */
static void complete_bios(const struct disk_event *at)
{
	__u32 device = disk_number(at, DISK_DEVICE);
	__u64 left = disk_number(at, DISK_SECTORS);
	struct disk_bio *bio, *next;

	for (bio = TAILQ_FIRST(&at->disks->bios); bio; bio = next) {
		next = TAILQ_NEXT(bio, link);
		if (bio->device != device || !completes(at, bio))
			continue;
		left -= ktrace_min(left, bio->end - bio->sector);
		finish_bio(at, bio);
		if (!left)
			break;
	}
}

static void name_device(const struct disk_event *at)
{
	const struct ktrace_read_value *name = disk_data(at);
	__u64 device = disk_number(at, DISK_DEVICE);

	free(ktrace_map_remove(&at->disks->device_names, device));
	analysis_map_set(&at->disks->device_names, device,
			 analysis_need(
				 strndup(name->data, ktrace_min(name->length, MAX_DEVICE_NAME))));
}

static bool starts_with(const struct ktrace_read_value *text, const char *prefix)
{
	return text->length >= strlen(prefix) && !memcmp(text->data, prefix, strlen(prefix));
}

/* The block layer hands work to these threads, as for a loop device, dm-crypt or a completion. */
static void note_worker_wait(const struct disk_event *at)
{
	struct analysis_disks *disks = at->disks;
	const struct analysis_thread *worker;
	struct analysis_period wait;

	if (!starts_with(disk_data(at), "kworker/") && !starts_with(disk_data(at), "ksoftirqd/"))
		return;
	worker = ktrace_map_get(&disks->analysis->threads.by_key, disk_number(at, DISK_KEY));
	if (!worker || !worker->history.count)
		return;
	wait = worker->history.periods[worker->history.count - 1];
	if (wait.cause != ANALYSIS_CAUSE_CPU_WAIT || wait.until != at->event->ts ||
	    wait.until - wait.from < DISK_WORKER_WAIT_NS)
		return;
	/* A trace of one VM lacks most of the switches, and the worker may have run meanwhile. */
	if (disks->analysis->threads.missed_switch > wait.from)
		return;
	wait.detail = worker->tid;
	disks->worker_waits[disks->nr_worker_waits++ % DISK_WORKER_WAITS] = wait;
}

void disk_host_event(const struct disk_event *at)
{
	enum disk_action action = at->step->action;
	struct disk_process *process;

	if (action == DISK_SWITCH) {
		note_worker_wait(at);
		return;
	}
	if (action == DISK_DEVICE_NAME) {
		name_device(at);
		return;
	}
	if (action == DISK_BIO_DONE) {
		complete_bios(at);
		return;
	}
	process = disk_known_process(at);
	if (action != DISK_CALL_DONE)
		note_io(at->disks, process);
	if (!process)
		return;
	if (action == DISK_CALL)
		enter_call(at, process);
	else if (action == DISK_CALL_DONE)
		leave_call(at, process);
	else if (action == DISK_RING_SUBMIT)
		submit_to_ring(at, process);
	else
		queue_bio(at, process);
}
