// SPDX-License-Identifier: MIT
/*
 * What becomes of requests in flight when events are missing, or the trace ends. A pointer is soon
 * used again, so a request that may have lost its end would get another's, and is dropped. The longest
 * request is the likeliest to be hit, so the oldest that is dropped is remembered.
 */
#include "state.h"

struct cut {
	struct analysis_disks *disks;
	const struct disk_vm *only; /* NULL for all VMs */
	const struct ktrace_read_event *loss; /* or a break; NULL for none */
	bool hands_out; /* the requests that the VMM has finished; or else it drops those too */
};

/* The loss is of other events than those that gave @mark. */
static bool spares(const struct cut *cut, const struct disk_mark *mark)
{
	return cut->loss && !ktrace_read_is_break(cut->loss) &&
	       mark->type->source != cut->loss->type->source;
}

static void offer(const struct cut *cut, struct analysis_untimed untimed, __u64 began)
{
	struct analysis_disks *disks = cut->disks;

	untimed.age = analysis_elapsed(began, disks->analysis->last);
	untimed.met_loss = cut->loss;
	if (untimed.name && untimed.age > disks->untimed.age)
		disks->untimed = untimed;
}

static void offer_request(const struct cut *cut, const struct disk_request *request)
{
	struct analysis_untimed untimed = { .name = request->name,
					    .number = request->number,
					    .sector = request->sector };
	enum disk_point point;

	for (point = DISK_AT_DONE; !untimed.last; point--)
		untimed.last = request->marks[point].type;
	offer(cut, untimed, request->marks[DISK_AT_POP].ts);
}

/* A ring whose request was found by polling stays pending too, so only the thread's state tells. */
static void offer_doorbell(const struct cut *cut, const struct disk_vm *vm,
			   const struct disk_queue *queue)
{
	const struct disk_doorbell *doorbell = ktrace_map_get(&vm->doorbells,
							      queue->doorbell.value);
	const struct analysis_thread *thread;

	if (!queue->doorbell.lead || !doorbell || !doorbell->pending.type)
		return;
	thread = ktrace_map_get(&cut->disks->analysis->threads.by_key, doorbell->answerer);
	if (!thread || (thread->state != ANALYSIS_RUNNABLE &&
			!(thread->state == ANALYSIS_SLEEPING && thread->is_stopped)))
		return;
	offer(cut, (struct analysis_untimed){ .name = queue->name, .last = doorbell->pending.type },
	      ktrace_max(doorbell->pending.ts, thread->since));
}

static void finish_all(const struct cut *cut, struct disk_request_list *list)
{
	struct disk_request *request, *next;

	for (request = TAILQ_FIRST(list); request; request = next) {
		next = TAILQ_NEXT(request, link);
		if (cut->hands_out)
			disk_request_finish(cut->disks, request);
		else
			disk_request_free(request);
	}
}

static void free_bios(struct disk_bio_list *list, size_t *count)
{
	struct disk_bio *bio, *next;

	for (bio = TAILQ_FIRST(list); bio; bio = next) {
		next = TAILQ_NEXT(bio, link);
		free(bio);
	}
	TAILQ_INIT(list);
	*count = 0;
}

static void cut_process(const struct cut *cut, struct disk_process *process)
{
	struct disk_request *request, *next;
	struct disk_queue *queue;
	size_t slot;

	for (request = TAILQ_FIRST(&process->in_flight); request; request = next) {
		next = TAILQ_NEXT(request, link);
		if (spares(cut, &request->marks[DISK_AT_POP])) {
			request->lost_at = cut->loss->ts;
			continue;
		}
		if (cut->hands_out)
			offer_request(cut, request);
		disk_request_free(request);
	}
	if (TAILQ_EMPTY(&process->in_flight))
		ktrace_map_clear(&process->jobs, free);
	for (slot = 0; (queue = disk_next_value(&process->queues, &slot));) {
		if (cut->hands_out)
			offer_doorbell(cut, process->vm, queue);
		finish_all(cut, &queue->done);
		queue->ring.type = NULL;
	}
}

static void cut_vm(const struct cut *cut, struct disk_vm *vm)
{
	struct disk_interrupt *interrupt;
	struct disk_doorbell *doorbell;
	struct disk_guest_io *io, *next;
	size_t slot;

	for (slot = 0; (interrupt = disk_next_value(&vm->interrupts, &slot));)
		finish_all(cut, &interrupt->raised);
	finish_all(cut, &vm->at_guest);
	for (slot = 0; (doorbell = disk_next_value(&vm->doorbells, &slot));) {
		doorbell->pending.type = NULL;
		doorbell->round.type = NULL;
	}
	for (io = TAILQ_FIRST(&vm->guest_ios); io; io = next) {
		next = TAILQ_NEXT(io, link);
		if (spares(cut, &io->issue))
			continue;
		TAILQ_REMOVE(&vm->guest_ios, io, link);
		vm->nr_guest_ios--;
		free(io);
	}
	free_bios(&vm->bios, &vm->nr_bios);
}

static void make_cut(const struct cut *cut)
{
	struct analysis_disks *disks = cut->disks;
	struct disk_process *process;
	struct disk_vm *vm;
	size_t slot;

	for (slot = 0; (process = disk_next_value(&disks->processes, &slot));) {
		if (!cut->only || process->vm == cut->only)
			cut_process(cut, process);
	}
	for (slot = 0; (vm = disk_next_value(&disks->vms, &slot));) {
		if (!cut->only || vm == cut->only)
			cut_vm(cut, vm);
	}
	if (cut->only)
		return;
	free_bios(&disks->bios, &disks->nr_bios);
	ktrace_map_clear(&disks->threads, free);
}

void disk_drop_all(struct analysis_disks *disks, bool hands_out)
{
	make_cut(&(struct cut){ .disks = disks, .hands_out = hands_out });
}

void analysis_disks_cut(struct analysis_disks *disks)
{
	disk_drop_all(disks, true);
}

void analysis_disks_lose(struct analysis_disks *disks, const struct ktrace_read_event *loss)
{
	struct cut cut = { .disks = disks, .loss = loss, .hands_out = true };

	if (loss->producer) {
		const struct disk_process *process = ktrace_map_get(&disks->processes,
								    loss->producer->pid);

		if (!process)
			return;
		cut.only = process->vm;
	}
	make_cut(&cut);
}

const struct analysis_untimed *analysis_disks_untimed(const struct analysis_disks *disks)
{
	return &disks->untimed;
}
