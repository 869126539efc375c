// SPDX-License-Identifier: MIT
/* The document's slowest requests: their stages beside the median's, and their largest gaps. */
#include "analysis/disk/disk.h"
#include "document.h"

#define MAX_SHOWN_STAGES 192

static json_t *offset_json(__u64 ts, const struct analysis_request *request)
{
	return json_integer((json_int_t)(ts - request->began));
}

static json_t *note_json(const struct report_note *note, const struct analysis_request *request)
{
	static const char *const kinds[] = { "instant", "print", "counter", "begin", "end",
					     "flow",	"flow",	 "flow",    "lost" };
	json_t *object = cli_type_json(note->type);

	cli_set(object, "kind", json_string(kinds[note->type->kind]));
	cli_set_number(object, "ts", note->ts);
	cli_set(object, "offset", offset_json(note->ts, request));
	cli_set_number(object, "tid", note->tid);
	cli_set(object, "comm", cli_json_escaped(note->comm));
	cli_set(object, "text", cli_json_escaped(note->text));
	return object;
}

static json_t *add_notes(json_t *list, const struct report_notes *notes,
			 const struct analysis_request *request)
{
	size_t i;

	for (i = 0; i < report_notes_kept(notes); i++)
		cli_append(list, note_json(report_notes_at(notes, i), request));
	return list;
}

/* A span has two events of one name, and a print has its function's. */
static json_t *label_json(const struct ktrace_read_type *type)
{
	static const char *const leads[KTRACE_READ_LOST + 1] = {
		[KTRACE_READ_PRINT] = "a print in ",
		[KTRACE_READ_COUNTER] = "the counter ",
		[KTRACE_READ_BEGIN] = "the start of ",
		[KTRACE_READ_END] = "the end of ",
	};
	json_t *name = cli_json_escaped(type->name);
	json_t *label = json_sprintf("%s%s", leads[type->kind] ?: "", json_string_value(name));

	json_decref(name);
	return label;
}

static json_t *gap_json(const struct report_gap *gap, const struct analysis_request *request)
{
	const struct report_note *from = report_notes_last(&gap->before);
	json_t *object = json_object(), *inside = add_notes(json_array(), &gap->early, request);

	cli_set_number(object, "duration", gap->duration);
	cli_set(object, "offset", offset_json(from->ts, request));
	cli_set(object, "from", label_json(from->type));
	cli_set(object, "to", label_json(report_notes_at(&gap->after, 0)->type));
	cli_set(object, "before", add_notes(json_array(), &gap->before, request));
	cli_set(object, "inside", add_notes(inside, &gap->late, request));
	cli_set_number(object, "omitted", gap->late.count - report_notes_kept(&gap->late));
	cli_set(object, "after", add_notes(json_array(), &gap->after, request));
	return object;
}

/* A request that is a span has its own name at both ends. */
static json_t *edge_json(const struct ktrace_read_type *type,
			 const struct analysis_request *request, bool is_start)
{
	__u32 kind = is_start ? KTRACE_READ_BEGIN : KTRACE_READ_END;

	if (request->name->kind < ANALYSIS_FLOW && type->kind == kind &&
	    type->name_index == request->name->type->name_index)
		return json_string(is_start ? "begin" : "end");
	return cli_json_escaped(type->name);
}

static void name_stage(json_t *object, const struct report_stage *stage,
		       const struct analysis_request *request)
{
	json_t *from, *to;

	if (stage->base.name && !stage->is_unattributed) {
		cli_set(object, "name", cli_json_escaped(stage->base.name));
		return;
	}
	if (stage->is_unattributed || stage->is_span) {
		cli_set(object, "name",
			cli_json_escaped(stage->is_unattributed ? "unattributed" :
								  stage->base.to->name));
		return;
	}
	from = edge_json(stage->base.from, request, true);
	to = edge_json(stage->base.to, request, false);
	cli_set(object, "name",
		json_sprintf("%s -> %s", json_string_value(from), json_string_value(to)));
	cli_set(object, "from", from);
	cli_set(object, "to", to);
}

static json_t *aside_json(const struct report_aside *aside)
{
	json_t *object = json_object();

	cli_set(object, "thread", cli_thread_json(aside->thread));
	cli_set_number(object, "duration", aside->duration);
	if (aside->to) {
		cli_set(object, "from", cli_json_escaped(aside->from->name));
		cli_set(object, "to", cli_json_escaped(aside->to->name));
	} else {
		cli_set(object, "span", cli_type_json(aside->from));
	}
	return object;
}

static json_t *causes_json(const struct analysis_profile *time)
{
	json_t *object = json_object();
	int kind;

	for (kind = ANALYSIS_CAUSE_UNKNOWN + 1; kind < ANALYSIS_NR_CAUSES; kind++) {
		if (time->causes[kind])
			cli_set_number(object, analysis_cause_names[kind], time->causes[kind]);
	}
	return object;
}

static json_t *stage_json(const struct report_stage *stage, const struct report_stage *median,
			  const struct analysis_request *request)
{
	const struct analysis_times *times = &stage->times;
	json_t *object = json_object();

	name_stage(object, stage, request);
	cli_set(object, "offset", offset_json(stage->base.began, request));
	cli_set_number(object, "duration", stage->base.time.duration);
	cli_set(object, "median",
		median ? cli_json_count(median->base.time.duration) : json_null());
	cli_set_number(object, "count", stage->count);
	cli_set(object, "thread",
		stage->thread ? cli_thread_json(stage->thread) : cli_who_json(&stage->base.thread));
	cli_set(object, "cause", cli_cause_json(analysis_find_cause(&stage->base, 1, NULL, 0)));
	cli_set(object, "causes", causes_json(&stage->base.time));
	cli_set(object, "where", json_string(report_stage_where(stage)));
	cli_set_times(object, analysis_state_names, times->states, ANALYSIS_NO_STATE,
		      stage->base.time.duration);
	if (stage->host && stage->host->vcpu) {
		json_t *vcpu = json_object();

		cli_set_times(vcpu, analysis_layer_names, times->layers, ANALYSIS_NO_LAYER,
			      stage->base.time.duration);
		cli_set(object, "vcpu", vcpu);
	}
	if (stage->span)
		cli_set(object, "span", cli_type_json(stage->span->type));
	if (report_stage_has_aside(stage))
		cli_set(object, "meanwhile", aside_json(&stage->aside));
	cli_set_number(object, "lost", stage->lost);
	return object;
}

/* A follower's stage says where the request was, which implies its thread's state. */
static struct report_stage found_stage(const struct analysis_stage *base)
{
	const __u64 *causes = base->time.causes;
	struct report_stage stage = { .base = *base, .count = 1, .longest = base->time.duration };

	stage.times.states[ANALYSIS_RUNNING] = causes[ANALYSIS_CAUSE_RUNNING];
	stage.times.states[ANALYSIS_RUNNABLE] = causes[ANALYSIS_CAUSE_CPU_WAIT];
	stage.times.states[ANALYSIS_SLEEPING] = causes[ANALYSIS_CAUSE_SLEEPING] +
						causes[ANALYSIS_CAUSE_STOPPED];
	return stage;
}

/* Fills @stages with those of @request, named so that they can be held against @other's. */
static void get_stages(struct report_stages *stages, const struct report_slowest_pass *pass,
		       const struct analysis_request *request, const struct analysis_request *other)
{
	__u32 i;

	for (i = 0; i < request->nr_stages; i++) {
		struct report_stage stage = found_stage(&request->stages[i]);

		report_stages_fold(stages, &stage);
	}
	if (request->nr_marks)
		report_stages_align(stages, &report_slowest_pass_find(pass, request)->stages,
				    &report_slowest_pass_find(pass, other)->stages);
}

/* The culprit is the stage that most exceeds the median's; in one no slower, the longest stage. */
static void mark_culprit(struct report_stages *stages, const struct report_stages *usual,
			 bool is_slower)
{
	size_t culprit = 0, i;
	__u64 most = 0;

	for (i = 0; i < stages->count; i++) {
		const struct report_stage *stage = &stages->items[i];
		const struct report_stage *like = report_stages_find(usual, stage);
		__u64 excess = analysis_elapsed(like && is_slower ? like->base.time.duration : 0,
						stage->base.time.duration);

		if (excess > most) {
			most = excess;
			culprit = i;
		}
	}
	if (stages->items)
		stages->items[culprit].is_culprit = true;
}

/* A request that is the only one of its name has no others to be slower than. */
static void add_cause(json_t *object, const struct analysis_name *name,
		      const struct report_stages *stages, const struct report_stages *usual)
{
	struct analysis_stage *bases = cli_need(calloc(stages->count, sizeof(*bases)));
	struct analysis_profile median = { 0 };
	struct analysis_cause cause;
	size_t i;

	for (i = 0; i < stages->count; i++)
		bases[i] = stages->items[i].base;
	for (i = 0; i < usual->count; i++)
		analysis_profile_add(&median, &usual->items[i].base.time);
	cause = analysis_find_cause(bases, stages->count, name->latency.count > 1 ? &median : NULL,
				    name->least_excess);
	cli_set(object, "cause", cli_cause_json(cause));
	cli_set(object, "ordinary", json_boolean(cause.is_ordinary));
	free(bases);
}

static void add_stages(json_t *object, const struct report_slowest_pass *pass,
		       const struct analysis_request *request,
		       const struct analysis_request *median)
{
	struct report_stages stages = { 0 }, usual = { 0 };
	json_t *list = json_array();
	size_t i;

	get_stages(&stages, pass, request, median);
	get_stages(&usual, pass, median, request);
	add_cause(object, request->name, &stages, &usual);
	mark_culprit(&stages, &usual, request->duration > median->duration);
	report_stages_trim(&stages, MAX_SHOWN_STAGES);
	cli_set(object, "stages", list);
	for (i = 0; i < stages.count; i++) {
		const struct report_stage *stage = &stages.items[i];

		cli_append(list, stage_json(stage, report_stages_find(&usual, stage), request));
		if (stage->is_culprit)
			cli_set_number(object, "culprit", i);
	}
	report_stages_clear(&stages);
	report_stages_clear(&usual);
}

/* A disk request of the same VM could not be timed, and had already taken much longer. */
static void add_untimed(json_t *object, const struct analysis *totals,
			const struct analysis_request *request)
{
	const struct analysis_name *name = request->name;
	const struct analysis_untimed *open;

	if (name->kind != ANALYSIS_FOUND)
		return;
	open = analysis_disks_untimed(totals->disks);
	if (open->name && open->name->begun && open->name->pid == name->pid &&
	    open->age > request->duration + name->least_excess)
		cli_set_number(object, "untimed", open->age);
}

/* A follower's request has no event of its own, so its name and values stand for the first. */
static struct report_note first_note(const struct analysis_request *request)
{
	struct report_note note = { .ts = request->began, .type = request->name->type };

	note.comm = request->stages[0].thread.comm ?: "";
	note.tid = request->stages[0].thread.tid;
	report_note_args(&note, request->args);
	return note;
}

/* Its place among the slowest of its own name, from 1. */
static size_t rank_of(const struct ktrace_array *slowest, const struct analysis_request *request)
{
	size_t rank = 1, i;

	for (i = 0; slowest->items[i] != request; i++)
		rank += ((const struct analysis_request *)slowest->items[i])->name == request->name;
	return rank;
}

static json_t *request_json(const struct report_slowest_pass *pass,
			    const struct analysis_request *request)
{
	const struct report_follower *follower = report_slowest_pass_find(pass, request);
	const struct analysis_request *median = analysis_picks_median(request->name) ?: request;
	json_t *object = report_name_json(request->name, &pass->moment.totals->config);
	struct report_note first = follower ? follower->first : first_note(request);

	cli_set(object, "kind", json_string(report_kind_name(request->name)));
	cli_set(object, "instance", cli_json_escaped(request->instance));
	cli_set(object, "args",
		follower ? json_incref(follower->args) : cli_args_json(request->args));
	cli_set_number(object, "number", request->number);
	cli_set_number(object, "rank", rank_of(pass->slowest, request));
	cli_set(object, "found", json_boolean(!follower));
	cli_set_number(object, "of", request->name->begun);
	cli_set_number(object, "ts", request->began);
	cli_set_number(object, "total", request->duration);
	cli_set_number(object, "median", median->duration);
	cli_set_number(object, "median_number", median->number);
	cli_set_number(object, "lost", follower ? follower->lost : 0);
	cli_set(object, "first", note_json(&first, request));
	add_stages(object, pass, request, median);
	if (follower && follower->gaps.largest.before.count)
		cli_set(object, "gap", gap_json(&follower->gaps.largest, request));
	add_untimed(object, pass->moment.totals, request);
	cli_set(object, "headline", report_headline(object, !follower));
	cli_set(object, "verdict", report_verdict(object, !follower));
	return object;
}

json_t *report_slowest_json(const struct report_slowest_pass *pass)
{
	const struct ktrace_array *slowest = pass->slowest;
	json_t *list = json_array();
	size_t i;

	for (i = 0; i < slowest->count; i++) {
		json_t *request = request_json(pass, slowest->items[i]);

		if (i < pass->nr_timelines)
			cli_set(request, "timeline", report_timeline_json(&pass->timelines[i]));
		cli_append(list, request);
	}
	return list;
}
