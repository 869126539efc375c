// SPDX-License-Identifier: MIT
#include "timeline.h"
#include "cli/values.h"

#define MAX_SLICES 6000
#define MAX_OWN_NOTES 2000
#define MAX_OTHER_NOTES 600
#define MAX_LOSSES 100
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
	const char *label; /* of a state or a layer */
	double weight;
	__u16 track;
	__u8 kind;
	char reason[ANALYSIS_REASON_SIZE];
};

struct loss {
	__u64 ts;
	__u64 count; /* 0 for a break */
	const char *who;
};

void report_timeline_init(struct report_timeline *timeline, const struct analysis_request *request)
{
	__u64 margin = request->duration / 20, began = request->began;

	*timeline = (struct report_timeline){
		.request = request,
		.from = began - ktrace_min(margin, began),
		.until = began + request->duration + margin,
		.own.limit = MAX_OWN_NOTES,
		.others.limit = MAX_OTHER_NOTES,
	};
}

/* The edges of a request are the times at which its stages begin and end. */
static __u32 count_edges(const struct analysis_request *request)
{
	return request->nr_marks ?: request->nr_stages + 1;
}

static __u64 edge_time(const struct analysis_request *request, __u32 edge)
{
	if (request->nr_marks)
		return request->marks[edge].ts;
	return edge < request->nr_stages ? request->stages[edge].began :
					   request->began + request->duration;
}

static bool is_who(const struct analysis_who *who, const struct analysis_thread *thread)
{
	return who->comm && who->tid == thread->tid &&
	       who->in_guest == analysis_key_is_guest(thread->key);
}

static bool is_own(const struct analysis_request *request, const struct analysis_thread *thread)
{
	__u32 i;

	for (i = 0; i < request->nr_marks; i++) {
		if (request->marks[i].thread_key == thread->key)
			return true;
	}
	for (i = 0; i < request->nr_stages; i++) {
		if (is_who(&request->stages[i].thread, thread))
			return true;
	}
	return false;
}

static bool is_holder(const struct analysis_request *request, const struct analysis_thread *thread)
{
	__u32 i;

	for (i = 0; i < request->nr_stages; i++) {
		if (is_who(&request->stages[i].holder, thread))
			return true;
	}
	return false;
}

static bool is_nearby(const struct analysis_request *request, const struct analysis_thread *thread)
{
	/* Without a process to go by, any vCPU may be the one that waits. */
	bool is_placed = thread->producer && thread->pid != thread->tid;

	if (analysis_key_is_guest(thread->key) || (thread->vcpu && !is_placed))
		return true;
	return report_request_involves(request, thread->producer);
}

/* -1 for a thread that is not shown. One that @is_needed always is. */
static int find_track(struct report_timeline *timeline, struct analysis_thread *thread,
		      bool is_needed)
{
	struct ktrace_array *threads = &timeline->threads;
	size_t i;

	for (i = 0; i < threads->count; i++) {
		if (threads->items[i] == thread)
			return (int)i;
	}
	if (!is_needed && !is_own(timeline->request, thread) &&
	    !is_holder(timeline->request, thread) &&
	    (threads->count >= MAX_THREADS || !is_nearby(timeline->request, thread)))
		return -1;
	thread->is_pinned = true;
	analysis_array_add(threads, thread);
	return (int)i;
}

static void append(struct ktrace_buffer *buffer, const void *item, size_t size)
{
	if (ktrace_buffer_add(buffer, item, size))
		cli_need(NULL);
}

static size_t count_slices(const struct report_timeline *timeline)
{
	return timeline->slices.length / sizeof(struct slice);
}

/* The length of the stage at @ts, or outside the request its whole length. */
static __u64 stage_length_at(const struct analysis_request *request, __u64 ts)
{
	__u32 low = 0, high = count_edges(request) - 1;

	if (ts < edge_time(request, low) || ts >= edge_time(request, high))
		return request->duration;
	while (high - low > 1) {
		__u32 middle = (low + high) / 2;

		if (edge_time(request, middle) <= ts)
			low = middle;
		else
			high = middle;
	}
	return edge_time(request, high) - edge_time(request, low);
}

/* Its size beside the stage that it touches, so that a short stage still has detail to zoom in on. */
static double weigh(const struct analysis_request *request, const struct slice *slice)
{
	__u64 stage = ktrace_min(stage_length_at(request, slice->from),
				 stage_length_at(request, slice->until));

	return (double)(slice->until - slice->from) * (double)request->duration /
	       (double)(stage ?: 1);
}

static void thin_out(struct report_timeline *timeline)
{
	struct slice *slices = (struct slice *)timeline->slices.data;
	size_t count = count_slices(timeline), kept = 0, i;

	timeline->least_weight = 2 * timeline->least_weight + 1;
	for (i = 0; i < count; i++) {
		if (slices[i].weight >= timeline->least_weight)
			slices[kept++] = slices[i];
	}
	timeline->nr_omitted += count - kept;
	timeline->slices.length = kept * sizeof(*slices);
}

static void add_slice(struct report_timeline *timeline, struct analysis_thread *thread,
		      struct slice *slice)
{
	int track = find_track(timeline, thread, false);

	if (track < 0)
		return;
	slice->track = track;
	slice->from = ktrace_max(slice->from, timeline->from);
	slice->until = ktrace_max(ktrace_min(slice->until, timeline->until), slice->from);
	slice->weight = weigh(timeline->request, slice);
	if (slice->weight < timeline->least_weight) {
		timeline->nr_omitted++;
		return;
	}
	append(&timeline->slices, slice, sizeof(*slice));
	while (count_slices(timeline) >= MAX_SLICES)
		thin_out(timeline);
}

void report_timeline_period(struct report_timeline *timeline, struct analysis_thread *thread,
			    __u64 until, enum analysis_state state, enum analysis_layer layer)
{
	struct slice slice = { .from = thread->since, .until = until };

	if (until <= timeline->from || thread->since >= timeline->until)
		return;
	if (state != ANALYSIS_NO_STATE) {
		enum analysis_cause_kind cause = analysis_thread_period(thread, until).cause;
		bool tells_more = cause == ANALYSIS_CAUSE_STOPPED || cause == ANALYSIS_CAUSE_DISK;

		slice.kind = SLICE_STATE;
		slice.label = tells_more ? analysis_cause_names[cause] :
					   analysis_state_names[state];
		add_slice(timeline, thread, &slice);
	}
	if (layer != ANALYSIS_NO_LAYER) {
		slice.kind = SLICE_LAYER;
		slice.label = analysis_layer_names[layer];
		if (layer == ANALYSIS_KVM || layer == ANALYSIS_VMM)
			memcpy(slice.reason, thread->vcpu->reason, sizeof(slice.reason));
		add_slice(timeline, thread, &slice);
	}
}

void report_timeline_span(struct report_timeline *timeline, struct analysis_thread *thread,
			  const struct analysis_span *span, __u64 ended)
{
	struct slice slice = { .from = span->begin.ts, .until = ended, .type = span->begin.type };

	if (ended < timeline->from || span->begin.ts > timeline->until)
		return;
	slice.kind = SLICE_SPAN;
	add_slice(timeline, thread, &slice);
}

static void add_loss(struct report_timeline *timeline, const struct ktrace_read_event *event)
{
	struct loss loss = { .ts = event->ts, .count = event->count, .who = "an input" };

	if (event->producer)
		loss.who = event->producer->comm;
	else if (event->type->source == KTRACE_READ_KERNEL)
		loss.who = "the kernel";
	if (timeline->losses.length < MAX_LOSSES * sizeof(loss))
		append(&timeline->losses, &loss, sizeof(loss));
	else
		timeline->others.nr_omitted++;
}

/* A follower's request has no marks, so its events are known by their names and times. */
static bool is_edge(struct report_timeline *timeline, const struct report_moment *moment)
{
	const struct analysis_request *request = timeline->request;
	const struct ktrace_read_event *event = moment->event;
	__u32 count = count_edges(request), i;

	while (timeline->next_edge < count && edge_time(request, timeline->next_edge) < event->ts)
		timeline->next_edge++;
	for (i = timeline->next_edge; i < count; i++) {
		const struct ktrace_read_type *type;

		if (request->nr_marks) {
			if (request->marks[i].ordinal >= moment->analysis->ordinal)
				return request->marks[i].ordinal == moment->analysis->ordinal;
			continue;
		}
		if (edge_time(request, i) != event->ts)
			break;
		type = i ? request->stages[i - 1].to : request->stages[0].from;
		if (type && type->name_index == event->type->name_index) {
			timeline->next_edge = i + 1;
			return true;
		}
	}
	return false;
}

/* Whether it is a step of the request's flow, or its thread is working for the request alone. */
static bool is_own_event(const struct report_timeline *timeline, const struct report_moment *moment)
{
	const struct analysis_request *request = timeline->request;
	const struct ktrace_read_event *event = moment->event;
	const struct analysis_mark *mark;

	if (!timeline->next_edge || timeline->next_edge >= request->nr_marks)
		return false;
	if (request->name->kind == ANALYSIS_FLOW && event->type->kind >= KTRACE_READ_FLOW_BEGIN)
		return event->flow == request->id &&
		       report_request_involves(request, event->producer);
	mark = &request->marks[timeline->next_edge];
	return mark->is_alone && mark->thread_key == moment->thread->key;
}

void report_timeline_event(struct report_timeline *timeline, struct report_moment *moment)
{
	const struct ktrace_read_event *event = moment->event;
	int track;

	if (event->ts < timeline->from || event->ts > timeline->until)
		return;
	if (event->type->kind == KTRACE_READ_LOST) {
		add_loss(timeline, event);
		return;
	}
	if (!moment->thread)
		return;
	if (is_edge(timeline, moment)) {
		struct report_sample note = { find_track(timeline, moment->thread,
							 event->type->source == KTRACE_READ_GUEST),
					      *report_moment_note(moment) };

		append(&timeline->edges, &note, sizeof(note));
		return;
	}
	if (event->type->source == KTRACE_READ_KERNEL || event->type->kind == KTRACE_READ_BEGIN ||
	    event->type->kind == KTRACE_READ_END)
		return;
	track = find_track(timeline, moment->thread, false);
	if (track >= 0 && is_own_event(timeline, moment))
		report_samples_add(&timeline->own, track, moment);
	else if (track >= 0)
		report_samples_add(&timeline->others, track, moment);
}

static json_t *offset_json(const struct report_timeline *timeline, __u64 ts)
{
	return json_integer((json_int_t)(ts - timeline->request->began));
}

static void put_slice(const struct report_timeline *timeline, json_t *track,
		      const struct slice *slice)
{
	static const char *const lists[] = { "states", "layers", "spans" };
	const char *label = slice->type ? slice->type->name : slice->label;

	cli_append(json_object_get(track, lists[slice->kind]),
		   json_pack("[oooo]", offset_json(timeline, slice->from),
			     offset_json(timeline, slice->until), cli_json_escaped(label),
			     cli_json_escaped(slice->type ? slice->type->category :
							    slice->reason)));
}

static json_t *track_json(const struct report_timeline *timeline,
			  const struct analysis_thread *thread)
{
	json_t *track = cli_thread_json(thread);

	cli_set(track, "own", json_boolean(is_own(timeline->request, thread)));
	cli_set(track, "states", json_array());
	cli_set(track, "layers", json_array());
	cli_set(track, "spans", json_array());
	cli_set(track, "events", json_array());
	return track;
}

static json_t *note_json(const struct report_timeline *timeline, const struct report_note *note,
			 bool is_own)
{
	return json_pack("[ooob]", offset_json(timeline, note->ts),
			 cli_json_escaped(note->type->name), cli_json_escaped(note->text), is_own);
}

static void put_notes(const struct report_timeline *timeline, json_t *tracks,
		      const struct ktrace_buffer *buffer, bool are_own)
{
	const struct report_sample *notes = (const struct report_sample *)buffer->data;
	size_t i;

	for (i = 0; i < buffer->length / sizeof(*notes); i++) {
		if (notes[i].track >= 0)
			cli_append(json_object_get(json_array_get(tracks, notes[i].track),
						   "events"),
				   note_json(timeline, &notes[i].note, are_own));
	}
}

static json_t *edges_json(const struct report_timeline *timeline)
{
	const struct report_sample *notes = (const struct report_sample *)timeline->edges.data;
	json_t *list = json_array();
	size_t i;

	for (i = 0; i < timeline->edges.length / sizeof(*notes); i++)
		cli_append(list, note_json(timeline, &notes[i].note, true));
	return list;
}

static json_t *losses_json(const struct report_timeline *timeline)
{
	const struct loss *losses = (const struct loss *)timeline->losses.data;
	json_t *list = json_array();
	size_t i;

	for (i = 0; i < timeline->losses.length / sizeof(*losses); i++)
		cli_append(list, json_pack("[ooo]", offset_json(timeline, losses[i].ts),
					   cli_json_count(losses[i].count),
					   cli_json_escaped(losses[i].who)));
	return list;
}

json_t *report_timeline_json(const struct report_timeline *timeline)
{
	const struct slice *slices = (const struct slice *)timeline->slices.data;
	json_t *object = json_object(), *tracks = cli_need(json_array());
	size_t i;

	for (i = 0; i < timeline->threads.count; i++)
		cli_append(tracks, track_json(timeline, timeline->threads.items[i]));
	for (i = 0; i < count_slices(timeline); i++)
		put_slice(timeline, json_array_get(tracks, slices[i].track), &slices[i]);
	put_notes(timeline, tracks, &timeline->others.kept, false);
	put_notes(timeline, tracks, &timeline->own.kept, true);
	put_notes(timeline, tracks, &timeline->edges, true);
	cli_set(object, "from", offset_json(timeline, timeline->from));
	cli_set(object, "until", offset_json(timeline, timeline->until));
	cli_set(object, "tracks", tracks);
	cli_set(object, "edges", edges_json(timeline));
	cli_set(object, "losses", losses_json(timeline));
	cli_set_number(object, "omitted_slices", timeline->nr_omitted);
	cli_set_number(object, "omitted_own", timeline->own.nr_omitted);
	cli_set_number(object, "omitted_events", timeline->others.nr_omitted);
	return object;
}

void report_timeline_clear(struct report_timeline *timeline)
{
	ktrace_buffer_clear(&timeline->slices);
	ktrace_buffer_clear(&timeline->edges);
	ktrace_buffer_clear(&timeline->losses);
	report_samples_clear(&timeline->own);
	report_samples_clear(&timeline->others);
	ktrace_array_clear(&timeline->threads, NULL);
}
