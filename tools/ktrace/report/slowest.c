// SPDX-License-Identifier: MIT
/* The document's slowest requests: their stages beside the median's, and their largest gaps. */
#include "document.h"

static json_t *offset_json(__u64 ts, const struct report_request *request)
{
	return json_integer((json_int_t)(ts - request->marks[0].ts));
}

static json_t *note_json(const struct report_note *note, const struct report_request *request)
{
	static const char *const kinds[] = { "instant", "print", "counter", "begin", "end",
					     "flow",	"flow",	 "flow",    "lost" };
	json_t *object = report_type_json(note->type);

	report_set(object, "kind", json_string(kinds[note->type->kind]));
	report_set_number(object, "ts", note->ts);
	report_set(object, "offset", offset_json(note->ts, request));
	report_set_number(object, "tid", note->tid);
	report_set(object, "comm", report_text(note->comm));
	report_set(object, "text", report_text(note->text));
	return object;
}

static json_t *add_notes(json_t *list, const struct report_notes *notes,
			 const struct report_request *request)
{
	size_t i;

	for (i = 0; i < report_notes_kept(notes); i++)
		report_append(list, note_json(report_notes_at(notes, i), request));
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
	json_t *name = report_text(type->name);
	json_t *label = json_sprintf("%s%s", leads[type->kind] ?: "", json_string_value(name));

	json_decref(name);
	return label;
}

static json_t *gap_json(const struct report_gap *gap, const struct report_request *request)
{
	const struct report_note *from = report_notes_last(&gap->before);
	json_t *object = json_object(), *inside = add_notes(json_array(), &gap->early, request);

	report_set_number(object, "duration", gap->duration);
	report_set(object, "offset", offset_json(from->ts, request));
	report_set(object, "from", label_json(from->type));
	report_set(object, "to", label_json(report_notes_at(&gap->after, 0)->type));
	report_set(object, "before", add_notes(json_array(), &gap->before, request));
	report_set(object, "inside", add_notes(inside, &gap->late, request));
	report_set_number(object, "omitted", gap->late.count - report_notes_kept(&gap->late));
	report_set(object, "after", add_notes(json_array(), &gap->after, request));
	return object;
}

/* A request that is a span has its own name at both ends. */
static json_t *edge_json(const struct ktrace_read_type *type, const struct report_request *request,
			 bool is_start)
{
	__u32 kind = is_start ? KTRACE_READ_BEGIN : KTRACE_READ_END;

	if (request->name->kind < REPORT_FLOW && type->kind == kind &&
	    type->name_index == request->name->type->name_index)
		return json_string(is_start ? "begin" : "end");
	return report_text(type->name);
}

static void name_stage(json_t *object, const struct report_stage *stage,
		       const struct report_request *request)
{
	json_t *from, *to;

	if (stage->is_unattributed || stage->is_span) {
		report_set(object, "name",
			   report_text(stage->is_unattributed ? "unattributed" : stage->to->name));
		return;
	}
	from = edge_json(stage->from, request, true);
	to = edge_json(stage->to, request, false);
	report_set(object, "name",
		   json_sprintf("%s -> %s", json_string_value(from), json_string_value(to)));
	report_set(object, "from", from);
	report_set(object, "to", to);
}

static json_t *aside_json(const struct report_aside *aside)
{
	json_t *object = json_object();

	report_set(object, "thread", report_thread_json(aside->thread));
	report_set_number(object, "duration", aside->duration);
	if (aside->to) {
		report_set(object, "from", report_text(aside->from->name));
		report_set(object, "to", report_text(aside->to->name));
	} else {
		report_set(object, "span", report_type_json(aside->from));
	}
	return object;
}

static json_t *stage_json(const struct report_stage *stage, const struct report_stage *median,
			  const struct report_request *request)
{
	const struct report_times *times = &stage->times;
	json_t *object = json_object();

	name_stage(object, stage, request);
	report_set(object, "offset", offset_json(stage->began, request));
	report_set_number(object, "duration", stage->duration);
	report_set(object, "median", median ? cli_json_count(median->duration) : json_null());
	report_set_number(object, "count", stage->count);
	report_set(object, "thread", report_thread_json(stage->thread));
	report_set(object, "where", json_string(report_stage_where(stage)));
	report_set_times(object, report_state_names, times->states, REPORT_NO_STATE,
			 stage->duration);
	if (stage->host->vcpu) {
		json_t *vcpu = json_object();

		report_set_times(vcpu, report_layer_names, times->layers, REPORT_NO_LAYER,
				 stage->duration);
		report_set(object, "vcpu", vcpu);
	}
	if (stage->span)
		report_set(object, "span", report_type_json(stage->span->type));
	if (report_stage_has_aside(stage))
		report_set(object, "meanwhile", aside_json(&stage->aside));
	report_set_number(object, "lost", stage->lost);
	return object;
}

/* The culprit is the stage that most exceeds the median's; in one no slower, the longest stage. */
static void add_stages(json_t *object, const struct report_follower *follower,
		       const struct report_follower *median)
{
	bool is_slower = report_request_duration(follower->request) >
			 report_request_duration(median->request);
	struct report_stages stages = { 0 }, usual = { 0 };
	json_t *list = json_array();
	size_t culprit = 0, i;
	__u64 most = 0;

	report_stages_align(&stages, &follower->stages, &median->stages);
	report_stages_align(&usual, &median->stages, &follower->stages);
	for (i = 0; i < stages.count; i++) {
		const struct report_stage *stage = &stages.items[i];
		const struct report_stage *like = report_stages_find(&usual, stage);
		__u64 excess = report_elapsed(like && is_slower ? like->duration : 0,
					      stage->duration);

		report_append(list, stage_json(stage, like, follower->request));
		if (excess > most) {
			most = excess;
			culprit = i;
		}
	}
	report_set(object, "stages", list);
	report_set_number(object, "culprit", culprit);
	free(stages.items);
	free(usual.items);
}

static json_t *request_json(const struct report_inquiry *inquiry,
			    const struct report_request *request)
{
	const struct report_follower *follower = report_inquiry_find(inquiry, request);
	const struct report_follower *median =
		report_inquiry_find(inquiry, report_picks_median(request->name)) ?: follower;
	json_t *object = report_name_json(request->name, inquiry->survey->question);

	report_set(object, "kind", json_string(report_kind_name(request->name->kind)));
	report_set_number(object, "number", request->number);
	report_set_number(object, "of", request->name->begun);
	report_set_number(object, "ts", request->marks[0].ts);
	report_set_number(object, "total", report_request_duration(request));
	report_set_number(object, "median", report_request_duration(median->request));
	report_set_number(object, "median_number", median->request->number);
	report_set_number(object, "lost", follower->lost);
	report_set(object, "first", note_json(&follower->first, request));
	add_stages(object, follower, median);
	if (follower->gaps.largest.before.count)
		report_set(object, "gap", gap_json(&follower->gaps.largest, request));
	report_set(object, "headline", report_headline(object));
	report_set(object, "verdict", report_verdict(object));
	return object;
}

json_t *report_slowest_json(const struct report_inquiry *inquiry)
{
	const struct ktrace_array *slowest = &inquiry->survey->slowest;
	json_t *list = json_array();
	size_t i;

	for (i = 0; i < slowest->count; i++) {
		json_t *request = request_json(inquiry, slowest->items[i]);

		if (i < inquiry->nr_timelines)
			report_set(request, "timeline",
				   report_timeline_json(&inquiry->timelines[i]));
		report_append(list, request);
	}
	return list;
}
