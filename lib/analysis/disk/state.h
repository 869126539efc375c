/* SPDX-License-Identifier: MIT */
/* What the parts of the disk follower share. */
#ifndef KTRACE_ANALYSIS_DISK_STATE_H
#define KTRACE_ANALYSIS_DISK_STATE_H

#include <sys/queue.h>

#include "analysis/analysis.h"
#include "disk.h"
#include "steps.h"

#define DISK_SECTOR_SIZE 512
/* Of one process or guest. Past this, the oldest is taken to have lost its end. */
#define DISK_MAX_IN_FLIGHT 2048
/* A kernel worker's wait for a CPU counts from this length on. The latest few are kept. */
#define DISK_WORKER_WAIT_NS 1000000
#define DISK_WORKER_WAITS 64

/* A request's marks, in the order in which it passes them. */
enum disk_point {
	DISK_AT_GUEST_ISSUE,
	DISK_AT_DOORBELL,
	DISK_AT_POP,
	DISK_AT_BLOCK,
	DISK_AT_SUBMIT, /* past any throttling */
	DISK_AT_CALL,
	DISK_AT_BIO,
	DISK_AT_BIO_DONE,
	DISK_AT_CALL_DONE,
	DISK_AT_DONE,
	DISK_AT_RAISE,
	DISK_AT_INJECT,
	DISK_AT_GUEST_DONE,
	DISK_NR_POINTS,
};

struct disk_mark {
	__u64 ts;
	const struct ktrace_read_type *type; /* NULL for no mark */
	__u32 tid; /* a host's thread; for a guest's event, that of its vCPU or 0 */
	__u32 nr_done; /* how many requests that thread had finished */
};

/* The value that most of a stream has had, by Boyer and Moore's majority vote. */
struct disk_vote {
	__u64 value;
	__u32 lead; /* 0 while nothing is known */
};

enum disk_kind {
	DISK_BLK,
	DISK_SCSI,
	DISK_GUEST_ONLY, /* known from the guest's trace alone */
	DISK_ROUND, /* from a doorbell to the next interrupt of its queue */
	DISK_NR_KINDS,
};

TAILQ_HEAD(disk_request_list, disk_request);

struct disk_request {
	TAILQ_ENTRY(disk_request) link;
	struct disk_request_list *list; /* that it is on, or NULL */
	__u64 key; /* in its process's .requests, or 0 */
	__u64 sector;
	__u64 bytes; /* 0 if unknown */
	__u64 host_offset; /* in the image file, as far as the events tell */
	enum disk_direction direction;
	enum disk_kind kind;
	bool has_sector;
	bool is_submit_sure; /* its offset gave it DISK_AT_SUBMIT, and not its thread */
	bool is_job_done;
	bool ends_with_job; /* no event says that it is over but its job's */
	bool may_be_flush;
	bool shares_doorbell; /* an earlier request was found after the same ring */
	__u32 tag;
	__u32 answerer; /* of a round: the thread that its doorbell wakes */
	__u32 device; /* the host's, of its bio */
	__u64 number;
	__u64 lost_at; /* the time of the last loss that it has outlasted, or 0 */
	__u64 job;
	__u64 leader; /* the key of the request that it was merged into, or 0 */
	bool has_members;
	struct analysis_name *name; /* NULL until its direction is known */
	struct disk_process *process;
	struct disk_queue *queue;
	struct disk_guest_io *guest;
	struct disk_mark marks[DISK_NR_POINTS];
};

/* A request as a guest's kernel sees it. */
struct disk_guest_io {
	TAILQ_ENTRY(disk_guest_io) link;
	__u64 device;
	__u64 sector;
	__u64 sectors;
	enum disk_direction direction;
	struct disk_mark issue;
	const char *comm;
	__u32 pid;
	struct disk_request *request; /* once the VMM has finished it */
};

struct disk_bio {
	TAILQ_ENTRY(disk_bio) link;
	__u64 sector;
	__u64 end;
	__u32 device;
	enum disk_direction direction;
	__u64 owner; /* the key of its request, if that is known */
	struct disk_process *process;
	struct disk_mark queued;
	struct disk_mark done;
};

TAILQ_HEAD(disk_bio_list, disk_bio);

struct disk_doorbell {
	struct disk_vm *vm;
	__u64 address;
	__u32 answerer; /* the thread that it has last woken */
	struct disk_mark pending; /* the first ring that no thread has answered */
	struct disk_mark round; /* the first ring since its interrupt */
	__u64 nr_rounds;
	__u64 nr_rounds_with_io;
	bool round_has_io;
	bool has_company; /* since it last woke a thread, another may have rung */
};

/* One vector of one vCPU. */
struct disk_interrupt {
	struct disk_request_list raised; /* those that wait for its injection */
	struct disk_vote doorbell;
};

struct disk_queue {
	__u64 address; /* in the VMM, or 0 if no event tells */
	struct disk_vote doorbell;
	struct disk_vote interrupt;
	struct disk_vote guest_device;
	bool is_polled; /* DISK_POLL events are recorded for it */
	struct disk_mark ring; /* the doorbell that the thread is now answering */
	bool is_ring_taken; /* by the first request that it found */
	struct disk_request_list done; /* the batch that was finished last, until its interrupt */
	const struct analysis_name *name; /* of its last disk request; NULL for other devices */
};

struct disk_vm {
	__u32 pid;
	bool has_requests; /* the events of its VMM or of its guest show them */
	bool has_vmm_requests;
	bool has_injections;
	struct ktrace_map doorbells; /* by address */
	struct ktrace_map interrupts; /* by vCPU and vector */
	struct disk_doorbell *last_doorbell;
	TAILQ_HEAD(disk_guest_io_list, disk_guest_io) guest_ios;
	size_t nr_guest_ios;
	struct disk_request_list at_guest; /* those that wait for the guest's completion */
	struct disk_bio_list bios; /* finished, and of no known request */
	size_t nr_bios;
	struct analysis_name *names[DISK_NR_KINDS][DISK_NR_DIRECTIONS];
};

/* A VMM, or a back end. */
struct disk_process {
	struct disk_vm *vm;
	bool has_pops;
	struct ktrace_map queues; /* by pointer */
	struct ktrace_map nodes; /* by pointer: a vote on whether it is a disk's top one */
	struct ktrace_map requests; /* by key */
	struct ktrace_map jobs; /* likewise */
	struct disk_request_list in_flight; /* the oldest first */
	__u64 nr_keys; /* that were made up for requests with none */
};

struct disk_job {
	__u64 key;
	__u64 owner; /* a guess, unless the request's .is_submit_sure */
	struct disk_mark submitted;
};

struct disk_thread {
	/* A VMM's thread. */
	struct disk_queue *queue; /* that it last looked into */
	__u64 current; /* the key of the request that it last worked on, at .current_at */
	__u64 current_at;
	__u64 node; /* of its last step if that was a DISK_NODE */
	struct disk_job finished; /* the job that it has just finished */
	struct disk_queue *last_done;
	__u32 nr_done;
	struct disk_doorbell *woken_by;
	struct disk_mark raise; /* of the interrupt that no vCPU has accepted yet */

	__u64 serving; /* the key of the request whose system call it is in */

	/* A vCPU's thread: the write that it has exited for. */
	__u64 address;
	struct disk_mark write;
};

struct analysis_disks {
	struct analysis *analysis;
	struct ktrace_array steps; /* by type */
	struct ktrace_map vms; /* by pid */
	struct ktrace_map processes; /* by pid */
	struct ktrace_map threads; /* by tid */
	struct ktrace_map device_names;
	struct disk_bio_list bios; /* in flight */
	size_t nr_bios;
	struct analysis_period worker_waits[DISK_WORKER_WAITS]; /* a ring, with tids as details */
	size_t nr_worker_waits;
	bool has_io_events;
	struct analysis_untimed untimed;
};

/* The event that is being followed. */
struct disk_event {
	struct analysis_disks *disks;
	const struct ktrace_read_event *event;
	const struct disk_step *step;
	struct analysis_thread *thread;
};

static inline bool disk_has(const struct disk_event *at, enum disk_value value)
{
	return at->step->fields[value] >= 0;
}

static inline __u64 disk_number(const struct disk_event *at, enum disk_value value)
{
	return disk_has(at, value) ? at->event->values[at->step->fields[value]].u : 0;
}

static inline const struct ktrace_read_value *disk_data(const struct disk_event *at)
{
	return &at->event->values[at->step->fields[DISK_DATA]];
}

/* The next value of @map from *@slot on, or NULL. */
static inline void *disk_next_value(const struct ktrace_map *map, size_t *slot)
{
	void *value = NULL;

	while (!value && *slot < map->room)
		value = map->slots[(*slot)++].value;
	return value;
}

static inline void disk_vote_for(struct disk_vote *vote, __u64 value)
{
	if (!vote->lead)
		vote->value = value;
	/* The lead is bounded, so that a change, as of an interrupt's affinity, is soon followed. */
	if (vote->value != value)
		vote->lead--;
	else if (vote->lead < 8)
		vote->lead++;
}

/* disk.c. The first four make what is not there. */
struct disk_thread *disk_thread(struct analysis_disks *disks, __u32 tid);
struct disk_vm *disk_vm(struct analysis_disks *disks, __u32 pid);
/* A new one belongs to @vm, or with NULL is a VMM itself. */
struct disk_process *disk_process_of(struct analysis_disks *disks, __u32 pid, struct disk_vm *vm);
struct disk_process *disk_process(const struct disk_event *at);
/* The event's process if it is a VMM's or has answered a doorbell, and else NULL. */
struct disk_process *disk_known_process(const struct disk_event *at);
struct disk_mark disk_mark(const struct disk_event *at);
/* From the "rwbs" of a block layer's event. */
enum disk_direction disk_direction_of(const struct disk_event *at);

/* @list may be NULL. */
void disk_request_move(struct disk_request *request, struct disk_request_list *list);
/* Names and numbers it, once its .kind and .direction are set. */
void disk_request_count(struct analysis_disks *disks, struct disk_vm *vm,
			struct disk_request *request);
/* The host has no more to do with it: it is handed out, unless the guest has yet to finish it. */
void disk_request_leave_host(struct analysis_disks *disks, struct disk_request *request);
void disk_request_finish(struct analysis_disks *disks, struct disk_request *request);
void disk_request_free(struct disk_request *request);

/* Each layer takes the events of its own actions. */
void disk_vmm_event(const struct disk_event *at);
void disk_host_event(const struct disk_event *at);
void disk_kvm_event(const struct disk_event *at);
void disk_guest_event(const struct disk_event *at);

/* cut.c: what the VMM has finished is handed out if @hands_out, and the rest is dropped. */
void disk_drop_all(struct analysis_disks *disks, bool hands_out);
/* host.c: gives @request the bio that it must have waited for, if it knows of none itself. */
void disk_claim_bio(struct disk_vm *vm, struct disk_request *request, __u64 from, __u64 until);
/* kvm.c: the event's thread looks into @queue, and so answers its doorbell. */
void disk_answer_doorbell(const struct disk_event *at, struct disk_queue *queue);
/* The VMM has finished @request, and may raise an interrupt for it. */
void disk_await_interrupt(const struct disk_event *at, struct disk_request *request);
/* The requests that @queue finished last are not going to get an interrupt. */
void disk_settle_queue(struct analysis_disks *disks, struct disk_queue *queue);
/* guest.c: finds the guest's side of a request that the VMM has finished. */
void disk_match_guest(struct disk_request *request);
/* stages.c: fills @stages, which has room for DISK_NR_POINTS, and returns how many there are. */
__u32 disk_make_stages(const struct analysis_disks *disks, struct disk_request *request,
		       struct analysis_stage *stages);

#endif
