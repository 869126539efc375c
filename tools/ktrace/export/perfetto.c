// SPDX-License-Identifier: MIT
/*
 * Perfetto's own format: one sequence of packets with track events and the scheduler's
 * events. Its reader sorts them, and keeps the order of those with one time.
 */
#include "perfetto_fields.h"
#include "protobuf.h"
#include "tracks.h"
#include "words.h"

struct perfetto {
	struct tracks *tracks;
	struct export_file file;
	struct ktrace_array types; /* not NULL once interned, each as its index + 1 */
	struct ktrace_map arguments; /* their names' iids, by address */
};

/* Where a packet and the message in it start. */
struct packet {
	size_t outer;
	size_t inner;
};

static void add_string(struct ktrace_text *out, __u32 field, const char *string)
{
	size_t start = protobuf_begin(out, field);

	export_add_escaped(out, string);
	protobuf_end(out, start);
}

static struct packet begin_packet(struct perfetto *perfetto, __u32 field, __u64 ts)
{
	struct ktrace_text *out = &perfetto->file.text;
	struct packet packet;

	export_file_pace(&perfetto->file);
	packet.outer = protobuf_begin(out, TRACE_PACKET);
	if (field == PACKET_EVENT)
		protobuf_number(out, PACKET_TIMESTAMP, ts);
	protobuf_number(out, PACKET_SEQUENCE_ID, 1);
	if (field != PACKET_TRACK)
		protobuf_number(out, PACKET_FLAGS, FLAG_NEEDS_STATE);
	packet.inner = protobuf_begin(out, field);
	return packet;
}

static void end_packet(struct perfetto *perfetto, struct packet packet)
{
	protobuf_end(&perfetto->file.text, packet.inner);
	protobuf_end(&perfetto->file.text, packet.outer);
}

static void intern(struct perfetto *perfetto, __u32 table, __u64 iid, const char *text, __u32 line)
{
	struct packet packet = begin_packet(perfetto, PACKET_INTERNED, 0);
	struct ktrace_text *out = &perfetto->file.text;
	size_t entry = protobuf_begin(out, table);

	protobuf_number(out, ENTRY_IID, iid);
	add_string(out, ENTRY_TEXT, text);
	if (line)
		protobuf_number(out, ENTRY_LINE, line);
	protobuf_end(out, entry);
	end_packet(perfetto, packet);
}

static void intern_names(struct perfetto *perfetto, const struct track_item *item)
{
	const struct ktrace_read_type *type = item->type;
	__u32 i;

	if (!ktrace_array_get(&perfetto->types, type->index)) {
		export_need(ktrace_array_set(&perfetto->types, type->index, perfetto));
		intern(perfetto, TABLE_CATEGORIES, type->index + 1ULL, type->category, 0);
		intern(perfetto, TABLE_NAMES, type->index + 1ULL, type->name, 0);
		if (*type->file)
			intern(perfetto, TABLE_LOCATIONS, type->index + 1ULL, type->file,
			       type->line);
	}
	for (i = 0; i < item->nr_args; i++) {
		const char *name = item->args[i].name;
		uintptr_t iid = perfetto->arguments.count + 1;

		if (ktrace_map_get(&perfetto->arguments, (uintptr_t)name))
			continue;
		export_need(ktrace_map_set(&perfetto->arguments, (uintptr_t)name, (void *)iid));
		intern(perfetto, TABLE_ARGUMENTS, iid, name, 0);
	}
}

static void add_annotation(struct perfetto *perfetto, const struct track_arg *arg)
{
	struct ktrace_text *out = &perfetto->file.text;
	size_t start = protobuf_begin(out, EVENT_ANNOTATION);

	protobuf_number(out, ANNOTATION_NAME_IID,
			(uintptr_t)ktrace_map_get(&perfetto->arguments, (uintptr_t)arg->name));
	if (ktrace_type_is_variable(arg->type)) {
		size_t string = protobuf_begin(out, ANNOTATION_STRING);

		export_add_value(out, arg->type, &arg->value);
		protobuf_end(out, string);
	} else if (export_type_is_double(arg->type)) {
		protobuf_fixed64(out, ANNOTATION_DOUBLE, arg->value.u);
	} else if (export_type_is_signed(arg->type)) {
		protobuf_number(out, ANNOTATION_INT, arg->value.u);
	} else if (export_type_is_hex(arg->type)) {
		protobuf_number(out, ANNOTATION_POINTER, arg->value.u);
	} else if (arg->type == KTRACE_TYPE_BOOL) {
		protobuf_number(out, ANNOTATION_BOOL, !!arg->value.u);
	} else {
		protobuf_number(out, ANNOTATION_UINT, arg->value.u);
	}
	protobuf_end(out, start);
}

static __u64 track_uuid(const struct track *track)
{
	return 2 * track->number;
}

static __u64 process_uuid(__u32 pid)
{
	return 2ULL * pid + 1;
}

static struct packet begin_event(struct perfetto *perfetto, __u32 type, const struct track *track,
				 __u64 ts)
{
	struct packet packet = begin_packet(perfetto, PACKET_EVENT, ts);

	protobuf_number(&perfetto->file.text, EVENT_TYPE, type);
	protobuf_number(&perfetto->file.text, EVENT_TRACK, track_uuid(track));
	return packet;
}

static void add_named_event(struct perfetto *perfetto, __u32 type, const struct track_item *item)
{
	struct ktrace_text *out = &perfetto->file.text;
	__u64 iid = item->type->index + 1ULL;
	struct packet packet;
	__u32 i;

	intern_names(perfetto, item);
	packet = begin_event(perfetto, type, item->track, item->began);
	protobuf_number(out, EVENT_CATEGORY_IID, iid);
	protobuf_number(out, EVENT_NAME_IID, iid);
	if (*item->type->file)
		protobuf_number(out, EVENT_LOCATION_IID, iid);
	for (i = 0; i < item->nr_args; i++)
		add_annotation(perfetto, &item->args[i]);
	if (item->flow)
		protobuf_fixed64(out, item->ends_flow ? EVENT_FLOW_END : EVENT_FLOW, item->flow);
	end_packet(perfetto, packet);
}

static void write_slice(void *context, const struct track_item *item)
{
	add_named_event(context, TYPE_BEGIN, item);
	end_packet(context, begin_event(context, TYPE_END, item->track, item->ended));
}

static void write_mark(void *context, const struct track_item *item)
{
	add_named_event(context, TYPE_INSTANT, item);
}

static void write_count(void *context, const struct track_item *item)
{
	struct perfetto *perfetto = context;
	struct packet packet = begin_event(perfetto, TYPE_COUNTER, item->track, item->began);
	struct ktrace_read_value value = item->args->value;
	bool is_double = export_type_is_double(item->args->type);

	if (!is_double && !export_type_is_signed(item->args->type) && value.u > INT64_MAX) {
		value.d = (double)value.u;
		is_double = true;
	}
	if (is_double)
		protobuf_fixed64(&perfetto->file.text, EVENT_DOUBLE_COUNT, value.u);
	else
		protobuf_number(&perfetto->file.text, EVENT_COUNT, value.u);
	end_packet(perfetto, packet);
}

/* A process, or with @tid a thread. */
static void add_task(struct ktrace_text *out, __u32 pid, __u32 tid, const char *name)
{
	size_t start = protobuf_begin(out, tid ? TRACK_THREAD : TRACK_PROCESS);

	protobuf_number(out, TASK_PID, pid);
	if (tid)
		protobuf_number(out, TASK_TID, tid);
	if (*name)
		add_string(out, tid ? TASK_THREAD_NAME : TASK_PROCESS_NAME, name);
	protobuf_end(out, start);
}

static void write_process(void *context, __u32 pid, const char *name)
{
	struct perfetto *perfetto = context;
	struct packet packet;

	if (pid == TRACKS_NO_PID)
		return;
	packet = begin_packet(perfetto, PACKET_TRACK, 0);
	protobuf_number(&perfetto->file.text, TRACK_UUID, process_uuid(pid));
	add_task(&perfetto->file.text, pid, 0, name);
	end_packet(perfetto, packet);
}

static void write_track(void *context, const struct track *track, enum track_kind kind,
			const char *name)
{
	struct perfetto *perfetto = context;
	struct packet packet = begin_packet(perfetto, PACKET_TRACK, 0);
	struct ktrace_text *out = &perfetto->file.text;

	protobuf_number(out, TRACK_UUID, track_uuid(track));
	if (track->pid != TRACKS_NO_PID)
		protobuf_number(out, TRACK_PARENT, process_uuid(track->pid));
	if (kind == TRACK_KIND_THREAD)
		add_task(out, track->pid, track->tid, name);
	else
		add_string(out, TRACK_NAME, name);
	if (kind == TRACK_KIND_COUNTER)
		protobuf_end(out, protobuf_begin(out, TRACK_COUNTER));
	end_packet(perfetto, packet);
}

static void add_sched_task(struct ktrace_text *out, __u32 field, const struct track_task *task)
{
	add_string(out, field, task->comm);
	protobuf_number(out, field + 1, task->tid);
	protobuf_number(out, field + 2, (__s64)task->priority);
}

/* Perfetto has no unknown state. "No load" stands for it, as the kernel never gives that alone. */
static __u64 convert_state(__u64 state)
{
	if (state == TRACK_STATE_UNKNOWN)
		return STATE_NO_LOAD;
	if (state & KERNEL_PARKED)
		return STATE_PARKED;
	if (state & KERNEL_IDLE)
		return STATE_UNINTERRUPTIBLE | STATE_NO_LOAD;
	return state == KERNEL_PREEMPTED ? STATE_PREEMPTED : state & STATE_ALIKE;
}

/* Starts a bundle of one event, which itself starts at *@event. */
static struct packet begin_ftrace(struct perfetto *perfetto, __u32 cpu, __u64 ts, __u32 tid,
				  size_t *event)
{
	struct packet packet = begin_packet(perfetto, PACKET_FTRACE, 0);
	struct ktrace_text *out = &perfetto->file.text;

	protobuf_number(out, BUNDLE_CPU, cpu);
	*event = protobuf_begin(out, BUNDLE_EVENT);
	protobuf_number(out, FTRACE_TIMESTAMP, ts);
	protobuf_number(out, FTRACE_TID, tid);
	return packet;
}

static void write_switch(void *context, const struct track_switch *change)
{
	struct perfetto *perfetto = context;
	struct ktrace_text *out = &perfetto->file.text;
	struct packet packet;
	size_t event, fields;

	packet = begin_ftrace(perfetto, change->cpu, change->ts, change->previous.tid, &event);
	fields = protobuf_begin(out, FTRACE_SWITCH);
	add_sched_task(out, SWITCH_PREVIOUS, &change->previous);
	protobuf_number(out, SWITCH_STATE, convert_state(change->state));
	add_sched_task(out, SWITCH_NEXT, &change->next);
	protobuf_end(out, fields);
	protobuf_end(out, event);
	end_packet(perfetto, packet);
}

static void write_wake(void *context, const struct track_wake *wake)
{
	struct perfetto *perfetto = context;
	struct ktrace_text *out = &perfetto->file.text;
	struct packet packet;
	size_t event, fields;

	packet = begin_ftrace(perfetto, wake->cpu, wake->ts, wake->waker, &event);
	fields = protobuf_begin(out, FTRACE_WAKING);
	add_sched_task(out, WAKING_TASK, &wake->task);
	protobuf_number(out, WAKING_TARGET_CPU, wake->target_cpu);
	protobuf_end(out, fields);
	protobuf_end(out, event);
	end_packet(perfetto, packet);
}

static const struct track_writer writer = {
	.has_flows = true,
	.has_requests = true,
	.has_stages = true,
	.process = write_process,
	.track = write_track,
	.slice = write_slice,
	.mark = write_mark,
	.count = write_count,
	.context_switch = write_switch,
	.wake = write_wake,
};

static void *open_perfetto(struct export_job *job)
{
	struct perfetto *perfetto = export_new(struct perfetto);
	struct ktrace_text *out = &perfetto->file.text;
	size_t start;

	perfetto->tracks = tracks_new(job, &writer, perfetto);
	export_file_open(&perfetto->file, job->output->main.fd);
	start = protobuf_begin(out, TRACE_PACKET);
	protobuf_number(out, PACKET_SEQUENCE_ID, 1);
	protobuf_number(out, PACKET_FLAGS, FLAG_STATE_CLEARED);
	protobuf_end(out, start);
	return perfetto;
}

static void put_perfetto(void *state, const struct ktrace_read_event *event)
{
	tracks_put(((struct perfetto *)state)->tracks, event);
}

static void close_perfetto(void *state)
{
	struct perfetto *perfetto = state;

	tracks_close(perfetto->tracks);
	export_file_close(&perfetto->file);
	ktrace_array_clear(&perfetto->types, NULL);
	ktrace_map_clear(&perfetto->arguments, NULL);
	free(perfetto);
}

const struct export_format export_perfetto = {
	.name = "perfetto",
	/* Any run of packets is a trace, so a failed one ends in a field of no wire type. */
	.shape = { .failure_trailer = "\x0f ktrace export failed here" },
	.read_flags = KTRACE_READ_BACKGROUND,
	.open = open_perfetto,
	.put = put_perfetto,
	.close = close_perfetto,
};
