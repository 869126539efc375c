// SPDX-License-Identifier: MIT
/* Perfetto's own format: one sequence of packets with track events. Its reader sorts them. */
#include "protobuf.h"
#include "scene.h"
#include "words.h"

/* The field numbers and values of Perfetto's messages. */
enum {
	TRACE_PACKET = 1
};

enum {
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_EVENT = 11,
	PACKET_INTERNED = 12,
	PACKET_FLAGS = 13,
	PACKET_TRACK = 60,
};

enum {
	FLAG_STATE_CLEARED = 1,
	FLAG_NEEDS_STATE = 2
};

enum {
	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT = 5,
	TRACK_COUNTER = 8,
};

enum {
	TASK_PID = 1,
	TASK_TID = 2,
	TASK_THREAD_NAME = 5,
	TASK_PROCESS_NAME = 6
};

enum {
	EVENT_CATEGORY_IID = 3,
	EVENT_ANNOTATION = 4,
	EVENT_TYPE = 9,
	EVENT_NAME_IID = 10,
	EVENT_TRACK = 11,
	EVENT_COUNT = 30,
	EVENT_LOCATION_IID = 34,
	EVENT_DOUBLE_COUNT = 44,
	EVENT_FLOW = 47,
	EVENT_FLOW_END = 48,
};

enum {
	TYPE_BEGIN = 1,
	TYPE_END = 2,
	TYPE_INSTANT = 3,
	TYPE_COUNTER = 4
};

enum {
	ANNOTATION_NAME_IID = 1,
	ANNOTATION_BOOL = 2,
	ANNOTATION_UINT = 3,
	ANNOTATION_INT = 4,
	ANNOTATION_DOUBLE = 5,
	ANNOTATION_STRING = 6,
	ANNOTATION_POINTER = 7,
};

enum {
	TABLE_CATEGORIES = 1,
	TABLE_NAMES = 2,
	TABLE_ARGUMENTS = 3,
	TABLE_LOCATIONS = 4
};

enum {
	ENTRY_IID = 1,
	ENTRY_TEXT = 2,
	ENTRY_LINE = 4
};

struct perfetto {
	struct scene *scene;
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

static void intern_names(struct perfetto *perfetto, const struct scene_item *item)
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

static void add_annotation(struct perfetto *perfetto, const struct scene_arg *arg)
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

static __u64 track_uuid(const struct scene_track *track)
{
	return 2 * track->number;
}

static __u64 process_uuid(__u32 pid)
{
	return 2ULL * pid + 1;
}

static struct packet begin_event(struct perfetto *perfetto, __u32 type,
				 const struct scene_track *track, __u64 ts)
{
	struct packet packet = begin_packet(perfetto, PACKET_EVENT, ts);

	protobuf_number(&perfetto->file.text, EVENT_TYPE, type);
	protobuf_number(&perfetto->file.text, EVENT_TRACK, track_uuid(track));
	return packet;
}

static void add_named_event(struct perfetto *perfetto, __u32 type, const struct scene_item *item)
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

static void paint_slice(void *context, const struct scene_item *item)
{
	add_named_event(context, TYPE_BEGIN, item);
	end_packet(context, begin_event(context, TYPE_END, item->track, item->ended));
}

static void paint_mark(void *context, const struct scene_item *item)
{
	add_named_event(context, TYPE_INSTANT, item);
}

static void paint_count(void *context, const struct scene_item *item)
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

static void paint_process(void *context, __u32 pid, const char *name)
{
	struct perfetto *perfetto = context;
	struct packet packet;

	if (pid == SCENE_NO_PID)
		return;
	packet = begin_packet(perfetto, PACKET_TRACK, 0);
	protobuf_number(&perfetto->file.text, TRACK_UUID, process_uuid(pid));
	add_task(&perfetto->file.text, pid, 0, name);
	end_packet(perfetto, packet);
}

static void paint_track(void *context, const struct scene_track *track, enum scene_track_kind kind,
			const char *name)
{
	struct perfetto *perfetto = context;
	struct packet packet = begin_packet(perfetto, PACKET_TRACK, 0);
	struct ktrace_text *out = &perfetto->file.text;

	protobuf_number(out, TRACK_UUID, track_uuid(track));
	if (track->pid != SCENE_NO_PID)
		protobuf_number(out, TRACK_PARENT, process_uuid(track->pid));
	if (kind == SCENE_THREAD)
		add_task(out, track->pid, track->tid, name);
	else
		add_string(out, TRACK_NAME, name);
	if (kind == SCENE_COUNTER)
		protobuf_end(out, protobuf_begin(out, TRACK_COUNTER));
	end_packet(perfetto, packet);
}

static const struct scene_painter painter = {
	.process = paint_process,
	.track = paint_track,
	.slice = paint_slice,
	.mark = paint_mark,
	.count = paint_count,
};

static void *open_perfetto(struct export_job *job)
{
	struct perfetto *perfetto = export_new(struct perfetto);
	struct ktrace_text *out = &perfetto->file.text;
	size_t start;

	perfetto->scene = scene_new(job, &painter, perfetto);
	export_file_open(&perfetto->file, job->output->main.fd);
	start = protobuf_begin(out, TRACE_PACKET);
	protobuf_number(out, PACKET_SEQUENCE_ID, 1);
	protobuf_number(out, PACKET_FLAGS, FLAG_STATE_CLEARED);
	protobuf_end(out, start);
	return perfetto;
}

static void put_perfetto(void *state, const struct ktrace_read_event *event)
{
	scene_put(((struct perfetto *)state)->scene, event);
}

static void close_perfetto(void *state)
{
	struct perfetto *perfetto = state;

	scene_close(perfetto->scene);
	export_file_close(&perfetto->file);
	ktrace_array_clear(&perfetto->types, NULL);
	ktrace_map_clear(&perfetto->arguments, NULL);
	free(perfetto);
}

const struct export_format export_perfetto = {
	.name = "perfetto",
	/* Any run of packets is a trace, so a failed one ends in a field of no wire type. */
	.shape = { .poison = "\x0f ktrace export failed here" },
	.open = open_perfetto,
	.put = put_perfetto,
	.close = close_perfetto,
};
