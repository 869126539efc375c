// SPDX-License-Identifier: MIT
/* Makes and names processes and tracks. */
#include "tracks_parts.h"

/* A name that needs more side tracks at once gets them too, but the oldest are not used again. */
#define MAX_SIDE_TRACKS 1024
#define MAX_PROCESSES (1U << 16)
#define MAX_TRACK_NAME 512

struct track_row *tracks_row(struct tracks *tracks, enum tracks_use use, __u64 a, __u64 b)
{
	__u64 key = analysis_mix(analysis_mix(a << 3 | use) + b);
	struct track_row *row = ktrace_map_get(&tracks->rows, key);

	if (!row) {
		row = export_new(struct track_row);
		row->key = key;
		export_need(ktrace_map_set(&tracks->rows, key, row));
		tracks->weight++;
	}
	return row;
}

static void name_track(const struct tracks *tracks, const struct track *track, enum track_kind kind,
		       const char *name)
{
	if (tracks->writer->track)
		tracks->writer->track(tracks->context, track, kind, name);
}

struct track tracks_add(struct tracks *tracks, __u32 pid, enum track_kind kind, const char *name)
{
	struct track track = { .number = ++tracks->nr_tracks, .pid = pid };

	track.tid = TRACKS_NO_PID + track.number;
	name_track(tracks, &track, kind, name);
	return track;
}

const struct ktrace_read_type *tracks_slice_type(const struct tracks *tracks, const char *category,
						 const char *name)
{
	const struct ktrace_read_type model = {
		.source = KTRACE_READ_KERNEL,
		.kind = KTRACE_READ_BEGIN,
		.category = category,
		.name = name,
	};

	return cli_need(
		(void *)ktrace_catalog_type(ktrace_reader_catalog(tracks->job->reader), &model));
}

static bool is_host_thread(const struct ktrace_read_event *event)
{
	return event->tid && event->type->source != KTRACE_READ_GUEST;
}

/* A guest's pids are its own, so it is drawn in its VMM's process. */
static __u32 get_pid(const struct ktrace_read_event *event)
{
	if (event->pid && event->type->source != KTRACE_READ_GUEST)
		return event->pid;
	if (is_host_thread(event))
		return event->tid;
	return event->producer && event->producer->pid ? event->producer->pid : TRACKS_NO_PID;
}

/*
 * What @event calls its process, or NULL to keep the name. A process is first seen before its exec,
 * so a later name wins: its newest producer's, or while it has none its main thread's.
 */
static const char *process_name(struct tracks *tracks, __u32 pid,
				const struct ktrace_read_event *event)
{
	const struct ktrace_read_producer *producer, *namer;

	if (!event || event->type->source == KTRACE_READ_GUEST)
		return NULL;
	producer = event->producer;
	namer = ktrace_map_get(&tracks->namers, pid);
	if (producer && *producer->comm && (!namer || namer->index < producer->index)) {
		export_need(ktrace_map_set(&tracks->namers, pid, (void *)producer));
		return producer->comm;
	}
	return !namer && event->tid == event->pid && *event->comm ? event->comm : NULL;
}

/* Perfetto keeps a process's first name, so none is given until no better one can come. */
static void settle_processes(struct tracks *tracks)
{
	size_t i;

	for (i = 0; i < tracks->processes.room; i++) {
		const struct ktrace_map_slot *slot = &tracks->processes.slots[i];
		const struct ktrace_read_producer *namer;
		const char *name = slot->value;
		char title[MAX_TRACK_NAME];

		if (!name || !*name)
			continue;
		namer = ktrace_map_get(&tracks->namers, slot->key);
		if (namer && *namer->instance) {
			snprintf(title, sizeof(title), "%s (%s)", name, namer->instance);
			name = title;
		}
		tracks->writer->process(tracks->context, slot->key, name);
	}
	ktrace_map_clear(&tracks->processes, NULL);
	ktrace_map_clear(&tracks->namers, NULL);
}

/* @event may be NULL. */
static void name_process(struct tracks *tracks, __u32 pid, const struct ktrace_read_event *event)
{
	const char *name, *old;

	if (!tracks->writer->process)
		return;
	if (tracks->processes.count >= MAX_PROCESSES)
		settle_processes(tracks);
	name = pid == TRACKS_NO_PID ? "system" : process_name(tracks, pid, event);
	old = ktrace_map_get(&tracks->processes, pid);
	if (!old)
		tracks->writer->process(tracks->context, pid, "");
	if (!old || name)
		export_need(ktrace_map_set(&tracks->processes, pid, (void *)(name ?: "")));
}

__u32 tracks_process(struct tracks *tracks, const struct ktrace_read_event *event)
{
	__u32 pid = event ? get_pid(event) : TRACKS_NO_PID;

	name_process(tracks, pid, event);
	return pid;
}

/* A source that does not know a thread's process gives the thread's own number. */
static bool has_moved(const struct track_row *row, const struct ktrace_read_event *event)
{
	if (row->track.pid == event->pid || !event->pid)
		return false;
	return event->pid != event->tid || (event->producer && event->producer->pid == event->pid);
}

static void update_thread(struct tracks *tracks, struct track_row *row,
			  const struct ktrace_read_event *event)
{
	const char *name = *event->comm || !row->name ? event->comm : row->name;

	if (!row->track.number || has_moved(row, event)) {
		row->track = (struct track){ ++tracks->nr_tracks, get_pid(event), event->tid };
		row->floor = row->floor ?: event->ts;
	} else if (name == row->name || name == row->former_name) {
		/* Two sources may disagree about the name for ever. */
		if (name != row->name)
			row->former_name = row->name;
		row->name = name;
		if (event->pid == row->track.pid)
			name_process(tracks, event->pid, event);
		return;
	}
	row->former_name = row->name;
	row->name = name;
	name_process(tracks, row->track.pid, event);
	name_track(tracks, &row->track, TRACK_KIND_THREAD, name);
}

/* A guest's thread, or what the kernel does on a CPU that has none. */
static void start_other(struct tracks *tracks, struct track_row *row,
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
	row->track = tracks_add(tracks, tracks_process(tracks, event), TRACK_KIND_OTHER, name);
	row->name = event->comm;
	row->floor = event->ts;
}

struct track_row *tracks_find_thread(struct tracks *tracks, const struct ktrace_read_event *event)
{
	__u64 key = analysis_thread_key(event);
	bool has_thread = key && key != ANALYSIS_NO_THREAD;
	struct track_row *row;

	if (has_thread)
		row = tracks_row(tracks, TRACKS_USE_THREAD, 0, key);
	else
		row = tracks_row(tracks, TRACKS_USE_IDLE, event->pid,
				 event->type->source == KTRACE_READ_KERNEL ? event->cpu : -1);
	if (is_host_thread(event))
		update_thread(tracks, row, event);
	else if (!row->track.number)
		start_other(tracks, row, event);
	tracks->recent = has_thread ? row : NULL;
	tracks->recent_key = key;
	tracks->recent_producer = event->producer;
	return row;
}

/* How many side tracks are free at @time. */
static __u32 count_free(const struct track_row *row, __u64 time)
{
	__u32 low = 0, high = row->nr_sides;

	while (low < high) {
		__u32 middle = (low + high) / 2;

		if (row->sides[middle].free_from <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void drop_side(struct track_row *row, __u32 at)
{
	row->nr_sides--;
	memmove(row->sides + at, row->sides + at + 1, (row->nr_sides - at) * sizeof(*row->sides));
}

/* Spans come in the order of their ends. Taking the side track that was freed last needs the fewest. */
const struct track *tracks_side_track(struct tracks *tracks, __u32 pid,
				      const struct ktrace_read_type *type, __u64 began, __u64 ended)
{
	struct track_row *row = tracks_row(tracks, TRACKS_USE_SIDE_TRACKS, pid, type->name_index);
	__u32 nr_free = count_free(row, began), at;
	struct side_track side = { .free_from = ended };

	if (nr_free) {
		side.track = row->sides[nr_free - 1].track;
		drop_side(row, nr_free - 1);
	} else if (row->nr_sides == MAX_SIDE_TRACKS && tracks->writer->has_few_tracks) {
		tracks->nr_crowded_out++;
		return NULL;
	} else if (row->nr_sides == MAX_SIDE_TRACKS) {
		side.track = tracks_add(tracks, pid, TRACK_KIND_OTHER, type->name);
		drop_side(row, 0);
	} else {
		side.track = tracks_add(tracks, pid, TRACK_KIND_OTHER, type->name);
		row->sides = cli_need(reallocarray(row->sides, row->nr_sides + 1, sizeof(side)));
		tracks->weight++;
	}
	at = count_free(row, ended);
	memmove(row->sides + at + 1, row->sides + at, (row->nr_sides - at) * sizeof(side));
	row->nr_sides++;
	row->sides[at] = side;
	return &row->sides[at].track;
}

static void free_row(void *item)
{
	struct track_row *row = item;

	free(row->sides);
	free(row);
}

void tracks_sweep(struct tracks *tracks)
{
	struct ktrace_map kept = { 0 };
	size_t i;

	for (i = 0; i < tracks->rows.room; i++) {
		struct track_row *row = tracks->rows.slots[i].value;

		if (row && row->nr_open)
			export_need(ktrace_map_set(&kept, row->key, row));
		else if (row)
			free_row(row);
	}
	ktrace_map_clear(&tracks->rows, NULL);
	tracks->rows = kept;
	tracks->recent = NULL;
	tracks->weight = 0;
}

void tracks_close_rows(struct tracks *tracks)
{
	if (tracks->nr_crowded_out)
		cli_warn(
			"%llu spans overlap %u others of their name, and are events here; perfetto has them whole",
			tracks->nr_crowded_out, MAX_SIDE_TRACKS);
	settle_processes(tracks);
	ktrace_map_clear(&tracks->rows, free_row);
}
