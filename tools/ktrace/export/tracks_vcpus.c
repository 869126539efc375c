// SPDX-License-Identifier: MIT
/* A track for each vCPU, which shows where it was as the report divides its time. */
#include "tracks_parts.h"

/* "guest", "kvm: io", "vmm: io", "halted" or "preempted". */
static const struct ktrace_read_type *period_type(const struct tracks *tracks,
						  const struct analysis_vcpu_period *period)
{
	char name[2 * ANALYSIS_REASON_SIZE];
	struct ktrace_text text = { .data = name, .room = sizeof(name) - 1 };

	ktrace_text_string(&text, analysis_layer_names[period->layer]);
	if (*period->reason)
		export_literal(&text, ": ");
	ktrace_text_string(&text, period->reason);
	name[text.length] = '\0';
	return tracks_slice_type(tracks, "vcpu", name);
}

void tracks_vcpu_period(void *context, const struct analysis_thread *thread,
			const struct analysis_vcpu_period *period)
{
	struct track_item item = { .began = period->began, .ended = period->ended };
	struct tracks *tracks = context;
	__u32 pid = thread->pid ?: thread->tid ?: TRACKS_NO_PID;
	struct track_row *row = tracks_row(tracks, TRACKS_USE_VCPU, pid, thread->key);
	char name[32];

	if (!row->track.number) {
		if (thread->vcpu->index >= 0)
			snprintf(name, sizeof(name), "vCPU %d", thread->vcpu->index);
		else
			snprintf(name, sizeof(name), "vCPU of thread %u", thread->tid);
		row->track = tracks_add(tracks, pid, TRACK_KIND_OTHER, name);
	}
	item.type = period_type(tracks, period);
	item.track = &row->track;
	tracks->writer->slice(tracks->context, &item);
}
