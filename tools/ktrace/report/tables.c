// SPDX-License-Identifier: MIT
/* The document's tables: names, vCPUs and exits. */
#include "document.h"

const char *report_kind_name(enum report_kind kind)
{
	static const char *const names[] = { "span", "function", "flow", "pair" };

	return names[kind];
}

json_t *report_name_json(const struct report_name *name, const struct report_question *question)
{
	json_t *object = report_type_json(name->type);

	if (name->type->source == KTRACE_READ_GUEST)
		report_set(object, "in_guest", json_true());
	if (name->kind == REPORT_PAIR)
		report_set(object, "to", report_text(question->pairing.to));
	return object;
}

static void put_latency(json_t *row, struct report_latency *latency, __u64 total,
			const struct report_detail *detail)
{
	report_set_number(row, "count", latency->count);
	report_set_number(row, "total", total);
	report_set_number(row, "min", latency->min);
	report_set_number(row, "p50", report_latency_percentile(latency, 50));
	report_set_number(row, "p99", report_latency_percentile(latency, 99));
	report_set_number(row, "max", latency->max);
	report_set(row, "exact", json_boolean(!latency->octaves));
	if (detail->has_pictures)
		report_set(row, "histogram", report_histogram_json(latency));
}

/* Adds an empty table, and cuts @rows to what it may hold. */
static json_t *add_table(json_t *document, const char *key, struct ktrace_array *rows,
			 const struct report_detail *detail)
{
	json_t *table = json_array();

	report_set(document, key, table);
	if (detail->rows && rows->count > detail->rows) {
		report_set_number(json_object_get(document, "omitted"), key,
				  rows->count - detail->rows);
		rows->count = detail->rows;
	}
	return table;
}

static int compare_names(const void *left, const void *right)
{
	const struct report_name *a = *(void *const *)left, *b = *(void *const *)right;

	return report_descending(a->total, b->total) ?: report_descending(b->index, a->index);
}

static void add_names(json_t *document, const char *key, struct report_survey *survey,
		      enum report_kind kind, const struct report_detail *detail)
{
	struct ktrace_array names = { 0 };
	json_t *table;
	size_t i;

	for (i = 0; i < survey->names.by_index.count; i++) {
		struct report_name *name = survey->names.by_index.items[i];

		if (name && name->kind == kind && (name->begun || name->unbegun))
			report_array_add(&names, name);
	}
	report_array_sort(&names, compare_names);
	table = add_table(document, key, &names, detail);
	for (i = 0; i < names.count; i++) {
		struct report_name *name = names.items[i];
		json_t *row = report_name_json(name, survey->question);

		put_latency(row, &name->latency, name->total, detail);
		report_set_number(row, "self", name->self);
		report_set_number(row, "unfinished", report_name_unfinished(name));
		report_append(table, row);
	}
	ktrace_array_clear(&names, NULL);
}

static int compare_vcpus(const void *left, const void *right)
{
	const struct report_thread *a = *(void *const *)left, *b = *(void *const *)right;

	return report_descending(b->pid, a->pid)			 ?:
		       report_descending(b->vcpu->index, a->vcpu->index) ?:
		       report_descending(b->tid, a->tid);
}

static void add_vcpus(json_t *document, struct ktrace_array *vcpus)
{
	json_t *table = json_array();
	size_t i;

	report_set(document, "vcpus", table);
	report_array_sort(vcpus, compare_vcpus);
	for (i = 0; i < vcpus->count; i++) {
		const struct report_thread *thread = vcpus->items[i];
		__u64 total = report_elapsed(thread->vcpu->first, thread->since);
		json_t *row = report_thread_json(thread);

		report_set_number(row, "total", total);
		report_set_times(row, report_layer_names, thread->times.layers, REPORT_NO_LAYER,
				 total);
		report_append(table, row);
	}
}

static json_t *servers_json(const struct report_exit_row *row)
{
	json_t *servers = json_array();
	size_t i;

	for (i = 0; i < REPORT_SERVERS && row->servers[i].name; i++) {
		json_t *server = report_type_json(row->servers[i].name->type);

		report_set_number(server, "count", row->servers[i].count);
		report_set_number(server, "total", row->servers[i].total);
		report_append(servers, server);
	}
	return servers;
}

static int compare_exits(const void *left, const void *right)
{
	const struct report_exit_row *a = *(void *const *)left, *b = *(void *const *)right;

	return report_descending(a->latency.total, b->latency.total) ?:
		       strcmp(a->reason, b->reason)		     ?:
		       report_descending(b->address, a->address);
}

static json_t *exit_json(struct report_exit_row *row, bool is_access,
			 const struct report_detail *detail)
{
	json_t *object = json_object();

	report_set(object, is_access ? "space" : "reason", report_text(row->reason));
	if (is_access) {
		report_set_number(object, "address", row->address);
		report_set(object, "direction", json_string(row->is_write ? "write" : "read"));
	}
	put_latency(object, &row->latency, row->latency.total, detail);
	report_set_number(object, "to_vmm", row->to_vmm);
	report_set(object, "served_by", servers_json(row));
	return object;
}

static void add_exits(json_t *document, const struct ktrace_map *all, bool are_accesses,
		      const struct report_detail *detail)
{
	struct ktrace_array rows = { 0 };
	json_t *table;
	size_t i;

	for (i = 0; i < all->room; i++) {
		struct report_exit_row *row = all->slots[i].value;

		if (row && row->latency.count)
			report_array_add(&rows, row);
	}
	report_array_sort(&rows, compare_exits);
	table = add_table(document, are_accesses ? "accesses" : "exits", &rows, detail);
	for (i = 0; i < rows.count; i++)
		report_append(table, exit_json(rows.items[i], are_accesses, detail));
	ktrace_array_clear(&rows, NULL);
}

void report_add_tables(json_t *document, struct report_survey *survey,
		       const struct report_detail *detail)
{
	report_set_number(document, "events", survey->events);
	report_set_number(document, "lost", survey->lost);
	report_set_number(document, "begin", survey->first);
	report_set_number(document, "duration", report_elapsed(survey->first, survey->last));
	report_set(document, "omitted", json_object());
	add_names(document, "pairs", survey, REPORT_PAIR, detail);
	add_names(document, "flows", survey, REPORT_FLOW, detail);
	add_names(document, "spans", survey, REPORT_SPAN, detail);
	add_names(document, "functions", survey, REPORT_FUNCTION, detail);
	add_vcpus(document, &survey->walk.threads.vcpus);
	add_exits(document, &survey->exits.reasons, false, detail);
	add_exits(document, &survey->exits.accesses, true, detail);
	if (detail->has_pictures)
		report_set(document, "flame", report_flame_json(&survey->walk.spans.stacks));
}
