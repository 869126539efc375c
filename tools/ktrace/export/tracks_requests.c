// SPDX-License-Identifier: MIT
/* Flows and disk requests as slices, with their stages inside. A span is a slice already. */
#include "tracks_parts.h"

#define MAX_NAME 512

static void add_text(struct tracks *tracks, const char *name, const char *text)
{
	if (text && *text)
		tracks_add_value(tracks, name, KTRACE_TYPE_STRING,
				 &(struct ktrace_read_value){ .data = text,
							      .length = strlen(text) });
}

static void write_slice(struct tracks *tracks, const struct track *track,
			const struct ktrace_read_type *type, __u64 began, __u64 duration)
{
	const struct track_item item = {
		.type = type,
		.track = track,
		.began = began,
		.ended = began + duration,
		.args = tracks->args,
		.nr_args = tracks->nr_args,
	};

	tracks->writer->slice(tracks->context, &item);
}

static void write_stage(struct tracks *tracks, const struct track *track,
			const struct analysis_stage *stage)
{
	enum analysis_cause_kind cause = analysis_find_cause(stage, 1, NULL, 0).kind;
	char name[MAX_NAME];

	if (!stage->name)
		snprintf(name, sizeof(name), "%s -> %s", stage->from->name, stage->to->name);
	tracks->nr_args = 0;
	add_text(tracks, "cause", analysis_cause_names[cause]);
	if (stage->thread.tid) {
		add_text(tracks, "thread", stage->thread.comm);
		tracks_add_number(tracks, stage->thread.in_guest ? "guest_tid" : "tid",
				  KTRACE_TYPE_UNSIGNED, stage->thread.tid);
	}
	if (cause == ANALYSIS_CAUSE_CPU_WAIT) {
		add_text(tracks, "holder", stage->holder.comm);
		add_text(tracks, "holder_instance", stage->holder.instance);
	}
	if (cause == ANALYSIS_CAUSE_DISK)
		add_text(tracks, "device", stage->device);
	write_slice(tracks, track, tracks_slice_type(tracks, "stage", stage->name ?: name),
		    stage->began, stage->time.duration);
}

/* A request may cross processes, so its track belongs to none. */
static const struct track *find_track(struct tracks *tracks, const struct analysis_request *request)
{
	const struct ktrace_read_type *type = request->name->type;
	char name[MAX_NAME];

	snprintf(name, sizeof(name), "%s:%s requests%s%s", type->category, type->name,
		 *request->instance ? " of " : "", request->instance);
	return tracks_side_track(tracks, tracks_process(tracks, NULL),
				 tracks_slice_type(tracks, "request", name), request->began,
				 request->began + request->duration);
}

void tracks_request(void *context, const struct analysis_request *request)
{
	const struct analysis_args *args = &request->args;
	struct tracks *tracks = context;
	bool has_stages = tracks->writer->has_stages;
	const struct track *track;

	if (request->name->kind != ANALYSIS_FOUND &&
	    (request->name->kind != ANALYSIS_FLOW || !has_stages))
		return;
	tracks->job->has_requests = true;
	track = find_track(tracks, request);
	tracks->nr_args = 0;
	for (__u32 i = 0; i < args->count && i < KTRACE_READ_MAX_FIELDS; i++)
		tracks_add_value(tracks, args->fields[i].name, args->fields[i].type,
				 &args->values[i]);
	tracks_add_number(tracks, "number", KTRACE_TYPE_UNSIGNED, request->number);
	write_slice(tracks, track, tracks_slice_type(tracks, "request", request->name->type->name),
		    request->began, request->duration);
	for (__u32 i = 0; has_stages && i < request->nr_stages; i++) {
		if (request->stages[i].time.duration)
			write_stage(tracks, track, &request->stages[i]);
	}
}
