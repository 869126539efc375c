// SPDX-License-Identifier: MIT
/*
 * Passes the kernel's records on as they are, for a reader to decode. This runs for every record, on
 * the machine that is being traced, so it looks at little more than each one's ID and tid.
 *
 * Most records are routine: the CPU's item already has their format and their thread, and they tell
 * nothing new. Those are only stepped over. The others are taken in time order across the CPUs, and
 * one that tells something, about a thread or a vCPU's clock, is decoded here as well.
 */
#include "live_kinds.h"
#include "read/file/kernel_runs.h"

#define ITEM_BYTES (32U << 10)

/* What makes a thread's records routine. It is forgotten with each item, and at each lesson. */
struct slot {
	__u32 tid;
	bool is_in_item; /* a run has said who it is */
	bool is_in_scope;
	bool may_run_ahead; /* of the other CPUs' records, which may rename it */
	bool is_settled; /* its entries and exits need not be followed, while they name .vcpu */
	__s32 vcpu;
	char comm[COMM_SIZE]; /* as sched_switch last had it */
};

/* One CPU's records that have not been sent yet. */
struct ktrace_kernel_stream {
	struct ktrace_item_events item;
	struct ktrace_buffer bytes; /* the item's runs that have ended */
	struct ktrace_uses uses;
	struct ktrace_kernel_run run; /* it is open while .entries.at is not NULL */

	__u64 lessons; /* the recording's count when .slots were emptied */
	struct slot slots[KTRACE_KERNEL_SLOTS];
};

/* The thread of a record that is not routine. */
struct owner {
	__u32 tid;
	struct ktrace_known_thread thread;
	bool is_in_scope;
	struct ktrace_vcpu *vcpu; /* NULL unless it is one, and debugfs has been read for it */
};

static __u32 number_at(const struct ktrace_kernel_record *record, __u32 offset)
{
	return ktrace_kernel_word(record->data + offset, 4, false);
}

static void empty_slots(const struct ktrace_kernel_live *live, struct ktrace_kernel_stream *stream)
{
	memset(stream->slots, 0, sizeof(stream->slots));
	stream->lessons = live->lessons;
}

/* Takes it from any other thread. */
static struct slot *take_slot(struct ktrace_kernel_stream *stream, __u32 tid)
{
	struct slot *slot = &stream->slots[tid % KTRACE_KERNEL_SLOTS];

	if (slot->tid != tid)
		*slot = (struct slot){ .tid = tid };
	return slot;
}

static int send_item(struct ktrace_kernel_live *live, struct ktrace_kernel_stream *stream)
{
	int error = ktrace_encoder_put_kernel(live->encoder, &stream->item, &stream->bytes,
					      &stream->uses);

	stream->item.count = 0;
	stream->bytes.length = 0;
	empty_slots(live, stream);
	return error;
}

static int end_run(struct ktrace_kernel_live *live, struct ktrace_kernel_stream *stream)
{
	struct ktrace_kernel_run *run = &stream->run;
	int error;

	if (!run->entries.at)
		return 0;
	error = ktrace_kernel_run_put(&stream->bytes, stream->item.first, run);
	run->entries.at = NULL;
	if (!error && run->producer)
		error = ktrace_encoder_use_origin(live->encoder, &stream->uses, run->producer);
	return error ?: stream->bytes.length < ITEM_BYTES ? 0 : send_item(live, stream);
}

static int find_owner(struct ktrace_kernel_live *live, struct owner *owner, __u32 tid)
{
	const struct ktrace_known_thread *known = ktrace_kernel_thread(&live->decoder, tid);
	struct ktrace_known_thread *thread = &owner->thread;
	struct ktrace_vcpu *vcpu;

	if (!known)
		return -ENOMEM;
	*thread = *known;
	thread->pid = known->pid ?: tid;
	thread->comm = tid && known->comm ? known->comm : "";
	vcpu = thread->vcpu < 0 ? NULL : ktrace_vcpus_find(&live->vcpus, thread->pid, thread->vcpu);
	owner->tid = tid;
	owner->is_in_scope = ktrace_kernel_has_process(live, thread->pid);
	owner->vcpu = vcpu && vcpu->was_read ? vcpu : NULL;
	return 0;
}

static bool has_name(const char *comm, const struct ktrace_kernel_record *record, __u32 offset)
{
	return comm && !strncmp(comm, (const char *)record->data + offset, COMM_SIZE);
}

/* The idle threads share a tid, and their names are never shown. */
static bool knows_both_names(const struct ktrace_kernel_live *live, const struct owner *owner,
			     const struct kind *kind, const struct ktrace_kernel_record *record)
{
	__u32 tid = number_at(record, kind->number);
	const struct ktrace_known_thread *next = ktrace_map_get(&live->decoder.threads, tid);

	return (!owner->tid || has_name(owner->thread.comm, record, kind->prev_comm)) &&
	       (!tid || (next && has_name(next->comm, record, kind->next_comm)));
}

static bool names_vcpu(const struct kind *kind, const struct ktrace_kernel_record *record,
		       __s32 vcpu)
{
	return !kind->number || (__s32)number_at(record, kind->number) == vcpu;
}

static bool knows_vcpu(const struct ktrace_kernel_live *live, const struct owner *owner)
{
	return owner->vcpu || !live->follows_vcpus || owner->thread.vcpu < 0;
}

/* Returns false if the thread is not yet known as this vCPU. */
static bool follow_known_vcpu(const struct ktrace_kernel_live *live, const struct owner *owner,
			      const struct kind *kind, const struct ktrace_kernel_record *record)
{
	if (!names_vcpu(kind, record, owner->thread.vcpu) || !knows_vcpu(live, owner))
		return false;
	if (owner->vcpu && kind->news == NEWS_ENTRY)
		ktrace_vcpu_enter(owner->vcpu, owner->tid, owner->thread.comm, record->ts);
	else if (owner->vcpu)
		ktrace_vcpu_leave(owner->vcpu, owner->tid, owner->thread.comm, record->ts);
	return true;
}

/* Any thread may be another afterwards, so every CPU empties its slots. */
static int learn(struct ktrace_kernel_live *live, struct owner *owner,
		 struct ktrace_kernel_record record)
{
	int error = ktrace_kernel_decode(&live->decoder, &record);

	live->now = ktrace_max(live->now, record.ts);
	live->lessons++;
	if (!error && live->follows_vcpus)
		error = ktrace_kernel_follow_vcpu(live, &live->decoder.event);
	return error ?: find_owner(live, owner, owner->tid);
}

static int take_news(struct ktrace_kernel_live *live, struct owner *owner, const struct kind *kind,
		     const struct ktrace_kernel_record *record)
{
	bool is_old = false;

	if (record->size < kind->min_size)
		return learn(live, owner, *record);
	if (kind->news == NEWS_DEVICE)
		return ktrace_kernel_note_device(live, number_at(record, kind->number), record->ts);
	if (kind->news == NEWS_SWITCH)
		is_old = knows_both_names(live, owner, kind, record);
	else if (kind->news != NEWS_ALWAYS)
		is_old = follow_known_vcpu(live, owner, kind, record);
	return is_old ? 0 : learn(live, owner, *record);
}

/*
 * A thread that has renamed itself on another CPU comes back with a sched_switch that says so, and a
 * vCPU has its name. Only a guest's own records need to know when a vCPU ran.
 */
static int start_run(struct ktrace_kernel_live *live, struct ktrace_kernel_stream *stream,
		     const struct owner *owner, struct ktrace_kernel_entries entries)
{
	int error = end_run(live, stream);
	struct slot *slot = take_slot(stream, owner->tid);

	slot->is_in_item = true;
	slot->is_in_scope = owner->is_in_scope;
	slot->may_run_ahead = live->has_switches || owner->thread.vcpu >= 0;
	slot->is_settled = knows_vcpu(live, owner) && !live->guests.count;
	slot->vcpu = owner->thread.vcpu;
	stream->run = (struct ktrace_kernel_run){
		.entries = entries,
		.thread = owner->thread,
		.producer = ktrace_kernel_producer(live, &owner->thread),
	};
	return error;
}

/* @entries are the record's own, with any padding and corrections of the time before it. */
static int keep(struct ktrace_kernel_live *live, struct ktrace_kernel_stream *stream,
		const struct owner *owner, struct ktrace_kernel_entries entries, __u64 ts)
{
	int error = 0;

	if (stream->lessons != live->lessons)
		empty_slots(live, stream);
	if (!stream->run.entries.at || !take_slot(stream, owner->tid)->is_in_item)
		error = start_run(live, stream, owner, entries);
	if (!stream->item.count)
		stream->item.first = ts;
	stream->run.entries.end = entries.end;
	stream->item.count++;
	stream->item.last = ts;
	return error;
}

static void note_names(struct ktrace_kernel_stream *stream, const struct kind *kind,
		       const struct ktrace_kernel_record *record)
{
	struct slot *prev = take_slot(stream, number_at(record, KTRACE_KERNEL_TID_OFFSET));

	memcpy(prev->comm, record->data + kind->prev_comm, COMM_SIZE);
	memcpy(take_slot(stream, number_at(record, kind->number))->comm,
	       record->data + kind->next_comm, COMM_SIZE);
}

/* A record that is left out ends the run, so none of its bytes reach the trace. */
static int take_record(struct ktrace_kernel_live *live, struct ktrace_kernel_stream *stream,
		       struct ktrace_kernel_entries entries,
		       const struct ktrace_kernel_record *record)
{
	const struct kind *kind;
	struct owner owner;
	int error = 0;
	__u16 id;

	if (record->size < KTRACE_KERNEL_COMMON_SIZE)
		return end_run(live, stream);
	id = ktrace_kernel_word(record->data, 2, false);
	if (!ktrace_array_get(&live->kinds, id))
		error = ktrace_kernel_add_kind(live, id);
	error = error ?: find_owner(live, &owner, number_at(record, KTRACE_KERNEL_TID_OFFSET));
	if (error)
		return error == -ENOENT ? end_run(live, stream) : error;
	kind = live->kinds.items[id];
	if (kind->is_scoped && !owner.is_in_scope)
		return end_run(live, stream);
	error = kind->news ? take_news(live, &owner, kind, record) : 0;
	if (error || kind->is_hidden)
		return error ?: end_run(live, stream);
	error = keep(live, stream, &owner, entries, record->ts);
	if (kind->news == NEWS_SWITCH && record->size >= kind->min_size)
		note_names(stream, kind, record);
	return error ?: ktrace_uses_add(&stream->uses, KTRACE_USES_FORMAT(id));
}

static inline bool is_routine_switch(const struct ktrace_kernel_stream *stream,
				     const struct slot *prev, const struct kind *kind,
				     const struct ktrace_kernel_record *record)
{
	__u32 tid = number_at(record, kind->number);
	const struct slot *next = &stream->slots[tid % KTRACE_KERNEL_SLOTS];

	return next->tid == tid && !memcmp(prev->comm, record->data + kind->prev_comm, COMM_SIZE) &&
	       !memcmp(next->comm, record->data + kind->next_comm, COMM_SIZE);
}

static inline bool is_routine(const struct ktrace_kernel_live *live,
			      const struct ktrace_kernel_stream *stream, const struct slot *slot,
			      const struct ktrace_kernel_record *record)
{
	__u16 id = ktrace_kernel_word(record->data, 2, false);
	const struct kind *kind;

	if (!ktrace_array_get(&stream->uses.seen, KTRACE_USES_FORMAT(id)))
		return false;
	kind = live->kinds.items[id];
	if (kind->is_scoped && !slot->is_in_scope)
		return false;
	if (!kind->news)
		return true;
	if (record->size < kind->min_size || kind->news == NEWS_ALWAYS)
		return false;
	if (kind->news == NEWS_SWITCH)
		return is_routine_switch(stream, slot, kind, record);
	if (kind->news == NEWS_DEVICE)
		return ktrace_kernel_has_named_device(live, number_at(record, kind->number),
						      record->ts);
	return slot->is_settled && names_vcpu(kind, record, slot->vcpu);
}

/* Adds the routine records at the start of @entries to the open run, and returns the rest. */
static struct ktrace_kernel_entries keep_routine(const struct ktrace_kernel_live *live,
						 struct ktrace_kernel_stream *stream,
						 struct ktrace_kernel_entries entries,
						 __u64 horizon)
{
	struct ktrace_kernel_entries rest = entries;
	struct ktrace_kernel_record record;
	const struct slot *slot = stream->slots;
	__u64 last_tid = UINT64_MAX, until = 0;
	__u32 count = 0;

	while (ktrace_kernel_next_record(&rest, false, &record) > 0 &&
	       record.size >= KTRACE_KERNEL_COMMON_SIZE) {
		__u32 tid = number_at(&record, KTRACE_KERNEL_TID_OFFSET);

		if (tid != last_tid) {
			slot = &stream->slots[tid % KTRACE_KERNEL_SLOTS];
			if (slot->tid != tid || !slot->is_in_item)
				break;
			until = slot->may_run_ahead ? horizon : live->buffers.until;
			last_tid = tid;
		}
		if (record.ts > until || !is_routine(live, stream, slot, &record))
			break;
		entries = rest;
		count++;
	}
	stream->run.entries.end = entries.at;
	stream->item.count += count;
	stream->item.last = entries.time;
	return entries;
}

static int take_loss(struct ktrace_kernel_live *live, struct ktrace_kernel_cpu *cpu)
{
	const struct ktrace_kernel_record next = { .cpu = cpu->number, .ts = cpu->next_time };
	int error = ktrace_kernel_decode_loss(&live->decoder, &next, (__s64)cpu->lost);

	live->missed_offsets = true;
	cpu->lost = 0;
	return error ?: ktrace_encoder_put(live->encoder, cpu->number, &live->decoder.event);
}

/* A run points into the page, so it ends with that. */
static int take_turn(struct ktrace_kernel_live *live, struct ktrace_kernel_cpu *cpu, __u64 horizon)
{
	struct ktrace_kernel_stream *stream = &live->streams[cpu->number];
	struct ktrace_kernel_record record = { .cpu = cpu->number };
	int result = cpu->lost ? take_loss(live, cpu) : 0;

	while (!result) {
		struct ktrace_kernel_entries own;

		if (stream->run.entries.at && stream->lessons == live->lessons)
			cpu->entries = keep_routine(live, stream, cpu->entries, horizon);
		own = cpu->entries;
		result = ktrace_kernel_next_record(&cpu->entries, false, &record);
		if (result <= 0)
			return result ?: end_run(live, stream);
		if (record.ts > live->buffers.until) {
			cpu->entries = own;
			return 0;
		}
		own.end = cpu->entries.at;
		result = take_record(live, stream, own, &record);
	}
	return result;
}

int ktrace_kernel_catch_up(struct ktrace_kernel_live *live, __u64 horizon)
{
	struct ktrace_kernel_buffers *buffers = &live->buffers;
	int result = ktrace_kernel_buffers_poll(buffers);

	while (!result && (result = ktrace_kernel_buffers_next(buffers, horizon)) > 0)
		result = take_turn(live, buffers->turn, horizon);
	live->now = horizon;
	return result;
}

int ktrace_kernel_send_records(struct ktrace_kernel_live *live)
{
	int error = 0, i;

	for (i = 0; !error && i < live->buffers.nr_cpus; i++) {
		error = end_run(live, &live->streams[i]);
		if (!error && live->streams[i].item.count)
			error = send_item(live, &live->streams[i]);
	}
	return error;
}

int ktrace_kernel_start_records(struct ktrace_kernel_live *live)
{
	int i;

	live->streams = calloc(live->buffers.nr_cpus, sizeof(*live->streams));
	if (!live->streams)
		return -ENOMEM;
	for (i = 0; i < live->buffers.nr_cpus; i++)
		live->streams[i].item.stream = i;
	return 0;
}

void ktrace_kernel_end_records(struct ktrace_kernel_live *live)
{
	int i;

	for (i = 0; live->streams && i < live->buffers.nr_cpus; i++) {
		ktrace_buffer_clear(&live->streams[i].bytes);
		ktrace_uses_clear(&live->streams[i].uses);
	}
	free(live->streams);
	ktrace_array_clear(&live->kinds, free);
}
