/* SPDX-License-Identifier: MIT */
/*
 * The stream as a viewer draws it: tracks that hold slices, marks and counts. A format gives a
 * painter, and the scene decides what goes where, in bounded memory.
 *
 * Only its end tells whether a span nests, so slices come in the order of their ends. On one track
 * any two are apart, or one holds the other and begins strictly earlier.
 */
#ifndef KTRACE_EXPORT_SCENE_H
#define KTRACE_EXPORT_SCENE_H

#include "export.h"

/* The process of what belongs to none. Tracks that are no threads have the numbers after it. */
#define SCENE_NO_PID 5000000U

struct scene_track {
	__u64 number; /* from 1 */
	__u32 pid;
	__u32 tid;
};

enum scene_track_kind {
	SCENE_THREAD,
	SCENE_LANE, /* a guest, a vCPU, loss, or spans that do not nest */
	SCENE_COUNTER,
};

struct scene_arg {
	const char
		*name; /* distinct within an item; but for a count's, it lasts as the reader does */
	__u32 type; /* KTRACE_TYPE_* */
	struct ktrace_read_value value;
};

/* A slice, or a mark at one moment. */
struct scene_item {
	const struct ktrace_read_type *type;
	const struct scene_track *track;
	__u64 began;
	__u64 ended;
	const struct scene_arg *args;
	__u32 nr_args;
	bool is_unbegun; /* it began before the trace, and .enter was not called */
	__u64 ticket; /* what .enter returned, if the slice stayed on that track; else 0 */
	__u64 flow; /* for a mark of a flow: from 1, and never used again; else 0 */
	bool starts_flow;
	bool ends_flow;
};

/*
 * Names are not escaped. A process or a track is told before its use, and again for a new name.
 * Only .slice and .mark must be there; without .count, counts are marks.
 */
struct scene_painter {
	void (*process)(void *context, __u32 pid, const char *name);
	void (*track)(void *context, const struct scene_track *track, enum scene_track_kind kind,
		      const char *name);
	void (*slice)(void *context, const struct scene_item *item);
	void (*mark)(void *context, const struct scene_item *item);
	/* Its one argument is a finite number, named as the counter with its key: "depth[3]". */
	void (*count)(void *context, const struct scene_item *item);

	/* For a format that needs begins in order: a span begins, and may yet leave the track. */
	__u64 (*enter)(void *context, const struct scene_item *item);
	void (*withdraw)(void *context, __u64 ticket);
};

struct scene;

struct scene *scene_new(struct export_job *job, const struct scene_painter *painter, void *context);
void scene_put(struct scene *scene, const struct ktrace_read_event *event);
/* Paints what is still open, and frees the scene. */
void scene_close(struct scene *scene);

/* No slice begins before this time. */
static inline __u64 scene_earliest(const struct export_job *job)
{
	return job->start - ktrace_min(job->start, 1U << 16);
}

#endif
