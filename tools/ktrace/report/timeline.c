// SPDX-License-Identifier: MIT
#include "timeline.h"
#include "values.h"

#define MAX_SLICES 6000
#define MAX_NOTES 600
#define MAX_THREADS 24 /* besides the request's own */

enum slice_kind {
	SLICE_STATE,
	SLICE_LAYER,
	SLICE_SPAN,
};

struct slice {
	__u64 from;
	__u64 until;
	const struct ktrace_read_type *type; /* of a span */
	__u16 track;
	__u8 kind;
	__u8 value; /* the state or the layer */
	char reason[REPORT_REASON_SIZE];
};

struct track_note {
	int track;
	struct report_note note;
};

void report_timeline_init(struct report_timeline *timeline, const struct report_request *request)
{
	__u64 margin = report_request_duration(request) / 20, began = request->marks[0].ts;

	*timeline = (struct report_timeline){
		.request = request,
		.from = began - ktrace_min(margin, began),
		.until = report_request_end(request)->ts + margin,
	};
}

static bool is_own(const struct report_request *request, const struct report_thread *thread)
{
	__u32 i;

	for (i = 0; i < request->nr_marks; i++) {
		if (request->marks[i].thread_key == thread->key)
			return true;
	}
	return false;
}

static bool is_nearby(const struct report_request *request, const struct report_thread *thread)
{
	/* Without a process to go by, any vCPU may be the one that waits. */
	bool is_placed = thread->producer && thread->pid != thread->tid;

	if (report_key_is_guest(thread->key) || (thread->vcpu && !is_placed))
		return true;
	return report_request_involves(request, thread->producer);
}

/* -1 for a thread that is not shown. */
static int find_track(struct report_timeline *timeline, struct report_thread *thread)
{
	struct ktrace_array *threads = &timeline->threads;
	size_t i;

	for (i = 0; i < threads->count; i++) {
		if (threads->items[i] == thread)
			return (int)i;
	}
	if (!is_own(timeline->request, thread) &&
	    (threads->count >= MAX_THREADS || !is_nearby(timeline->request, thread)))
		return -1;
	thread->is_pinned = true;
	report_array_add(threads, thread);
	return (int)i;
}

static size_t count_slices(const struct report_timeline *timeline)
{
	return timeline->slices.length / sizeof(struct slice);
}

static void thin_out(struct report_timeline *timeline)
{
	struct slice *slices = (struct slice *)timeline->slices.data;
	size_t count = count_slices(timeline), kept = 0, i;

	timeline->shortest = 2 * timeline->shortest + 1;
	for (i = 0; i < count; i++) {
		if (slices[i].until - slices[i].from >= timeline->shortest)
			slices[kept++] = slices[i];
	}
	timeline->nr_omitted += count - kept;
	timeline->slices.length = kept * sizeof(*slices);
}

static void add_slice(struct report_timeline *timeline, struct report_thread *thread,
		      struct slice *slice)
{
	int track = find_track(timeline, thread);

	if (track < 0)
		return;
	slice->track = track;
	slice->from = ktrace_max(slice->from, timeline->from);
	slice->until = ktrace_max(ktrace_min(slice->until, timeline->until), slice->from);
	if (slice->until - slice->from < timeline->shortest) {
		timeline->nr_omitted++;
		return;
	}
	if (ktrace_buffer_add(&timeline->slices, slice, sizeof(*slice)))
		cli_need(NULL);
	while (count_slices(timeline) >= MAX_SLICES)
		thin_out(timeline);
}

void report_timeline_period(struct report_timeline *timeline, struct report_thread *thread,
			    __u64 until, enum report_state state, enum report_layer layer)
{
	struct slice slice = { .from = thread->since, .until = until };

	if (until <= timeline->from || thread->since >= timeline->until)
		return;
	if (state != REPORT_NO_STATE) {
		slice.kind = SLICE_STATE;
		slice.value = state;
		add_slice(timeline, thread, &slice);
	}
	if (layer != REPORT_NO_LAYER) {
		slice.kind = SLICE_LAYER;
		slice.value = layer;
		if (layer == REPORT_KVM || layer == REPORT_VMM)
			memcpy(slice.reason, thread->vcpu->reason, sizeof(slice.reason));
		add_slice(timeline, thread, &slice);
	}
}

void report_timeline_span(struct report_timeline *timeline, struct report_thread *thread,
			  const struct report_span *span, __u64 ended)
{
	struct slice slice = { .from = span->began, .until = ended, .type = span->type };

	if (ended < timeline->from || span->began > timeline->until)
		return;
	slice.kind = SLICE_SPAN;
	add_slice(timeline, thread, &slice);
}

void report_timeline_event(struct report_timeline *timeline, struct report_moment *moment)
{
	struct track_note note;

	if (moment->event->ts < timeline->from || moment->event->ts > timeline->until)
		return;
	note.track = find_track(timeline, moment->thread);
	if (note.track < 0)
		return;
	if (timeline->notes.length == MAX_NOTES * sizeof(note)) {
		timeline->nr_omitted++;
		return;
	}
	note.note = *report_moment_note(moment);
	if (ktrace_buffer_add(&timeline->notes, &note, sizeof(note)))
		cli_need(NULL);
}

static json_t *offset_json(const struct report_timeline *timeline, __u64 ts)
{
	return json_integer((json_int_t)(ts - timeline->request->marks[0].ts));
}

static void put_slice(const struct report_timeline *timeline, json_t *track,
		      const struct slice *slice)
{
	static const char *const lists[] = { "states", "layers", "spans" };
	const char *label = slice->kind == SLICE_SPAN  ? slice->type->name :
			    slice->kind == SLICE_STATE ? report_state_names[slice->value] :
							 report_layer_names[slice->value];

	report_append(json_object_get(track, lists[slice->kind]),
		      json_pack("[oooo]", offset_json(timeline, slice->from),
				offset_json(timeline, slice->until), report_text(label),
				report_text(slice->type ? slice->type->category : slice->reason)));
}

static json_t *track_json(const struct report_timeline *timeline,
			  const struct report_thread *thread)
{
	json_t *track = report_thread_json(thread);

	report_set(track, "own", json_boolean(is_own(timeline->request, thread)));
	report_set(track, "states", json_array());
	report_set(track, "layers", json_array());
	report_set(track, "spans", json_array());
	report_set(track, "events", json_array());
	return track;
}

json_t *report_timeline_json(const struct report_timeline *timeline)
{
	const struct track_note *notes = (const struct track_note *)timeline->notes.data;
	const struct slice *slices = (const struct slice *)timeline->slices.data;
	json_t *tracks = cli_need(json_array());
	size_t i;

	for (i = 0; i < timeline->threads.count; i++)
		report_append(tracks, track_json(timeline, timeline->threads.items[i]));
	for (i = 0; i < count_slices(timeline); i++)
		put_slice(timeline, json_array_get(tracks, slices[i].track), &slices[i]);
	for (i = 0; i < timeline->notes.length / sizeof(*notes); i++)
		report_append(json_object_get(json_array_get(tracks, notes[i].track), "events"),
			      json_pack("[ooo]", offset_json(timeline, notes[i].note.ts),
					report_text(notes[i].note.type->name),
					report_text(notes[i].note.text)));
	return json_pack("{so so so so}", "from", offset_json(timeline, timeline->from), "until",
			 offset_json(timeline, timeline->until), "omitted",
			 cli_json_count(timeline->nr_omitted), "tracks", tracks);
}

void report_timeline_clear(struct report_timeline *timeline)
{
	ktrace_buffer_clear(&timeline->slices);
	ktrace_buffer_clear(&timeline->notes);
	ktrace_array_clear(&timeline->threads, NULL);
}
