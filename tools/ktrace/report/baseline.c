// SPDX-License-Identifier: MIT
/* The document's comparison with a baseline: its rows, and what changed in sentences. */
#include <math.h>

#include "changes.h"

static const char *const item_kinds[] = { "request", "stage", "cause", "span", "function", "exit" };
static const char *const change_kinds[] = { "same",	   "slower",	  "faster",
					    "slower_tail", "faster_tail", "more",
					    "fewer",	   "new",	  "gone" };

static json_t *figures_json(const struct report_figures *figures)
{
	json_t *object = cli_need(json_object());

	cli_set_number(object, "count", figures->count);
	cli_set_number(object, "total", figures->total);
	cli_set_number(object, "p50", figures->p50);
	cli_set_number(object, "p99", figures->p99);
	cli_set_number(object, "max", figures->max);
	return object;
}

/* Half of INT64_MAX is over a century. */
static __u64 magnitude(double ns)
{
	return (__u64)ktrace_min(fabs(ns), (double)(INT64_MAX / 2));
}

static json_t *change_json(const struct report_change *change)
{
	json_int_t effect = (json_int_t)magnitude(change->effect);
	json_t *row = cli_need(json_object());

	cli_set(row, "kind", json_string(item_kinds[change->item->kind]));
	cli_set(row, "name", cli_json_escaped(change->item->name));
	if (*change->item->of)
		cli_set(row, "of", cli_json_escaped(change->item->of));
	if (change->item->instance)
		cli_set(row, "instance", cli_json_escaped(change->item->instance));
	cli_set(row, "change", json_string(change_kinds[change->kind]));
	cli_set(row, "effect", json_integer(change->effect < 0 ? -effect : effect));
	cli_set(row, "before", figures_json(&change->before));
	cli_set(row, "after", figures_json(&change->after));
	return row;
}

static void print_move(FILE *out, const char *what, __u64 before, __u64 after)
{
	fprintf(out, "its %s went from %s to %s", what, cli_duration(before).text,
		cli_duration(after).text);
}

static bool has_moved(__u64 before, __u64 after)
{
	return ktrace_max(before, after) / 3 > ktrace_min(before, after);
}

static void print_change(FILE *out, const struct report_change *change)
{
	const struct report_figures *before = &change->before, *after = &change->after;
	enum report_change_kind kind = change->kind;

	fprintf(out, "The %s %s ", item_kinds[change->item->kind], change->item->name);
	if (change->item->instance)
		fprintf(out, "of vm \"%s\" ", change->item->instance);
	if (kind == REPORT_SLOWER || kind == REPORT_FASTER) {
		fprintf(out, "is %s: ", change_kinds[kind]);
		print_move(out, "p50", before->p50, after->p50);
	} else if (kind == REPORT_SLOWER_TAIL || kind == REPORT_FASTER_TAIL) {
		fprintf(out,
			"is %s at its worst: ", kind == REPORT_SLOWER_TAIL ? "slower" : "faster");
		if (after->p99 != after->max && has_moved(before->p99, after->p99))
			print_move(out, "p99", before->p99, after->p99);
		else
			print_move(out, "longest", before->max, after->max);
	} else if (kind == REPORT_MORE || kind == REPORT_FEWER) {
		fprintf(out, "occurs %s often: its count went from %s to %s",
			kind == REPORT_MORE ? "more" : "less", cli_count(before->count).text,
			cli_count(after->count).text);
	} else {
		fprintf(out, "is %s", change_kinds[kind]);
	}
	fprintf(out, ". That %s %s in all.", change->effect < 0 ? "saves" : "adds",
		cli_duration(magnitude(change->effect)).text);
}

static bool is_share_of(const struct report_item *part, const struct report_item *whole,
			enum report_item_kind kind)
{
	if (kind == REPORT_SPAN)
		return part->kind == REPORT_SPAN || part->kind == REPORT_FUNCTION;
	return part->kind == kind && !strcmp(part->of, *whole->of ? whole->of : whole->name);
}

/*
 * The one other change of @kind that holds most of @whole, or NULL. Two spans may both hold it, as
 * when one thread polls for another, and then neither is named.
 */
static const struct report_change *find_share(const struct ktrace_array *changes,
					      const struct report_change *whole,
					      enum report_item_kind kind)
{
	const struct report_change *found = NULL;
	size_t i;

	for (i = 0; whole->effect && i < changes->count; i++) {
		const struct report_change *change = changes->items[i];
		double effect = kind == REPORT_SPAN ? change->own_effect : change->effect;

		if (change->kind == REPORT_SAME || effect / whole->effect <= 0.5 ||
		    !is_share_of(change->item, whole->item, kind))
			continue;
		if (found)
			return NULL;
		found = change;
	}
	return found == whole ? NULL : found;
}

/*
 * One delay shows in many rows. Of those near the top, a request or a stage tells it best, and best
 * of all a VM that has nearly all of it.
 */
static const struct report_change *find_lead(const struct ktrace_array *changes)
{
	const struct report_change *first = changes->items[0], *lead = first;
	size_t i;

	for (i = 0; i < changes->count; i++) {
		const struct report_change *change = changes->items[i];

		if (change->kind == REPORT_SAME || fabs(change->effect) < fabs(first->effect) / 2)
			break;
		if (change->item->instance && fabs(change->effect) > 0.75 * fabs(first->effect))
			return change;
		if (change->item->instance)
			continue;
		if (change->item->kind < lead->item->kind && change->item->kind <= REPORT_STAGE)
			lead = change;
		if (lead->item->kind == REPORT_CAUSE && !strcmp(change->item->name, lead->item->of))
			lead = change;
	}
	return lead;
}

static void print_verdict(FILE *out, const struct ktrace_array *changes)
{
	const struct report_change *lead = ktrace_array_get(changes, 0), *stage, *cause, *span;

	if (!lead) {
		fputs("The two runs have no spans, requests or exits to compare.", out);
		return;
	}
	if (lead->kind == REPORT_SAME) {
		fputs("Nothing changed by more than two runs of one program may differ.", out);
		return;
	}
	lead = find_lead(changes);
	print_change(out, lead);
	stage = find_share(changes, lead, REPORT_STAGE);
	cause = find_share(changes, lead, REPORT_CAUSE);
	span = find_share(changes, lead, REPORT_SPAN);
	if (stage)
		fprintf(out, " Most of it is in the stage %s.", stage->item->name);
	if (cause)
		fprintf(out, " Most of it has the cause %s.", cause->item->name);
	if (span)
		fprintf(out, " The %s whose own time changed most is %s.",
			item_kinds[span->item->kind], span->item->name);
}

static json_t *verdict_json(const struct ktrace_array *changes, const struct report_summary *before,
			    const struct report_summary *after, __u64 hidden)
{
	char *text;
	size_t length;
	FILE *out = cli_need(open_memstream(&text, &length));
	json_t *verdict;

	print_verdict(out, changes);
	if (hidden)
		fprintf(out,
			" A run has stalls in many stages, so a rare delay of under %s would not show.",
			cli_duration(hidden).text);
	if (before->has_scheduler != after->has_scheduler)
		fputs(" Causes are not compared, as only one run has the scheduler's events.", out);
	if (before->has_exits != after->has_exits)
		fputs(" Exits are not compared, as only one run has them.", out);
	if (fclose(out))
		cli_need(NULL);
	verdict = cli_json_escaped(text);
	free(text);
	return verdict;
}

void report_add_changes(json_t *document, const struct report_summary *before,
			const struct report_summary *after, const struct report_detail *detail)
{
	json_t *baseline = json_object_get(document, "baseline"), *table = cli_need(json_array());
	struct ktrace_array changes = { 0 };
	__u64 hidden = report_find_changes(before, after, &changes);
	size_t count, i;

	count = report_count_shown(document, "changes", changes.count, detail);
	for (i = 0; i < count; i++)
		cli_append(table, change_json(changes.items[i]));
	cli_set(baseline, "verdict", verdict_json(&changes, before, after, hidden));
	cli_set(baseline, "changes", table);
	ktrace_array_clear(&changes, free);
}
