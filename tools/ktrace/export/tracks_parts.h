/* SPDX-License-Identifier: MIT */
/* What the files of tracks.h share. */
#ifndef KTRACE_EXPORT_TRACKS_PARTS_H
#define KTRACE_EXPORT_TRACKS_PARTS_H

#include "analysis/analysis.h"
#include "tracks.h"

/* A begin's fields and an end's, and the few that are added here. */
#define TRACKS_MAX_ARGS (2 * KTRACE_READ_MAX_FIELDS + 16)

/* What a row is for. With two numbers, this makes its key. */
enum tracks_use {
	TRACKS_USE_THREAD,
	TRACKS_USE_IDLE,
	TRACKS_USE_VCPU,
	TRACKS_USE_LOSS,
	TRACKS_USE_SIDE_TRACKS,
	TRACKS_USE_COUNTER,
};

struct side_track {
	struct track track;
	__u64 free_from;
};

/* What is remembered of a track. One with no open spans may be forgotten between two events. */
struct track_row {
	struct track track; /* whose number is 0 until it has a name */
	__u64 key;
	const char *name;
	const char *former_name;
	__u32 nr_open;

	/* Threads */
	__u64 floor; /* nothing on the track is earlier */
	__u64 edge; /* the next slice may not begin or end before this */

	/* The spans of one name that do not nest */
	struct side_track *sides; /* in the order of .free_from */
	__u32 nr_sides;
};

struct tracks {
	struct export_job *job;
	const struct track_writer *writer;
	void *context;

	struct ktrace_map rows;
	struct ktrace_map processes; /* their names, by pid */
	struct ktrace_map namers; /* the producers that gave those, where one did */
	struct track_row *recent; /* a thread */
	__u64 recent_key; /* by analysis_thread_key() */
	const struct ktrace_read_producer *recent_producer;
	size_t weight; /* of the rows and side tracks that were made since the last sweep */
	__u64 nr_tracks;
	__u64 nr_crowded_out; /* spans that found no side track */

	struct analysis *analysis;
	struct ktrace_array cpus; /* by number, from the first context switch of each */
	bool is_in_loss; /* the current event is a loss or a break */
	struct ktrace_buffer text; /* of a begin, while that of its end is made */

	struct track_arg args[TRACKS_MAX_ARGS]; /* of the item being made */
	__u32 nr_args;
};

/* tracks_rows.c */
struct track_row *tracks_row(struct tracks *tracks, enum tracks_use use, __u64 a, __u64 b);
/* A new track that is no thread. */
struct track tracks_add(struct tracks *tracks, __u32 pid, enum track_kind kind, const char *name);
struct track_row *tracks_find_thread(struct tracks *tracks, const struct ktrace_read_event *event);
/* A track for a span of @type that is free from @began on, and then taken until @ended, or NULL. */
const struct track *tracks_side_track(struct tracks *tracks, __u32 pid,
				      const struct ktrace_read_type *type, __u64 began,
				      __u64 ended);
/* The process that @event belongs to, which has a name from now on. */
__u32 tracks_process(struct tracks *tracks, const struct ktrace_read_event *event);
/* The type of slices that stand for no event. */
const struct ktrace_read_type *tracks_slice_type(const struct tracks *tracks, const char *category,
						 const char *name);
void tracks_sweep(struct tracks *tracks);
void tracks_close_rows(struct tracks *tracks);

static inline struct track_row *tracks_thread(struct tracks *tracks,
					      const struct ktrace_read_event *event)
{
	struct track_row *row = tracks->recent;

	if (row && tracks->recent_key == analysis_thread_key(event) && row->name == event->comm &&
	    row->track.pid == event->pid && tracks->recent_producer == event->producer)
		return row;
	return tracks_find_thread(tracks, event);
}

/* tracks_args.c: these append to .args. */
void tracks_add_value(struct tracks *tracks, const char *name, __u32 type,
		      const struct ktrace_read_value *value);
void tracks_add_number(struct tracks *tracks, const char *name, __u32 type, __u64 value);
void tracks_add_values(struct tracks *tracks, const struct ktrace_read_event *event);

static inline void tracks_add_event(struct tracks *tracks, const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;

	if (type->nr_fields || event->text || *type->format || event->flags & KTRACE_READ_TRUNCATED)
		tracks_add_values(tracks, event);
}

/* tracks_sched.c. It takes each event after the analysis has. */
void tracks_sched_put(struct tracks *tracks, const struct ktrace_read_event *event);
/* What runs on the CPUs is unknown from their last events on. */
void tracks_sched_stop(struct tracks *tracks);

/* tracks_requests.c, tracks_spans.c and tracks_vcpus.c: the analysis's callbacks. */
void tracks_request(void *context, const struct analysis_request *request);
void tracks_span_begin(void *context, struct analysis_span *span);
void tracks_span_leave(void *context, struct analysis_span *span);
void tracks_span(void *context, struct analysis_span *span, const struct ktrace_read_event *end);
void tracks_stray(void *context, const struct ktrace_read_event *event);
void tracks_vcpu_period(void *context, const struct analysis_thread *thread,
			const struct analysis_vcpu_period *period);

#endif
