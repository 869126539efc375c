// SPDX-License-Identifier: MIT
#include <math.h>

#include "scene_parts.h"
#include "words.h"

/* How many rows and lanes may be made before the idle ones are forgotten. */
#define SWEEP_WEIGHT (1U << 17)
#define MAX_COUNTER_NAME 512

struct scene *scene_new(struct export_job *job, const struct scene_painter *painter, void *context)
{
	struct scene *scene = export_new(struct scene);

	scene->job = job;
	scene->painter = painter;
	scene->context = context;
	return scene;
}

static struct scene_item moment(const struct scene *scene, const struct ktrace_read_event *event,
				const struct scene_track *track)
{
	return (struct scene_item){
		.type = event->type,
		.track = track,
		.began = event->ts,
		.ended = event->ts,
		.args = scene->args,
		.nr_args = scene->nr_args,
	};
}

static void put_mark(struct scene *scene, const struct ktrace_read_event *event)
{
	bool is_flow = event->type->kind >= KTRACE_READ_FLOW_BEGIN;
	struct scene_item item;

	scene_add_event(scene, event);
	if (is_flow)
		scene_add_number(scene, "flow", KTRACE_TYPE_HEX, event->flow);
	item = moment(scene, event, &scene_thread(scene, event)->track);
	if (is_flow)
		scene_link(scene, event, &item);
	scene->painter->mark(scene->context, &item);
}

static void put_loss(struct scene *scene, const struct ktrace_read_event *event)
{
	bool is_kernel = event->type->source == KTRACE_READ_KERNEL;
	__u32 pid = scene_process(scene, is_kernel ? NULL : event);
	struct scene_row *row = scene_row(scene, SCENE_USE_LOSS, pid, 0);
	struct scene_item item;

	if (!row->track.number)
		row->track = scene_track(scene, pid, SCENE_LANE, "lost events");
	scene_add_number(scene, "count", KTRACE_TYPE_UNSIGNED, event->count);
	if (event->cpu >= 0)
		scene_add_number(scene, "cpu", KTRACE_TYPE_UNSIGNED, event->cpu);
	if (event->vcpu >= 0)
		scene_add_number(scene, "vcpu", KTRACE_TYPE_UNSIGNED, event->vcpu);
	item = moment(scene, event, &row->track);
	scene->painter->mark(scene->context, &item);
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

static void put_count(struct scene *scene, const struct ktrace_read_event *event)
{
	char title[MAX_COUNTER_NAME];
	const char *name = name_counter(title, event);
	__u32 pid = scene_process(scene, event);
	struct scene_row *row = scene_row(scene, SCENE_USE_COUNTER, pid, hash_name(title));
	struct scene_item item;

	if (!row->track.number)
		row->track = scene_track(scene, pid, SCENE_COUNTER, title);
	scene_add_number(scene, name, event->type->fields[0].type, event->values[0].u);
	item = moment(scene, event, &row->track);
	scene->painter->count(scene->context, &item);
}

/* The recorder's own notes, which served to align a guest. */
static bool is_clock_sample(const struct ktrace_read_type *type)
{
	return type->source == KTRACE_READ_KERNEL && !strcmp(type->category, "ktrace") &&
	       (!strcmp(type->name, "vcpu_clock") || !strcmp(type->name, "host_clock"));
}

void scene_put(struct scene *scene, const struct ktrace_read_event *event)
{
	__u32 kind = event->type->kind;

	if (scene->weight >= SWEEP_WEIGHT)
		scene_sweep(scene);
	scene->nr_args = 0;
	if (kind == KTRACE_READ_BEGIN)
		scene_begin(scene, event);
	else if (kind == KTRACE_READ_END)
		scene_end(scene, event);
	else if (kind == KTRACE_READ_LOST)
		put_loss(scene, event);
	else if (kind == KTRACE_READ_COUNTER && scene->painter->count && can_be_plotted(event))
		put_count(scene, event);
	else if (!is_clock_sample(event->type))
		put_mark(scene, event);
	if (event->type->source == KTRACE_READ_KERNEL)
		scene_kernel_event(scene, event);
}

void scene_close(struct scene *scene)
{
	scene_close_vcpus(scene);
	scene_close_spans(scene);
	scene_free_flows(scene);
	scene_close_tracks(scene);
	free(scene);
}
