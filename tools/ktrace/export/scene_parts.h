/* SPDX-License-Identifier: MIT */
/* What the scene's own files share. */
#ifndef KTRACE_EXPORT_SCENE_PARTS_H
#define KTRACE_EXPORT_SCENE_PARTS_H

#include "report/threads.h"
#include "scene.h"

/* A begin's fields and an end's, and the few that the scene adds. */
#define SCENE_MAX_ARGS (2 * KTRACE_READ_MAX_FIELDS + 16)

/* What a row is for. With two numbers, this makes its key. */
enum scene_use {
	SCENE_USE_THREAD,
	SCENE_USE_IDLE,
	SCENE_USE_VCPU,
	SCENE_USE_LOSS,
	SCENE_USE_LANES,
	SCENE_USE_COUNTER,
};

struct scene_lane {
	struct scene_track track;
	__u64 free_from;
};

/* What is remembered of a track. One with no open spans may be forgotten between two events. */
struct scene_row {
	struct scene_track track; /* whose number is 0 until it has a name */
	__u64 key;
	const char *name;
	const char *former_name;
	__u32 nr_open;

	/* Threads */
	struct scene_span *top; /* the innermost open span */
	__u64 floor; /* nothing on the track is earlier */
	__u64 edge; /* the next slice may not begin or end before this */

	/* The spans of one name that do not nest */
	struct scene_lane *lanes; /* in the order of .free_from */
	__u32 nr_lanes;
};

struct scene_spans {
	struct ktrace_map by_id; /* all that their thread's stack does not pair */
	struct ktrace_array overlaps; /* by name index: not NULL if such spans do not nest */
	struct scene_span *oldest;
	struct scene_span *newest;
	struct scene_span *spare;
	size_t bytes; /* of the open ones */
};

struct scene_vcpus {
	struct report_kernel kernel;
	struct report_threads threads;
	struct ktrace_map periods; /* that may yet grow, by thread */
	__u64 last; /* the latest kernel event's time */
};

struct scene {
	struct export_job *job;
	const struct scene_painter *painter;
	void *context;

	struct ktrace_map rows;
	struct ktrace_map processes; /* their names, by pid */
	struct ktrace_map namers; /* the producers that gave those, where one did */
	struct scene_row *recent; /* a thread */
	__u64 recent_key; /* by report_thread_key() */
	const struct ktrace_read_producer *recent_producer;
	size_t weight; /* of the rows and lanes that were made since the last sweep */
	__u64 nr_tracks;

	struct scene_spans spans;
	struct scene_vcpus vcpus;
	struct ktrace_map flows[2]; /* the open ones: newer, then older */
	__u64 nr_flows;

	struct scene_arg args[SCENE_MAX_ARGS]; /* of the item being made */
	__u32 nr_args;
};

/* scene_tracks.c */
struct scene_row *scene_row(struct scene *scene, enum scene_use use, __u64 a, __u64 b);
/* A new track that is no thread. */
struct scene_track scene_track(struct scene *scene, __u32 pid, enum scene_track_kind kind,
			       const char *name);
struct scene_row *scene_find_thread(struct scene *scene, const struct ktrace_read_event *event);
/* A track for a span of @type that is free from @began on, and then taken until @ended. */
const struct scene_track *scene_lane(struct scene *scene, __u32 pid,
				     const struct ktrace_read_type *type, __u64 began, __u64 ended);
/* The process that @event belongs to, which has a name from now on. */
__u32 scene_process(struct scene *scene, const struct ktrace_read_event *event);
void scene_sweep(struct scene *scene);
void scene_close_tracks(struct scene *scene);

static inline struct scene_row *scene_thread(struct scene *scene,
					     const struct ktrace_read_event *event)
{
	struct scene_row *row = scene->recent;

	if (row && scene->recent_key == report_thread_key(event) && row->name == event->comm &&
	    row->track.pid == event->pid && scene->recent_producer == event->producer)
		return row;
	return scene_find_thread(scene, event);
}

/* scene_args.c: these append to .args. */
void scene_add_number(struct scene *scene, const char *name, __u32 type, __u64 value);
void scene_add_values(struct scene *scene, const struct ktrace_read_event *event);

static inline void scene_add_event(struct scene *scene, const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;

	if (type->nr_fields || event->text || *type->format || event->flags & KTRACE_READ_TRUNCATED)
		scene_add_values(scene, event);
}

/* scene_spans.c */
void scene_begin(struct scene *scene, const struct ktrace_read_event *event);
void scene_end(struct scene *scene, const struct ktrace_read_event *event);
void scene_close_spans(struct scene *scene);

/* scene_flows.c: sets the members of @item that are about flows. */
void scene_link(struct scene *scene, const struct ktrace_read_event *event,
		struct scene_item *item);
void scene_free_flows(struct scene *scene);

/* scene_vcpus.c */
void scene_kernel_event(struct scene *scene, const struct ktrace_read_event *event);
void scene_close_vcpus(struct scene *scene);

#endif
