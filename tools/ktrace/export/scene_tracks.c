// SPDX-License-Identifier: MIT
/* Makes and names processes and tracks. */
#include "scene_parts.h"

/* A name that needs more lanes at once gets them too, but the oldest are not used again. */
#define MAX_LANES 1024
#define MAX_PROCESSES (1U << 16)
#define MAX_TRACK_NAME 512

struct scene_row *scene_row(struct scene *scene, enum scene_use use, __u64 a, __u64 b)
{
	__u64 key = report_mix(report_mix(a << 3 | use) + b);
	struct scene_row *row = ktrace_map_get(&scene->rows, key);

	if (!row) {
		row = export_new(struct scene_row);
		row->key = key;
		export_need(ktrace_map_set(&scene->rows, key, row));
		scene->weight++;
	}
	return row;
}

static void name_track(const struct scene *scene, const struct scene_track *track,
		       enum scene_track_kind kind, const char *name)
{
	if (scene->painter->track)
		scene->painter->track(scene->context, track, kind, name);
}

struct scene_track scene_track(struct scene *scene, __u32 pid, enum scene_track_kind kind,
			       const char *name)
{
	struct scene_track track = { .number = ++scene->nr_tracks, .pid = pid };

	track.tid = SCENE_NO_PID + track.number;
	name_track(scene, &track, kind, name);
	return track;
}

static bool is_host_thread(const struct ktrace_read_event *event)
{
	return event->tid && event->type->source != KTRACE_READ_GUEST;
}

static __u32 get_pid(const struct ktrace_read_event *event)
{
	if (event->pid)
		return event->pid;
	if (is_host_thread(event))
		return event->tid;
	return event->producer && event->producer->pid ? event->producer->pid : SCENE_NO_PID;
}

/*
 * What @event calls its process, or NULL to keep the name. A process is first seen before its exec,
 * so a later name wins: its newest producer's, or while it has none its main thread's.
 */
static const char *process_name(struct scene *scene, __u32 pid,
				const struct ktrace_read_event *event)
{
	const struct ktrace_read_producer *producer, *namer;

	if (!event || event->type->source == KTRACE_READ_GUEST)
		return NULL;
	producer = event->producer;
	namer = ktrace_map_get(&scene->namers, pid);
	if (producer && *producer->comm && (!namer || namer->index < producer->index)) {
		export_need(ktrace_map_set(&scene->namers, pid, (void *)producer));
		return producer->comm;
	}
	return !namer && event->tid == event->pid && *event->comm ? event->comm : NULL;
}

/* Perfetto keeps a process's first name, so none is given until no better one can come. */
static void settle_processes(struct scene *scene)
{
	size_t i;

	for (i = 0; i < scene->processes.room; i++) {
		const struct ktrace_map_slot *slot = &scene->processes.slots[i];
		const struct ktrace_read_producer *namer;
		const char *name = slot->value;
		char title[MAX_TRACK_NAME];

		if (!name || !*name)
			continue;
		namer = ktrace_map_get(&scene->namers, slot->key);
		if (namer && *namer->instance) {
			snprintf(title, sizeof(title), "%s (%s)", name, namer->instance);
			name = title;
		}
		scene->painter->process(scene->context, slot->key, name);
	}
	ktrace_map_clear(&scene->processes, NULL);
	ktrace_map_clear(&scene->namers, NULL);
}

/* @event may be NULL. */
static void name_process(struct scene *scene, __u32 pid, const struct ktrace_read_event *event)
{
	const char *name, *old;

	if (!scene->painter->process)
		return;
	if (scene->processes.count >= MAX_PROCESSES)
		settle_processes(scene);
	name = pid == SCENE_NO_PID ? "system" : process_name(scene, pid, event);
	old = ktrace_map_get(&scene->processes, pid);
	if (!old)
		scene->painter->process(scene->context, pid, "");
	if (!old || name)
		export_need(ktrace_map_set(&scene->processes, pid, (void *)(name ?: "")));
}

__u32 scene_process(struct scene *scene, const struct ktrace_read_event *event)
{
	__u32 pid = event ? get_pid(event) : SCENE_NO_PID;

	name_process(scene, pid, event);
	return pid;
}

/* A source that does not know a thread's process gives the thread's own number. */
static bool has_moved(const struct scene_row *row, const struct ktrace_read_event *event)
{
	if (row->track.pid == event->pid || !event->pid)
		return false;
	return event->pid != event->tid || (event->producer && event->producer->pid == event->pid);
}

static void update_thread(struct scene *scene, struct scene_row *row,
			  const struct ktrace_read_event *event)
{
	const char *name = *event->comm || !row->name ? event->comm : row->name;

	if (!row->track.number || has_moved(row, event)) {
		row->track = (struct scene_track){ ++scene->nr_tracks, get_pid(event), event->tid };
		row->floor = row->floor ?: event->ts;
	} else if (name == row->name || name == row->former_name) {
		/* Two sources may disagree about the name for ever. */
		if (name != row->name)
			row->former_name = row->name;
		row->name = name;
		if (event->pid == row->track.pid)
			name_process(scene, event->pid, event);
		return;
	}
	row->former_name = row->name;
	row->name = name;
	name_process(scene, row->track.pid, event);
	name_track(scene, &row->track, SCENE_THREAD, name);
}

/* A guest's thread, or what the kernel does on a CPU that has none. */
static void start_other(struct scene *scene, struct scene_row *row,
			const struct ktrace_read_event *event)
{
	char name[MAX_TRACK_NAME];

	if (event->type->source != KTRACE_READ_GUEST && event->cpu < 0)
		snprintf(name, sizeof(name), "no thread");
	else if (event->type->source != KTRACE_READ_GUEST)
		snprintf(name, sizeof(name), "CPU %d", event->cpu);
	else if (*event->comm)
		snprintf(name, sizeof(name), "guest %s %u", event->comm, event->tid);
	else
		snprintf(name, sizeof(name), "guest %u", event->tid);
	row->track = scene_track(scene, scene_process(scene, event), SCENE_LANE, name);
	row->name = event->comm;
	row->floor = event->ts;
}

struct scene_row *scene_find_thread(struct scene *scene, const struct ktrace_read_event *event)
{
	__u64 key = report_thread_key(event);
	struct scene_row *row;

	if (key)
		row = scene_row(scene, SCENE_USE_THREAD, 0, key);
	else
		row = scene_row(scene, SCENE_USE_IDLE, event->pid,
				event->type->source == KTRACE_READ_KERNEL ? event->cpu : -1);
	if (is_host_thread(event))
		update_thread(scene, row, event);
	else if (!row->track.number)
		start_other(scene, row, event);
	scene->recent = key ? row : NULL;
	scene->recent_key = key;
	scene->recent_producer = event->producer;
	return row;
}

/* How many lanes are free at @time. */
static __u32 count_free(const struct scene_row *row, __u64 time)
{
	__u32 low = 0, high = row->nr_lanes;

	while (low < high) {
		__u32 middle = (low + high) / 2;

		if (row->lanes[middle].free_from <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void drop_lane(struct scene_row *row, __u32 at)
{
	row->nr_lanes--;
	memmove(row->lanes + at, row->lanes + at + 1, (row->nr_lanes - at) * sizeof(*row->lanes));
}

/* Spans come in the order of their ends. Taking the lane that was freed last needs the fewest. */
const struct scene_track *scene_lane(struct scene *scene, __u32 pid,
				     const struct ktrace_read_type *type, __u64 began, __u64 ended)
{
	struct scene_row *row = scene_row(scene, SCENE_USE_LANES, pid, type->name_index);
	__u32 nr_free = count_free(row, began), at;
	struct scene_lane lane = { .free_from = ended };

	if (nr_free) {
		lane.track = row->lanes[nr_free - 1].track;
		drop_lane(row, nr_free - 1);
	} else if (row->nr_lanes == MAX_LANES) {
		lane.track = scene_track(scene, pid, SCENE_LANE, type->name);
		drop_lane(row, 0);
	} else {
		lane.track = scene_track(scene, pid, SCENE_LANE, type->name);
		row->lanes = cli_need(reallocarray(row->lanes, row->nr_lanes + 1, sizeof(lane)));
		scene->weight++;
	}
	at = count_free(row, ended);
	memmove(row->lanes + at + 1, row->lanes + at, (row->nr_lanes - at) * sizeof(lane));
	row->nr_lanes++;
	row->lanes[at] = lane;
	return &row->lanes[at].track;
}

static void free_row(void *item)
{
	struct scene_row *row = item;

	free(row->lanes);
	free(row);
}

void scene_sweep(struct scene *scene)
{
	struct ktrace_map kept = { 0 };
	size_t i;

	for (i = 0; i < scene->rows.room; i++) {
		struct scene_row *row = scene->rows.slots[i].value;

		if (row && row->nr_open)
			export_need(ktrace_map_set(&kept, row->key, row));
		else if (row)
			free_row(row);
	}
	ktrace_map_clear(&scene->rows, NULL);
	scene->rows = kept;
	scene->recent = NULL;
	scene->weight = 0;
}

void scene_close_tracks(struct scene *scene)
{
	settle_processes(scene);
	ktrace_map_clear(&scene->rows, free_row);
}
