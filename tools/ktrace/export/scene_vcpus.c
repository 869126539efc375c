// SPDX-License-Identifier: MIT
/* A track for each vCPU, which shows where it was as the report divides its time. */
#include "scene_parts.h"

struct period {
	__u32 pid;
	__s32 index;
	enum report_layer layer;
	char reason[REPORT_REASON_SIZE]; /* of the exit, in KVM and in the VMM */
	__u64 began;
	__u64 ended;
};

/* "guest", "kvm: io", "vmm: io", "halted" or "preempted". */
static const struct ktrace_read_type *period_type(const struct scene *scene,
						  const struct period *period)
{
	char name[2 * REPORT_REASON_SIZE];
	struct ktrace_text text = { .data = name, .room = sizeof(name) - 1 };
	const struct ktrace_read_type model = {
		.source = KTRACE_READ_KERNEL,
		.kind = KTRACE_READ_BEGIN,
		.category = "vcpu",
		.name = name,
	};

	ktrace_text_string(&text, report_layer_names[period->layer]);
	if (*period->reason)
		export_literal(&text, ": ");
	ktrace_text_string(&text, period->reason);
	name[text.length] = '\0';
	return cli_need(
		(void *)ktrace_catalog_type(ktrace_reader_catalog(scene->job->reader), &model));
}

static void paint(struct scene *scene, __u64 tid, const struct period *period)
{
	struct scene_item item = { .began = period->began, .ended = period->ended };
	struct scene_row *row;
	char name[32];

	if (period->layer == REPORT_NO_LAYER)
		return;
	row = scene_row(scene, SCENE_USE_VCPU, period->pid, tid);
	if (!row->track.number) {
		if (period->index >= 0)
			snprintf(name, sizeof(name), "vCPU %d", period->index);
		else
			snprintf(name, sizeof(name), "vCPU of thread %llu", tid);
		row->track = scene_track(scene, period->pid, SCENE_LANE, name);
	}
	item.type = period_type(scene, period);
	item.track = &row->track;
	scene->painter->slice(scene->context, &item);
}

static void on_period(void *context, struct report_thread *thread, __u64 until,
		      enum report_state state, enum report_layer layer)
{
	struct scene *scene = context;
	struct period *period = ktrace_map_get(&scene->vcpus.periods, thread->key);
	const char *reason;

	(void)state;
	if (!period || !thread->vcpu)
		return;
	reason = layer == REPORT_KVM || layer == REPORT_VMM ? thread->vcpu->reason : "";
	if (period->layer != layer || period->ended != thread->since ||
	    strcmp(period->reason, reason)) {
		paint(scene, thread->key, period);
		period->layer = layer;
		period->began = thread->since;
		memcpy(period->reason, reason, strlen(reason) + 1);
	}
	period->index = thread->vcpu->index;
	period->ended = until;
}

static void note_vcpu(struct scene *scene, const struct ktrace_read_event *event)
{
	struct period *period = ktrace_map_get(&scene->vcpus.periods, event->tid);

	if (!period) {
		period = export_new(struct period);
		period->layer = REPORT_NO_LAYER;
		export_need(ktrace_map_set(&scene->vcpus.periods, event->tid, period));
	}
	period->pid = scene_thread(scene, event)->track.pid;
}

void scene_kernel_event(struct scene *scene, const struct ktrace_read_event *event)
{
	struct scene_vcpus *vcpus = &scene->vcpus;
	struct report_kernel_event decoded;

	vcpus->threads.on_period = on_period;
	vcpus->threads.context = scene;
	if (event->type->kind == KTRACE_READ_LOST) {
		report_threads_go_blind(&vcpus->threads, vcpus->last);
		return;
	}
	vcpus->last = event->ts;
	report_kernel_decode(&vcpus->kernel, event, &decoded);
	if (decoded.role == REPORT_ENTRY || decoded.role == REPORT_EXIT ||
	    decoded.role == REPORT_USER_EXIT)
		note_vcpu(scene, event);
	report_threads_see(&vcpus->threads, event);
	report_threads_kernel_event(&vcpus->threads, &vcpus->kernel, event, &decoded);
}

void scene_close_vcpus(struct scene *scene)
{
	struct scene_vcpus *vcpus = &scene->vcpus;
	size_t i;

	report_threads_go_blind(&vcpus->threads, vcpus->last);
	for (i = 0; i < vcpus->periods.room; i++) {
		if (vcpus->periods.slots[i].value)
			paint(scene, vcpus->periods.slots[i].key, vcpus->periods.slots[i].value);
	}
	ktrace_map_clear(&vcpus->periods, free);
	report_threads_clear(&vcpus->threads);
	report_kernel_clear(&vcpus->kernel);
}
