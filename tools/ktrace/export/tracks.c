// SPDX-License-Identifier: MIT
#include <math.h>

#include "cli/reading.h"
#include "tracks_parts.h"
#include "words.h"

/* How many rows and side tracks may be made before the idle ones are forgotten. */
#define SWEEP_WEIGHT (1U << 17)
#define MAX_COUNTER_NAME 512

static struct track_item moment(const struct tracks *tracks, const struct ktrace_read_event *event,
				const struct track *track)
{
	return (struct track_item){
		.type = event->type,
		.track = track,
		.began = event->ts,
		.ended = event->ts,
		.args = tracks->args,
		.nr_args = tracks->nr_args,
	};
}

/* @link is NULL for a mark that is linked to no other. */
static void put_mark(struct tracks *tracks, const struct ktrace_read_event *event,
		     const struct analysis_link *link)
{
	struct track_item item;

	tracks->nr_args = 0;
	tracks_add_event(tracks, event);
	if (event->type->kind >= KTRACE_READ_FLOW_BEGIN)
		tracks_add_number(tracks, "flow", KTRACE_TYPE_HEX, event->flow);
	item = moment(tracks, event, &tracks_thread(tracks, event)->track);
	if (link) {
		item.flow = link->serial;
		item.starts_flow = link->is_first;
		item.ends_flow = link->is_last;
	}
	tracks->writer->mark(tracks->context, &item);
}

static void put_flow_step(void *context, const struct analysis_link *link)
{
	if (!link->is_background)
		put_mark(context, &link->event, link);
}

struct tracks *tracks_new(struct export_job *job, const struct track_writer *writer, void *context)
{
	struct tracks *tracks = export_new(struct tracks);
	struct analysis_config config = {
		.keeps_values = true,
		.only_times = !writer->has_stages,
		.request_name = "", /* no span has it, so none costs the work of a request */
		.context = tracks,
		.span_begin = tracks_span_begin,
		.span_leave = tracks_span_leave,
		.span = tracks_span,
		.stray = tracks_stray,
		.flow_step = writer->has_flows ? put_flow_step : NULL,
		.request = writer->has_requests ? tracks_request : NULL,
		.vcpu_period = tracks_vcpu_period,
	};

	tracks->job = job;
	tracks->writer = writer;
	tracks->context = context;
	cli_choose_found_requests(&config, job->reader);
	tracks->analysis = analysis_create(&config);
	return tracks;
}

static void put_loss(struct tracks *tracks, const struct ktrace_read_event *event)
{
	bool is_kernel = event->type->source == KTRACE_READ_KERNEL;
	__u32 pid = tracks_process(tracks, is_kernel ? NULL : event);
	struct track_row *row = tracks_row(tracks, TRACKS_USE_LOSS, pid, 0);
	struct track_item item;

	if (!row->track.number)
		row->track = tracks_add(tracks, pid, TRACK_KIND_OTHER, "lost events");
	tracks_add_number(tracks, "count", KTRACE_TYPE_UNSIGNED, event->count);
	if (event->reason) {
		const char *reason = ktrace_read_reason_text(event->reason);

		tracks->args[tracks->nr_args++] =
			(struct track_arg){ "reason",
					    KTRACE_TYPE_STRING,
					    { .data = reason, .length = strlen(reason) } };
	}
	if (event->cpu >= 0)
		tracks_add_number(tracks, "cpu", KTRACE_TYPE_UNSIGNED, event->cpu);
	if (event->vcpu >= 0)
		tracks_add_number(tracks, "vcpu", KTRACE_TYPE_UNSIGNED, event->vcpu);
	item = moment(tracks, event, &row->track);
	tracks->writer->mark(tracks->context, &item);
}

static bool can_be_plotted(const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;

	if (!type->nr_fields || ktrace_type_is_variable(type->fields[0].type))
		return false;
	return !export_type_is_double(type->fields[0].type) || isfinite(event->values[0].d);
}

/* "category:name[key]". Returns where the name starts. */
static const char *name_counter(char buffer[MAX_COUNTER_NAME],
				const struct ktrace_read_event *event)
{
	struct ktrace_text text = { .data = buffer, .room = MAX_COUNTER_NAME - 1 };
	const struct ktrace_read_type *type = event->type;
	size_t start;

	ktrace_text_string(&text, type->category);
	ktrace_text_char(&text, ':');
	start = text.length;
	ktrace_text_string(&text, type->name);
	if (type->nr_fields > 1) {
		ktrace_text_char(&text, '[');
		export_add_value(&text, type->fields[1].type, &event->values[1]);
		ktrace_text_char(&text, ']');
	}
	buffer[text.length] = '\0';
	return buffer + start;
}

static __u64 hash_name(const char *name)
{
	__u64 hash = 0;

	for (; *name; name++)
		hash = (hash ^ (__u8)*name) * 0x100000001b3ULL;
	return hash;
}

static void put_count(struct tracks *tracks, const struct ktrace_read_event *event)
{
	char title[MAX_COUNTER_NAME];
	const char *name = name_counter(title, event);
	__u32 pid = tracks_process(tracks, event);
	struct track_row *row = tracks_row(tracks, TRACKS_USE_COUNTER, pid, hash_name(title));
	struct track_item item;

	if (!row->track.number)
		row->track = tracks_add(tracks, pid, TRACK_KIND_COUNTER, title);
	tracks_add_number(tracks, name, event->type->fields[0].type, event->values[0].u);
	item = moment(tracks, event, &row->track);
	tracks->writer->count(tracks->context, &item);
}

/* The recorder's own notes, which served to align a guest. */
static bool is_clock_sample(const struct ktrace_read_type *type)
{
	return type->source == KTRACE_READ_KERNEL && !strcmp(type->category, "ktrace") &&
	       (!strcmp(type->name, "vcpu_clock") || !strcmp(type->name, "host_clock"));
}

void tracks_put(struct tracks *tracks, const struct ktrace_read_event *event)
{
	__u32 kind = event->type->kind;

	if (tracks->weight >= SWEEP_WEIGHT)
		tracks_sweep(tracks);
	tracks->is_in_loss = kind == KTRACE_READ_LOST;
	analysis_feed(tracks->analysis, event);
	if (kind == KTRACE_READ_BEGIN || kind == KTRACE_READ_END || analysis_is_background(event))
		return;
	if (tracks->writer->context_switch)
		tracks_sched_put(tracks, event);
	tracks->nr_args = 0;
	if (kind == KTRACE_READ_LOST)
		put_loss(tracks, event);
	else if (kind >= KTRACE_READ_FLOW_BEGIN && tracks->writer->has_flows)
		return;
	else if (kind == KTRACE_READ_COUNTER && tracks->writer->count && can_be_plotted(event))
		put_count(tracks, event);
	else if (!is_clock_sample(event->type))
		put_mark(tracks, event, NULL);
}

void tracks_close(struct tracks *tracks)
{
	if (analysis_threads_are_blind(&tracks->analysis->threads, tracks->job->end))
		tracks_sched_stop(tracks);
	ktrace_array_clear(&tracks->cpus, free);
	analysis_finish(tracks->analysis);
	analysis_free(tracks->analysis);
	ktrace_buffer_clear(&tracks->text);
	tracks_close_rows(tracks);
	free(tracks);
}
