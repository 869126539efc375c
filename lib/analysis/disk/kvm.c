// SPDX-License-Identifier: MIT
/*
 * Doorbells and interrupts. Nothing in a trace says which belong to which queue, so that is learnt.
 * A doorbell is an address whose write has woken a thread, and it belongs to the queue that the
 * thread looks into next. An interrupt belongs to the queue whose request its thread has just
 * finished. A guest leaves out doorbells, and a VMM interrupts, while the other side is busy anyway;
 * the request then begins or ends in the VMM.
 *
 * Where no event shows the requests, each round from a doorbell to its interrupt stands for one.
 */
#include "state.h"

#define MMIO_WRITE 2 /* KVM_TRACE_MMIO_WRITE */
#define PORT_WRITE 1 /* KVM_PIO_OUT */
/* A legacy device has one port for all its queues, and the value tells them apart. */
#define IS_PORT (1ULL << 63)
#define PORT_ADDRESS(port, value) (IS_PORT | (value) % 0x10000 << 16 | (port))
/* A write to a local or an I/O APIC wakes other vCPUs. */
#define IS_APIC(address) ((address) >= 0xfec00000 && (address) < 0xfef00000)
#define MAX_DOORBELLS 4096
#define MAX_INTERRUPTS 65536
/* A doorbell and an interrupt are a pair once they have taken turns so often. */
#define PAIRED_LEAD 3
/* QEMU finishes a batch of requests one right after the other, and then raises one interrupt. */
#define BATCH_STEP_NS 50000
#define BATCH_NS 1000000

static void ring(struct disk_doorbell *doorbell, const struct disk_mark *mark)
{
	if (!doorbell->pending.type)
		doorbell->pending = *mark;
	if (!doorbell->round.type)
		doorbell->round = *mark;
	doorbell->vm->last_doorbell = doorbell;
}

static void see_write(const struct disk_event *at, __u64 address)
{
	struct disk_thread *vcpu = disk_thread(at->disks, at->thread->tid);
	const struct disk_vm *vm = ktrace_map_get(&at->disks->vms, at->thread->pid);
	struct disk_doorbell *doorbell = vm ? ktrace_map_get(&vm->doorbells, address) : NULL;

	vcpu->address = address;
	vcpu->write = disk_mark(at);
	if (vm && vm->last_doorbell && vm->last_doorbell != doorbell && !(address & IS_PORT))
		vm->last_doorbell->has_company = true;
	if (doorbell)
		ring(doorbell, &vcpu->write);
}

/* A thread that this ring has woken was waiting for one, so it had answered all before. */
static void see_wake(const struct disk_event *at, struct disk_thread *vcpu)
{
	struct disk_doorbell *doorbell;
	struct disk_vm *vm;

	if (at->event->flags & (KTRACE_READ_HARDIRQ | KTRACE_READ_SOFTIRQ))
		return;
	vm = disk_vm(at->disks, at->thread->pid);
	doorbell = ktrace_map_get(&vm->doorbells, vcpu->address);
	if (!doorbell && vm->doorbells.count < MAX_DOORBELLS) {
		doorbell = analysis_new(struct disk_doorbell);
		doorbell->vm = vm;
		doorbell->address = vcpu->address;
		analysis_map_set(&vm->doorbells, vcpu->address, doorbell);
	}
	if (!doorbell)
		return;
	doorbell->pending.type = NULL;
	doorbell->has_company = false;
	ring(doorbell, &vcpu->write);
	vcpu->write.type = NULL;
	doorbell->answerer = disk_number(at, DISK_KEY);
	disk_thread(at->disks, doorbell->answerer)->woken_by = doorbell;
}

void disk_answer_doorbell(const struct disk_event *at, struct disk_queue *queue)
{
	struct disk_thread *thread = disk_thread(at->disks, at->thread->tid);
	struct disk_process *process = disk_process(at);
	struct disk_doorbell *doorbell = thread->woken_by;

	/*
	 * If the queue's own doorbell has rung as well, it may not be the one that did the waking.
	 * Until that doorbell is known, any other may be it.
	 */
	if (doorbell && doorbell->pending.type) {
		const struct disk_doorbell *own = ktrace_map_get(&doorbell->vm->doorbells,
								 queue->doorbell.value);

		if (!queue->doorbell.lead || !own || own == doorbell || !own->pending.type) {
			if (queue->doorbell.lead || !doorbell->has_company)
				disk_vote_for(&queue->doorbell, doorbell->address);
			process->vm = doorbell->vm;
		}
	}
	thread->woken_by = NULL;
	doorbell = queue->doorbell.lead ?
			   ktrace_map_get(&process->vm->doorbells, queue->doorbell.value) :
			   NULL;
	queue->ring.type = NULL;
	queue->is_ring_taken = false;
	if (doorbell) {
		queue->ring = doorbell->pending;
		doorbell->pending.type = NULL;
	}
}

static __u64 interrupt_key(__u64 vcpu, __u64 vector)
{
	return vcpu << 32 | (__u32)vector;
}

static struct disk_interrupt *interrupt_of(const struct disk_vm *vm, const struct disk_queue *queue)
{
	return queue->interrupt.lead ? ktrace_map_get(&vm->interrupts, queue->interrupt.value) :
				       NULL;
}

void disk_settle_queue(struct analysis_disks *disks, struct disk_queue *queue)
{
	while (!TAILQ_EMPTY(&queue->done))
		disk_request_leave_host(disks, TAILQ_FIRST(&queue->done));
}

/* Where the guest's trace tells when it got a request, no guess is needed. */
static bool continues_batch(const struct disk_event *at, const struct disk_queue *queue)
{
	const struct disk_request *first = TAILQ_FIRST(&queue->done);
	const struct disk_request *last = TAILQ_LAST(&queue->done, disk_request_list);
	const struct disk_mark *done = last ? &last->marks[DISK_AT_DONE] : NULL;

	return last && !last->guest && done->tid == at->thread->tid &&
	       at->thread->woken_at < done->ts &&
	       analysis_elapsed(done->ts, at->event->ts) < BATCH_STEP_NS &&
	       analysis_elapsed(first->marks[DISK_AT_DONE].ts, at->event->ts) < BATCH_NS;
}

/* An interrupt that the guest has not been given yet will announce this request too. */
void disk_await_interrupt(const struct disk_event *at, struct disk_request *request)
{
	struct disk_queue *queue = request->queue;
	struct disk_interrupt *interrupt = interrupt_of(request->process->vm, queue);

	if (!continues_batch(at, queue))
		disk_settle_queue(at->disks, queue);
	disk_thread(at->disks, at->thread->tid)->last_done = queue;
	if (interrupt && !TAILQ_EMPTY(&interrupt->raised))
		disk_request_move(request, &interrupt->raised);
	else
		disk_request_move(request, &queue->done);
}

static struct disk_request *done_by(const struct disk_event *at, const struct disk_queue *queue)
{
	struct disk_request *request = queue ? TAILQ_FIRST(&queue->done) : NULL;

	return request && request->marks[DISK_AT_DONE].tid == at->thread->tid ? request : NULL;
}

/* A thread may finish requests of several queues, and raise their interrupts only then. */
static struct disk_request *find_announced(const struct disk_event *at,
					   const struct disk_process *process, __u64 key)
{
	struct disk_queue *last = disk_thread(at->disks, at->thread->tid)->last_done, *queue;
	struct disk_request *request = done_by(at, last);
	size_t i;

	if (!request || !last->interrupt.lead || last->interrupt.value != key) {
		for (i = 0; i < process->queues.room; i++) {
			queue = process->queues.slots[i].value;
			if (done_by(at, queue) && queue->interrupt.lead &&
			    queue->interrupt.value == key)
				return done_by(at, queue);
		}
		/* A thread that has slept since is raising another device's. */
		if (!request || at->thread->woken_at > request->marks[DISK_AT_DONE].ts)
			return NULL;
	}
	disk_vote_for(&last->interrupt, key);
	return last->interrupt.value == key ? request : NULL;
}

/* A queue that receives has doorbells and interrupts too, but waits for no disk. */
static struct disk_request *end_round(const struct disk_event *at, struct disk_process *process,
				      struct disk_interrupt *interrupt)
{
	struct disk_vm *vm = process->vm;
	struct disk_doorbell *doorbell = vm->last_doorbell;
	struct disk_request *request;
	struct disk_mark start;

	if (doorbell && doorbell->round.type)
		disk_vote_for(&interrupt->doorbell, doorbell->address);
	doorbell = ktrace_map_get(&vm->doorbells, interrupt->doorbell.value);
	if (!doorbell || !doorbell->round.type)
		return NULL;
	start = doorbell->round;
	doorbell->round.type = NULL;
	doorbell->nr_rounds++;
	doorbell->nr_rounds_with_io += doorbell->round_has_io;
	doorbell->round_has_io = false;
	if (interrupt->doorbell.lead < PAIRED_LEAD ||
	    (at->disks->has_io_events && 2 * doorbell->nr_rounds_with_io < doorbell->nr_rounds))
		return NULL;
	request = analysis_new(struct disk_request);
	request->process = process;
	request->kind = DISK_ROUND;
	request->sector = doorbell->address;
	request->answerer = doorbell->answerer;
	request->marks[DISK_AT_DOORBELL] = start;
	disk_claim_bio(vm, request, start.ts, at->event->ts);
	disk_request_count(at->disks, vm, request);
	return request;
}

static void accept(const struct disk_event *at, const struct disk_mark *raised)
{
	__u64 key = interrupt_key(disk_number(at, DISK_VCPU), disk_number(at, DISK_VECTOR));
	struct disk_process *process = disk_known_process(at);
	struct disk_interrupt *interrupt;
	struct disk_request *request, *next;

	if (!process || process->vm->interrupts.count == MAX_INTERRUPTS)
		return;
	interrupt = ktrace_map_get(&process->vm->interrupts, key);
	if (!interrupt) {
		interrupt = analysis_new(struct disk_interrupt);
		TAILQ_INIT(&interrupt->raised);
		analysis_map_set(&process->vm->interrupts, key, interrupt);
	}
	request = process->vm->has_requests ? find_announced(at, process, key) :
					      end_round(at, process, interrupt);
	for (; request; request = next) {
		next = request->list ? TAILQ_NEXT(request, link) : NULL;
		request->marks[DISK_AT_RAISE] = *raised;
		if (process->vm->has_injections)
			disk_request_move(request, &interrupt->raised);
		else
			disk_request_leave_host(at->disks, request);
	}
}

/* @mark is NULL if the processor delivers it, at a time that no event tells. */
static void deliver(const struct disk_event *at, const struct disk_vm *vm, __u64 vcpu,
		    const struct disk_mark *mark)
{
	struct disk_interrupt *interrupt =
		ktrace_map_get(&vm->interrupts, interrupt_key(vcpu, disk_number(at, DISK_VECTOR)));
	struct disk_request *request, *next;

	for (request = interrupt ? TAILQ_FIRST(&interrupt->raised) : NULL; request;
	     request = next) {
		next = TAILQ_NEXT(request, link);
		if (mark)
			request->marks[DISK_AT_INJECT] = *mark;
		disk_request_leave_host(at->disks, request);
	}
}

static void inject(const struct disk_event *at)
{
	struct disk_vm *vm = disk_vm(at->disks, at->thread->pid);
	const struct disk_mark mark = disk_mark(at);

	if (!at->thread->vcpu || at->thread->vcpu->index < 0)
		return;
	vm->has_injections = true;
	deliver(at, vm, at->thread->vcpu->index, &mark);
}

void disk_kvm_event(const struct disk_event *at)
{
	struct disk_thread *thread = ktrace_map_get(&at->disks->threads, at->thread->tid);
	__u64 address = disk_number(at, DISK_ADDRESS), how = disk_number(at, DISK_OPCODE);
	const struct disk_process *process;

	switch (at->step->action) {
	case DISK_WRITE_MMIO:
		if (how == MMIO_WRITE && !IS_APIC(address))
			see_write(at, address);
		break;
	case DISK_WRITE_FAST_MMIO:
		see_write(at, address);
		break;
	case DISK_WRITE_PORT:
		if (how == PORT_WRITE)
			see_write(at, PORT_ADDRESS(address, disk_number(at, DISK_VALUE)));
		break;
	case DISK_LEAVE_KVM:
		if (thread)
			thread->write.type = NULL;
		break;
	case DISK_WAKE:
		if (thread && thread->write.type)
			see_wake(at, thread);
		break;
	case DISK_RAISE:
		disk_thread(at->disks, at->thread->tid)->raise = disk_mark(at);
		break;
	case DISK_ACCEPT:
		if (thread && thread->raise.type) {
			accept(at, &thread->raise);
			thread->raise.type = NULL;
		}
		break;
	case DISK_POST:
		process = disk_known_process(at);
		if (process)
			deliver(at, process->vm, disk_number(at, DISK_VCPU), NULL);
		break;
	default:
		inject(at);
	}
}
