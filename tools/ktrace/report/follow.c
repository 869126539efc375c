// SPDX-License-Identifier: MIT
#include "follow.h"

#define MAX_ADOPTED 64
#define MAX_ADOPTED_ALIKE 4

const struct report_note *report_moment_note(struct report_moment *moment)
{
	if (!moment->has_note)
		report_note_take(&moment->note, moment->reader, moment->event);
	moment->has_note = true;
	return &moment->note;
}

bool report_request_involves(const struct report_request *request,
			     const struct ktrace_read_producer *producer)
{
	const struct ktrace_read_producer *last = NULL;
	__u32 i;

	for (i = 0; producer && i < request->nr_marks; i++) {
		const struct ktrace_read_producer *own = request->marks[i].producer;

		if (!own || own == last)
			continue;
		if (own->index == producer->index ||
		    (*own->instance && !strcmp(own->instance, producer->instance)))
			return true;
		last = own;
	}
	return false;
}

static bool is_span(const struct report_request *request)
{
	return request->name->kind < REPORT_FLOW;
}

static const struct report_mark *next_mark(const struct report_follower *follower)
{
	return &follower->request->marks[follower->next];
}

/* Whether what the stage's thread does, until the next mark, is done for this request. */
static bool has_thread_alone(const struct report_follower *follower)
{
	const struct report_mark *mark = next_mark(follower);

	if (is_span(follower->request))
		return mark->thread_key == mark[-1].thread_key &&
		       !follower->request->name->overlaps;
	return mark->is_alone && !mark->follows_dropped;
}

static struct report_thread *pin_thread(struct report_threads *threads, __u64 key)
{
	struct report_thread *thread = report_threads_find(threads, key);

	thread->is_pinned = true;
	return thread;
}

/* A stage belongs to the thread that ends it: that is the one which the request waits for. */
static void open_stage(struct report_follower *follower, const struct report_moment *moment,
		       const struct ktrace_read_type *from, bool is_adopted)
{
	const struct report_mark *mark = next_mark(follower);
	struct report_threads *threads = &moment->walk->threads;
	__u64 ts = moment->event->ts;

	follower->host = pin_thread(threads, (__u32)mark->thread_key);
	report_threads_advance(threads, follower->host, ts);
	follower->stage = (struct report_stage){
		.from = from,
		.is_adopted = is_adopted,
		.is_unattributed = mark->follows_dropped,
		.is_handed_over = mark->thread_key != mark[-1].thread_key,
		.began = ts,
		.count = 1,
		.thread = pin_thread(threads, mark->thread_key),
		.host = follower->host,
		.times = follower->host->times,
	};
	follower->child = 0;
	follower->tallied = ts;
	memset(follower->tallies, 0, sizeof(follower->tallies));
}

/* Credits the time since the last call to the thread's innermost span. */
static void tally(struct report_follower *follower, __u64 ts)
{
	const struct report_span *top = follower->stage.thread->top;
	struct report_tally *least = follower->tallies, *entry;
	__u64 elapsed = report_elapsed(follower->tallied, ts);

	follower->tallied = ts;
	if (!top)
		return;
	for (entry = follower->tallies; entry < follower->tallies + REPORT_TALLIES; entry++) {
		if (entry->name == top->name) {
			entry->duration += elapsed;
			return;
		}
		if (entry->duration < least->duration)
			least = entry;
	}
	*least = (struct report_tally){ top->name, elapsed };
}

static bool is_neighbour(const struct report_follower *follower, const struct report_thread *thread)
{
	const struct report_stage *stage = &follower->stage;

	if (thread == stage->thread || thread->vcpu || report_key_is_guest(thread->key))
		return false;
	return thread->pid == stage->host->pid ||
	       report_request_involves(follower->request, thread->producer);
}

static void offer_aside(struct report_follower *follower, struct report_thread *thread, __u64 began,
			__u64 ended, struct report_aside aside)
{
	aside.thread = thread;
	aside.duration = report_elapsed(began, ended);
	if (began < follower->stage.began || aside.duration <= follower->stage.aside.duration ||
	    !is_neighbour(follower, thread))
		return;
	follower->stage.aside = aside;
	thread->is_pinned = true;
}

/* A back end may answer before its span ends. */
static void offer_open_spans(struct report_follower *follower, const struct report_moment *moment)
{
	const struct ktrace_map *threads = &moment->walk->threads.by_key;
	size_t i;

	for (i = 0; i < threads->room; i++) {
		struct report_thread *thread = threads->slots[i].value;
		const struct report_span *span = thread ? thread->top : NULL;

		for (; span && span->began >= follower->stage.began; span = span->outer)
			offer_aside(follower, thread, span->began, moment->event->ts,
				    (struct report_aside){ .from = span->type });
	}
}

static void measure_stage(struct report_follower *follower, const struct report_moment *moment)
{
	struct report_stage *stage = &follower->stage;
	const struct report_times *now = &follower->host->times;
	__u64 ts = moment->event->ts;
	size_t i;

	stage->duration = report_elapsed(stage->began, ts);
	stage->longest = stage->duration;
	report_threads_advance(&moment->walk->threads, follower->host, ts);
	for (i = 0; i < REPORT_NO_STATE; i++)
		stage->times.states[i] = now->states[i] - stage->times.states[i];
	for (i = 0; i < REPORT_NO_LAYER; i++)
		stage->times.layers[i] = now->layers[i] - stage->times.layers[i];
	/* A guest that was not tied to a vCPU's thread has numbers of its own. */
	if (stage->host != stage->thread && !stage->host->vcpu)
		memset(&stage->times, 0, sizeof(stage->times));
	tally(follower, ts);
	for (i = 0; i < REPORT_TALLIES; i++) {
		if (2 * follower->tallies[i].duration > stage->duration)
			stage->span = follower->tallies[i].name;
	}
}

static void close_stage(struct report_follower *follower, const struct report_moment *moment,
			const struct ktrace_read_type *to)
{
	struct report_stage *stage = &follower->stage;

	stage->to = to;
	measure_stage(follower, moment);
	if (4 * stage->duration > report_request_duration(follower->request))
		offer_open_spans(follower, moment);
	if (is_span(follower->request))
		report_stages_fold(&follower->stages, stage);
	else
		report_stages_append(&follower->stages, stage);
}

/* A span's stages are its children, and what lies between them and its other events. */
static void divide_span(struct report_follower *follower, const struct report_moment *moment)
{
	const struct ktrace_read_event *event = moment->event;
	__u32 kind = event->type->kind;

	if (follower->child && (kind != KTRACE_READ_END || event->span != follower->child))
		return;
	if (kind == KTRACE_READ_COUNTER)
		return;
	follower->stage.is_span = follower->child;
	close_stage(follower, moment, event->type);
	open_stage(follower, moment, event->type, false);
	if (kind == KTRACE_READ_BEGIN &&
	    !report_names_get(moment->walk->spans.names, event->type, REPORT_SPAN)->overlaps)
		follower->child = event->span;
}

/* Few events carry a request's key. Those without it count while nothing else explains them. */
static void adopt(struct report_follower *follower, const struct report_moment *moment)
{
	const struct ktrace_read_type *type = moment->event->type;
	const struct report_stages *stages = &follower->stages;
	size_t alike = 0, i;

	if (stages->count >= MAX_ADOPTED || type->kind > KTRACE_READ_PRINT)
		return;
	for (i = 0; i < stages->count; i++)
		alike += stages->items[i].to->name_index == type->name_index;
	if (alike >= MAX_ADOPTED_ALIKE)
		return;
	close_stage(follower, moment, type);
	open_stage(follower, moment, type, true);
}

static void see_own_event(struct report_follower *follower, struct report_moment *moment)
{
	tally(follower, moment->event->ts);
	if (!has_thread_alone(follower)) {
		report_gaps_inside(&follower->gaps, report_moment_note(moment));
		return;
	}
	report_gaps_edge(&follower->gaps, report_moment_note(moment), true);
	if (is_span(follower->request))
		divide_span(follower, moment);
	else if (follower->request->name->kind == REPORT_PAIR)
		adopt(follower, moment);
}

static bool is_about(const struct report_moment *moment, const struct report_thread *thread)
{
	const struct report_kernel_event *decoded = &moment->walk->decoded;

	return moment->thread == thread ||
	       (decoded->role == REPORT_WAKE && decoded->values[0] == thread->key) ||
	       (decoded->role == REPORT_SWITCH && decoded->values[2] == thread->key);
}

/* The kernel's losses blur threads' states by themselves; they hide steps only of its requests. */
static void see_loss(struct report_follower *follower, const struct ktrace_read_event *event)
{
	const struct report_mark *mark = next_mark(follower);

	if (event->producer ? !report_request_involves(follower->request, event->producer) :
			      event->type->source != mark->type->source &&
				      event->type->source != mark[-1].type->source)
		return;
	follower->lost += event->count;
	follower->stage.lost += event->count;
}

static bool pass_marks(struct report_follower *follower, struct report_moment *moment)
{
	const struct report_request *request = follower->request;

	if (!follower->next)
		follower->first = *report_moment_note(moment);
	report_gaps_edge(&follower->gaps, report_moment_note(moment),
			 !next_mark(follower)->follows_dropped);
	while (next_mark(follower)->ordinal <= moment->walk->ordinal) {
		const struct ktrace_read_type *type = next_mark(follower)->type;

		if (follower->next)
			close_stage(follower, moment, type);
		if (++follower->next == request->nr_marks)
			return false;
		open_stage(follower, moment, type, false);
	}
	return true;
}

bool report_follower_event(struct report_follower *follower, struct report_moment *moment)
{
	const struct ktrace_read_event *event = moment->event;
	struct report_thread *thread = moment->thread;

	if (next_mark(follower)->ordinal <= moment->walk->ordinal)
		return pass_marks(follower, moment);
	if (!thread) {
		see_loss(follower, event);
	} else if (event->type->source == KTRACE_READ_KERNEL) {
		if (is_about(moment, follower->host))
			report_gaps_inside(&follower->gaps, report_moment_note(moment));
	} else if (thread == follower->stage.thread) {
		see_own_event(follower, moment);
	} else if (thread->said && !thread->top && thread->said->kind != KTRACE_READ_END) {
		offer_aside(follower, thread, thread->said_at, event->ts,
			    (struct report_aside){ .from = thread->said, .to = event->type });
	}
	return true;
}

void report_follower_span(struct report_follower *follower, const struct report_moment *moment,
			  const struct report_span *span)
{
	offer_aside(follower, moment->thread, span->began, moment->event->ts,
		    (struct report_aside){ .from = span->type });
}
