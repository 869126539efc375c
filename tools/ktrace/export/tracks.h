/* SPDX-License-Identifier: MIT */
/*
 * The stream as a viewer draws it: tracks that hold slices, marks and counts. A format gives a
 * writer, and this code decides what goes where, in bounded memory.
 *
 * Only its end tells whether a span nests, so slices come in the order of their ends. On one track
 * any two are apart, or one holds the other and begins strictly earlier.
 */
#ifndef KTRACE_EXPORT_TRACKS_H
#define KTRACE_EXPORT_TRACKS_H

#include "export.h"

/* The process of what belongs to none. Tracks that are no threads have the numbers after it. */
#define TRACKS_NO_PID 5000000U

struct track {
	__u64 number; /* from 1 */
	__u32 pid;
	__u32 tid;
};

enum track_kind {
	TRACK_KIND_THREAD,
	TRACK_KIND_OTHER, /* a guest, a vCPU, loss, or spans that do not nest */
	TRACK_KIND_COUNTER,
};

struct track_arg {
	const char
		*name; /* distinct within an item; but for a count's, it lasts as the reader does */
	__u32 type; /* KTRACE_TYPE_* */
	struct ktrace_read_value value;
};

/* A slice, or a mark at one moment. */
struct track_item {
	const struct ktrace_read_type *type;
	const struct track *track;
	__u64 began;
	__u64 ended;
	const struct track_arg *args;
	__u32 nr_args;
	bool is_unbegun; /* it began before the trace, and .enter was not called */
	__u64 ticket; /* what .enter returned, if the slice stayed on that track; else 0 */
	__u64 flow; /* for a mark of a flow: from 1, and never used again; else 0 */
	bool starts_flow;
	bool ends_flow;
};

/* A host's thread, to the scheduler. */
struct track_task {
	const char *comm;
	__u32 tid;
	__s32 priority;
};

#define TRACK_STATE_UNKNOWN (~0ULL)

/* .previous is always what the last switch on that CPU left there. */
struct track_switch {
	__u64 ts;
	__u32 cpu;
	struct track_task previous;
	__u64 state; /* sched_switch's prev_state, or TRACK_STATE_UNKNOWN */
	struct track_task next;
};

struct track_wake {
	__u64 ts;
	__u32 cpu;
	__u32 waker; /* its tid; 0 for an interrupt, which is no doing of the thread that it met */
	struct track_task task;
	__u32 target_cpu;
};

/*
 * Names are not escaped. A process or a track is told before its use, and again for a new name.
 * Only .slice and .mark must be there; without .count, counts are marks.
 */
struct track_writer {
	bool has_few_tracks; /* a span that finds no room on a side track is then a mark */
	bool has_flows; /* the marks of a flow then come up to 1 µs late */
	bool has_requests; /* disk requests are slices too */
	/*
	 * So are flows, and each request is followed by its stages. The first of those begins in the
	 * same ns, so the viewer must keep such slices in the order that they come in.
	 */
	bool has_stages;
	void (*process)(void *context, __u32 pid, const char *name);
	void (*track)(void *context, const struct track *track, enum track_kind kind,
		      const char *name);
	void (*slice)(void *context, const struct track_item *item);
	void (*mark)(void *context, const struct track_item *item);
	/* Its one argument is a finite number, named as the counter with its key: "depth[3]". */
	void (*count)(void *context, const struct track_item *item);
	/* Both or neither. */
	void (*context_switch)(void *context, const struct track_switch *change);
	void (*wake)(void *context, const struct track_wake *wake);

	/* For a format that needs begins in order: a span begins, and may yet leave the track. */
	__u64 (*enter)(void *context, const struct track_item *item);
	void (*withdraw)(void *context, __u64 ticket);
};

struct tracks;

struct tracks *tracks_new(struct export_job *job, const struct track_writer *writer, void *context);
void tracks_put(struct tracks *tracks, const struct ktrace_read_event *event);
/* Writes what is still open, and frees @tracks. */
void tracks_close(struct tracks *tracks);

/* No slice begins before this time. */
static inline __u64 tracks_earliest(const struct export_job *job)
{
	return job->start - ktrace_min(job->start, 1U << 16);
}

#endif
