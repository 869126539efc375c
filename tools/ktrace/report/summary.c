// SPDX-License-Identifier: MIT
#include "summary.h"

/* A stage, or with no .from a cause. */
struct part {
	const struct analysis_name *name;
	const struct ktrace_read_type *from;
	const struct ktrace_read_type *to;
	const char *label; /* or NULL, for a stage that is called after its ends */
	struct analysis_latency latency;
};

static void add_time(struct report_summary *summary, const struct part *model, __u64 duration)
{
	__u64 key = analysis_mix(analysis_name_key(model->name)) ^ (uintptr_t)model->label;
	struct part *part;

	if (model->from && model->to)
		key ^= (__u64)model->from->name_index << 32 | model->to->name_index;
	part = ktrace_map_get(&summary->parts, key);
	if (!part) {
		part = analysis_new(struct part);
		*part = *model;
		analysis_map_set(&summary->parts, key, part);
	}
	analysis_latency_add(&part->latency, duration);
}

/* A span comes as a single stage, which tells no more than its own row. */
void report_summary_request(struct report_summary *summary, const struct analysis_request *request)
{
	struct analysis_profile sum = analysis_profile_of(request->stages, request->nr_stages);
	__u32 i;

	for (i = 0; request->name->kind >= ANALYSIS_FLOW && i < request->nr_stages; i++) {
		const struct analysis_stage *stage = &request->stages[i];
		const struct part model = { request->name,
					    stage->from,
					    stage->to,
					    stage->name,
					    { 0 } };

		add_time(summary, &model, stage->time.duration);
	}
	for (i = 0; i < ANALYSIS_NR_CAUSES; i++) {
		const struct part model = { .name = request->name,
					    .label = analysis_cause_names[i] };
		__u64 time = analysis_profile_time(&sum, i);

		if (time)
			add_time(summary, &model, time);
	}
}

static char *full_name(const struct analysis_name *name)
{
	return cli_format("%s:%s%s", name->type->category, name->type->name,
			  name->type->source == KTRACE_READ_GUEST ? " (guest)" : "");
}

/* It takes over @name and @of. */
static struct report_item *add_item(struct report_summary *summary, enum report_item_kind kind,
				    char *name, char *of, struct analysis_latency *latency)
{
	struct report_item *item = analysis_new(struct report_item);

	item->kind = kind;
	item->name = name;
	item->of = of ?: cli_need(strdup(""));
	analysis_latency_merge(&item->latency, latency);
	item->figures.total = latency->total;
	analysis_array_add(&summary->items, item);
	return item;
}

/* Each VM has its own names for found requests. Adds up their counts in @counts, by key. */
static void add_names(struct report_summary *summary, const struct analysis_names *names,
		      struct ktrace_map *counts)
{
	static const enum report_item_kind kinds[] = { REPORT_SPAN, REPORT_FUNCTION, REPORT_REQUEST,
						       REPORT_REQUEST, REPORT_REQUEST };
	size_t i;

	for (i = 0; i < names->all.count; i++) {
		struct analysis_name *name = names->all.items[i];
		struct report_item *item;
		__u64 *count;

		if (!name->latency.count)
			continue;
		item = add_item(summary, kinds[name->kind], full_name(name), NULL, &name->latency);
		item->figures.total = name->total;
		item->figures.self = name->self;
		if (name->is_request)
			summary->nr_requests += name->latency.count;
		else if (name->kind < ANALYSIS_FLOW)
			continue;
		count = ktrace_map_get(counts, analysis_name_key(name)) ?: analysis_new(__u64);
		*count += name->latency.count;
		analysis_map_set(counts, analysis_name_key(name), count);
	}
}

static void add_vm_requests(void *summary, const char *instance, const struct analysis_name *name,
			    struct analysis_latency *latency)
{
	struct report_item *item = add_item(summary, REPORT_REQUEST, full_name(name), NULL,
					    latency);

	item->instance = cli_need(strdup(instance));
}

static void add_part(struct report_summary *summary, struct part *part, __u64 nr_requests)
{
	char *name = part->label ? cli_format("%s", part->label) :
				   cli_format("%s -> %s", part->from->name, part->to->name);

	while (!part->from && part->latency.count < nr_requests)
		analysis_latency_add(&part->latency, 0);
	add_item(summary, part->from ? REPORT_STAGE : REPORT_CAUSE, name, full_name(part->name),
		 &part->latency);
}

/* A halt lasts as long as the guest has nothing to do, so its time is no cost. */
static void add_exits(struct report_summary *summary, const struct ktrace_map *reasons)
{
	size_t i;

	for (i = 0; i < reasons->room; i++) {
		struct analysis_exit_row *row = reasons->slots[i].value;

		if (row && row->latency.count && !analysis_is_halt(row->reason))
			add_item(summary, REPORT_EXIT, cli_format("%s", row->reason), NULL,
				 &row->latency);
	}
}

int report_item_compare(const struct report_item *a, const struct report_item *b)
{
	int order = analysis_descending(b->kind, a->kind) ?: strcmp(a->of, b->of);

	order = order ?: strcmp(a->name, b->name);
	return order ?: strcmp(a->instance ?: "", b->instance ?: "");
}

static int compare_items(const void *left, const void *right)
{
	return report_item_compare(*(void *const *)left, *(void *const *)right);
}

static void free_item(void *pointer)
{
	struct report_item *item = pointer;

	analysis_latency_clear(&item->latency);
	free(item->name);
	free(item->of);
	free(item->instance);
	free(item);
}

static void join_namesakes(struct ktrace_array *items)
{
	size_t kept = 0, i;

	analysis_array_sort(items, compare_items);
	for (i = 0; i < items->count; i++) {
		struct report_item *item = items->items[i];
		struct report_item *last = kept ? items->items[kept - 1] : NULL;

		if (!last || report_item_compare(last, item)) {
			items->items[kept++] = item;
			continue;
		}
		analysis_latency_merge(&last->latency, &item->latency);
		last->figures.total += item->figures.total;
		last->figures.self += item->figures.self;
		free_item(item);
	}
	items->count = kept;
}

/* The values themselves are given back to the budget that all distributions share. */
static void take_figures(struct report_item *item)
{
	struct report_figures *figures = &item->figures;
	struct analysis_latency *latency = &item->latency;

	figures->count = latency->count;
	figures->p25 = analysis_latency_percentile(latency, 25);
	figures->p50 = analysis_latency_percentile(latency, 50);
	figures->p75 = analysis_latency_percentile(latency, 75);
	figures->p90 = analysis_latency_percentile(latency, 90);
	figures->p99 = analysis_latency_percentile(latency, 99);
	figures->max = latency->max;
	analysis_latency_clear(latency);
	*latency = (struct analysis_latency){ 0 };
}

static void free_part(void *pointer)
{
	struct part *part = pointer;

	analysis_latency_clear(&part->latency);
	free(part);
}

void report_summary_finish(struct report_summary *summary, const struct report_vms *vms)
{
	struct analysis *totals = vms->totals;
	struct ktrace_map counts = { 0 };
	size_t i;

	summary->duration = analysis_elapsed(totals->first, totals->last);
	summary->has_scheduler = analysis_kernel_has(&totals->kernel, ANALYSIS_SWITCH);
	summary->has_exits = analysis_kernel_has(&totals->kernel, ANALYSIS_EXIT);
	summary->nr_vms = vms->vms.count;
	add_names(summary, &totals->names, &counts);
	report_vms_visit(vms, add_vm_requests, summary);
	for (i = 0; i < summary->parts.room; i++) {
		struct part *part = summary->parts.slots[i].value;
		const __u64 *count = part ? ktrace_map_get(&counts, analysis_name_key(part->name)) :
					    NULL;

		if (count)
			add_part(summary, part, *count);
	}
	add_exits(summary, &totals->exits.reasons);
	join_namesakes(&summary->items);
	for (i = 0; i < summary->items.count; i++)
		take_figures(summary->items.items[i]);
	ktrace_map_clear(&summary->parts, free_part);
	ktrace_map_clear(&counts, free);
}

void report_summary_clear(struct report_summary *summary)
{
	ktrace_map_clear(&summary->parts, free_part);
	ktrace_array_clear(&summary->items, free_item);
}
