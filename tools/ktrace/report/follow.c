// SPDX-License-Identifier: MIT
#include "follow.h"
#include "cli/values.h"

#define MAX_ADOPTED 64
#define MAX_ADOPTED_ALIKE 4

const struct report_note *report_moment_note(struct report_moment *moment)
{
	if (!moment->has_note)
		report_note_take(&moment->note, moment->reader, moment->event);
	moment->has_note = true;
	return &moment->note;
}

bool report_request_involves(const struct analysis_request *request,
			     const struct ktrace_read_producer *producer)
{
	const struct ktrace_read_producer *last = NULL;
	__u32 i;

	if (producer && *request->instance && !strcmp(request->instance, producer->instance))
		return true;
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

static bool is_span(const struct analysis_request *request)
{
	return request->name->kind < ANALYSIS_FLOW;
}

static const struct analysis_mark *next_mark(const struct report_follower *follower)
{
	return &follower->request->marks[follower->next];
}

/* Whether what the stage's thread does, until the next mark, is done for this request. */
static bool has_thread_alone(const struct report_follower *follower)
{
	const struct analysis_mark *mark = next_mark(follower);

	if (is_span(follower->request))
		return mark->thread_key == mark[-1].thread_key &&
		       !follower->request->name->overlaps;
	return mark->is_alone && !mark->follows_dropped;
}

static struct analysis_thread *pin_thread(struct analysis_threads *threads, __u64 key)
{
	struct analysis_thread *thread = analysis_threads_find(threads, key);

	thread->is_pinned = true;
	return thread;
}

static __u64 host_key(struct analysis_threads *threads, __u64 key)
{
	return analysis_threads_host(threads, analysis_threads_find(threads, key))->key;
}

/* A stage belongs to the thread that ends it: that is the one which the request waits for. */
static void open_stage(struct report_follower *follower, const struct report_moment *moment,
		       const struct ktrace_read_type *from, bool is_adopted)
{
	const struct analysis_mark *mark = next_mark(follower);
	struct analysis_threads *threads = &moment->analysis->threads;
	__u64 ts = moment->event->ts;

	follower->host = pin_thread(threads, host_key(&moment->totals->threads, mark->thread_key));
	follower->is_alone = has_thread_alone(follower);
	analysis_threads_advance(threads, follower->host, ts);
	follower->stage = (struct report_stage){
		.base = { .from = from, .began = ts },
		.is_adopted = is_adopted,
		.is_unattributed = mark->follows_dropped,
		.is_handed_over = mark->thread_key != mark[-1].thread_key,
		.count = 1,
		.thread = pin_thread(threads, mark->thread_key),
		.host = follower->host,
		.times = follower->host->times,
	};
	follower->child = 0;
	follower->tallied = ts;
	follower->spans = (struct analysis_tally){ 0 };
}

/* Credits the time since the last call to the thread's innermost span. */
static void tally(struct report_follower *follower, __u64 ts)
{
	const struct analysis_span *top = follower->stage.thread->top;

	if (top)
		analysis_tally_add(&follower->spans, (uintptr_t)top->name,
				   analysis_elapsed(follower->tallied, ts));
	follower->tallied = ts;
}

static bool is_neighbour(const struct report_follower *follower,
			 const struct analysis_thread *thread)
{
	const struct report_stage *stage = &follower->stage;

	if (thread == stage->thread || thread->vcpu || analysis_key_is_guest(thread->key))
		return false;
	return thread->pid == stage->host->pid ||
	       report_request_involves(follower->request, thread->producer);
}

static void offer_aside(struct report_follower *follower, struct analysis_thread *thread,
			__u64 began, __u64 ended, struct report_aside aside)
{
	aside.thread = thread;
	aside.duration = analysis_elapsed(began, ended);
	if (began < follower->stage.base.began ||
	    aside.duration <= follower->stage.aside.duration || !is_neighbour(follower, thread))
		return;
	follower->stage.aside = aside;
	thread->is_pinned = true;
}

/* A back end may answer before its span ends. */
static void offer_open_spans(struct report_follower *follower, const struct report_moment *moment)
{
	const struct ktrace_map *threads = &moment->analysis->threads.by_key;
	size_t i;

	for (i = 0; i < threads->room; i++) {
		struct analysis_thread *thread = threads->slots[i].value;
		const struct analysis_span *span = thread ? thread->top : NULL;

		for (; span && span->begin.ts >= follower->stage.base.began; span = span->outer)
			offer_aside(follower, thread, span->begin.ts, moment->event->ts,
				    (struct report_aside){ .from = span->begin.type });
	}
}

static void measure_stage(struct report_follower *follower, const struct report_moment *moment)
{
	struct report_stage *stage = &follower->stage;
	const struct analysis_times *now = &follower->host->times;
	__u64 ts = moment->event->ts;
	size_t i;

	stage->base.time.duration = analysis_elapsed(stage->base.began, ts);
	stage->longest = stage->base.time.duration;
	analysis_threads_advance(&moment->analysis->threads, follower->host, ts);
	for (i = 0; i < ANALYSIS_NO_STATE; i++)
		stage->times.states[i] = now->states[i] - stage->times.states[i];
	for (i = 0; i < ANALYSIS_NO_LAYER; i++)
		stage->times.layers[i] = now->layers[i] - stage->times.layers[i];
	tally(follower, ts);
	stage->span = (void *)(uintptr_t)analysis_tally_longest(&follower->spans,
								stage->base.time.duration / 2);
	stage->base.thread = analysis_who(stage->thread);
	if (!stage->is_unattributed && !stage->lost)
		analysis_stage_measure(&moment->analysis->threads, &stage->base, stage->thread,
				       !follower->is_alone);
}

static void close_stage(struct report_follower *follower, const struct report_moment *moment,
			const struct ktrace_read_type *to)
{
	struct report_stage *stage = &follower->stage;

	stage->base.to = to;
	measure_stage(follower, moment);
	if (4 * stage->base.time.duration > follower->request->duration)
		offer_open_spans(follower, moment);
	if (!stage->is_handed_over && report_stage_has_aside(stage))
		analysis_stage_doubt_vcpu(&stage->base);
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
	    !analysis_names_get(&moment->totals->names, event->type, ANALYSIS_SPAN)->overlaps)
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
		alike += stages->items[i].base.to->name_index == type->name_index;
	if (alike >= MAX_ADOPTED_ALIKE)
		return;
	close_stage(follower, moment, type);
	open_stage(follower, moment, type, true);
}

static void see_own_event(struct report_follower *follower, struct report_moment *moment)
{
	tally(follower, moment->event->ts);
	if (!follower->is_alone) {
		report_gaps_inside(&follower->gaps, report_moment_note(moment));
		return;
	}
	report_gaps_edge(&follower->gaps, report_moment_note(moment), true);
	if (is_span(follower->request))
		divide_span(follower, moment);
	else if (follower->request->name->kind == ANALYSIS_PAIR)
		adopt(follower, moment);
}

static bool is_about(const struct report_moment *moment, const struct analysis_thread *thread)
{
	const struct analysis_kernel_event *decoded = &moment->analysis->decoded;

	return moment->thread == thread ||
	       (decoded->role == ANALYSIS_WAKE && decoded->values[0] == thread->key) ||
	       (decoded->role == ANALYSIS_SWITCH && decoded->values[2] == thread->key);
}

/* The kernel's losses blur threads' states by themselves; they hide steps only of its requests. */
static void see_loss(struct report_follower *follower, const struct ktrace_read_event *event)
{
	const struct analysis_mark *mark = next_mark(follower);

	if (event->producer ? !report_request_involves(follower->request, event->producer) :
			      event->type->source != mark->type->source &&
				      event->type->source != mark[-1].type->source)
		return;
	follower->lost += event->count;
	follower->stage.lost += event->count;
}

static bool pass_marks(struct report_follower *follower, struct report_moment *moment)
{
	const struct analysis_request *request = follower->request;

	if (!follower->next) {
		follower->first = *report_moment_note(moment);
		follower->args = cli_args_json(analysis_event_args(moment->event));
	}
	report_gaps_edge(&follower->gaps, report_moment_note(moment),
			 !next_mark(follower)->follows_dropped);
	while (next_mark(follower)->ordinal <= moment->analysis->ordinal) {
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
	struct analysis_thread *thread = moment->thread;
	const struct ktrace_read_type *said = thread ? thread->view.pointer : NULL;

	if (next_mark(follower)->ordinal <= moment->analysis->ordinal)
		return pass_marks(follower, moment);
	if (!thread) {
		see_loss(follower, event);
	} else if (event->type->source == KTRACE_READ_KERNEL) {
		if (is_about(moment, follower->host))
			report_gaps_inside(&follower->gaps, report_moment_note(moment));
	} else if (thread == follower->stage.thread) {
		see_own_event(follower, moment);
	} else if (said && !thread->top && said->kind != KTRACE_READ_END) {
		offer_aside(follower, thread, thread->view.number, event->ts,
			    (struct report_aside){ .from = said, .to = event->type });
	}
	return true;
}

void report_follower_span(struct report_follower *follower, const struct report_moment *moment,
			  const struct analysis_span *span)
{
	offer_aside(follower, moment->thread, span->begin.ts, moment->event->ts,
		    (struct report_aside){ .from = span->begin.type });
}
