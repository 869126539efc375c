// SPDX-License-Identifier: MIT
/* The document's tables: names, vCPUs and exits. */
#include "document.h"

const char *report_kind_name(const struct analysis_name *name)
{
	static const char *const names[] = { "span", "function", "flow", "pair" };

	return name->kind == ANALYSIS_FOUND ? name->found_kind : names[name->kind];
}

json_t *report_name_json(const struct analysis_name *name, const struct analysis_config *question)
{
	json_t *object = cli_type_json(name->type);

	if (name->type->source == KTRACE_READ_GUEST)
		cli_set(object, "in_guest", json_true());
	if (name->kind == ANALYSIS_FOUND)
		cli_set(object, "kind", json_string(name->found_kind));
	if (name->instance)
		cli_set_instance(object, name->instance);
	if (name->kind == ANALYSIS_PAIR)
		cli_set(object, "to", cli_json_escaped(question->pairing.to));
	return object;
}

/* What a reader of the page can sort a table by. */
enum column {
	BY_COUNT,
	BY_TOTAL,
	BY_P50,
	BY_P99,
	BY_MAX,
	BY_SELF,
	BY_UNFINISHED,
	BY_TO_VMM,
	NR_COLUMNS,
};

/* 0 in a column that the row's table does not have. */
typedef __u64 figure_fn(void *row, enum column column);

static __u64 latency_figure(struct analysis_latency *latency, enum column column)
{
	if (column == BY_P50 || column == BY_P99)
		return analysis_latency_percentile(latency, column == BY_P50 ? 50 : 99);
	if (column == BY_COUNT)
		return latency->count;
	if (column == BY_TOTAL)
		return latency->total;
	return column == BY_MAX ? latency->max : 0;
}

static __u64 name_figure(void *row, enum column column)
{
	struct analysis_name *name = row;

	if (column == BY_TOTAL)
		return name->total;
	if (column == BY_SELF)
		return name->self;
	if (column == BY_UNFINISHED)
		return analysis_name_unfinished(name);
	return latency_figure(&name->latency, column);
}

static __u64 exit_figure(void *row, enum column column)
{
	struct analysis_exit_row *exit = row;

	return column == BY_TO_VMM ? exit->to_vmm : latency_figure(&exit->latency, column);
}

struct ranked_row {
	__u64 figure;
	size_t place;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;

	return analysis_descending(a->figure, b->figure) ?: analysis_descending(b->place, a->place);
}

/* Keeps the first @limit of @rows, and the top @limit of every column, in the order they have. */
static void keep_top_rows(struct ktrace_array *rows, size_t limit, figure_fn *figure)
{
	struct ranked_row *ranks = cli_need(calloc(rows->count, sizeof(*ranks)));
	bool *is_top = cli_need(calloc(rows->count, sizeof(*is_top)));
	enum column column;
	size_t kept = limit, i;

	for (column = 0; column < NR_COLUMNS; column++) {
		for (i = 0; i < rows->count; i++)
			ranks[i] = (struct ranked_row){ figure(rows->items[i], column), i };
		qsort(ranks, rows->count, sizeof(*ranks), compare_ranks);
		for (i = 0; i < limit && ranks[i].figure; i++)
			is_top[ranks[i].place] = true;
	}
	for (i = limit; i < rows->count; i++) {
		if (is_top[i])
			rows->items[kept++] = rows->items[i];
	}
	rows->count = kept;
	free(is_top);
	free(ranks);
}

/* Adds an empty table, and cuts @rows to what it may hold. */
static json_t *add_table(json_t *document, const char *key, struct ktrace_array *rows,
			 figure_fn *figure, const struct report_detail *detail)
{
	json_t *table = json_array();
	size_t count = rows->count;

	cli_set(document, key, table);
	if (!detail->rows || count <= detail->rows)
		return table;
	if (detail->has_pictures)
		keep_top_rows(rows, detail->rows, figure);
	else
		rows->count = detail->rows;
	if (rows->count < count)
		cli_set_number(json_object_get(document, "omitted"), key, count - rows->count);
	return table;
}

static int compare_names(const void *left, const void *right)
{
	const struct analysis_name *a = *(void *const *)left, *b = *(void *const *)right;

	return analysis_descending(a->total, b->total) ?: analysis_descending(b->index, a->index);
}

static void add_names(json_t *document, const char *key, struct analysis *totals,
		      enum analysis_kind kind, const struct report_detail *detail)
{
	struct ktrace_array names = { 0 };
	json_t *table;
	size_t i;

	for (i = 0; i < totals->names.all.count; i++) {
		struct analysis_name *name = totals->names.all.items[i];

		if (name->kind == kind && (name->begun || name->unbegun))
			analysis_array_add(&names, name);
	}
	analysis_array_sort(&names, compare_names);
	table = add_table(document, key, &names, name_figure, detail);
	for (i = 0; i < names.count; i++) {
		struct analysis_name *name = names.items[i];
		json_t *row = report_name_json(name, &totals->config);

		report_put_latency(row, &name->latency, detail);
		cli_set_number(row, "total", name->total);
		cli_set_number(row, "self", name->self);
		cli_set_number(row, "unfinished", analysis_name_unfinished(name));
		cli_append(table, row);
	}
	ktrace_array_clear(&names, NULL);
}

static int compare_vcpus(const void *left, const void *right)
{
	const struct analysis_thread *a = *(void *const *)left, *b = *(void *const *)right;

	return analysis_descending(b->pid, a->pid)			   ?:
		       analysis_descending(b->vcpu->index, a->vcpu->index) ?:
		       analysis_descending(b->tid, a->tid);
}

static void add_vcpus(json_t *document, struct analysis_threads *threads)
{
	struct ktrace_array *vcpus = &threads->vcpus;
	json_t *table = json_array();
	size_t i;

	cli_set(document, "vcpus", table);
	analysis_array_sort(vcpus, compare_vcpus);
	for (i = 0; i < vcpus->count; i++) {
		const struct analysis_thread *thread = vcpus->items[i];
		__u64 total = analysis_elapsed(thread->vcpu->first, thread->since);
		json_t *row = cli_thread_json(thread);

		cli_set_instance(row, analysis_threads_instance(threads, thread));
		cli_set_number(row, "total", total);
		cli_set_times(row, analysis_layer_names, thread->times.layers, ANALYSIS_NO_LAYER,
			      total);
		cli_append(table, row);
	}
}

static json_t *servers_json(const struct analysis_exit_row *row)
{
	json_t *servers = json_array();
	size_t i;

	for (i = 0; i < ANALYSIS_SERVERS && row->servers[i].name; i++) {
		json_t *server = cli_type_json(row->servers[i].name->type);

		cli_set_number(server, "count", row->servers[i].count);
		cli_set_number(server, "total", row->servers[i].total);
		cli_append(servers, server);
	}
	return servers;
}

static int compare_exits(const void *left, const void *right)
{
	const struct analysis_exit_row *a = *(void *const *)left, *b = *(void *const *)right;

	return analysis_descending(a->latency.total, b->latency.total) ?:
		       strcmp(a->reason, b->reason)		       ?:
		       analysis_descending(b->address, a->address);
}

static json_t *exit_json(struct analysis_exit_row *row, bool is_access,
			 const struct report_detail *detail)
{
	json_t *object = json_object();

	cli_set(object, is_access ? "space" : "reason", cli_json_escaped(row->reason));
	if (is_access) {
		cli_set_number(object, "address", row->address);
		cli_set(object, "direction", json_string(row->is_write ? "write" : "read"));
	}
	report_put_latency(object, &row->latency, detail);
	cli_set_number(object, "to_vmm", row->to_vmm);
	cli_set(object, "served_by", servers_json(row));
	return object;
}

static void add_exits(json_t *document, const struct ktrace_map *all, bool are_accesses,
		      const struct report_detail *detail)
{
	struct ktrace_array rows = { 0 };
	json_t *table;
	size_t i;

	for (i = 0; i < all->room; i++) {
		struct analysis_exit_row *row = all->slots[i].value;

		if (row && row->latency.count)
			analysis_array_add(&rows, row);
	}
	analysis_array_sort(&rows, compare_exits);
	table = add_table(document, are_accesses ? "accesses" : "exits", &rows, exit_figure,
			  detail);
	for (i = 0; i < rows.count; i++)
		cli_append(table, exit_json(rows.items[i], are_accesses, detail));
	ktrace_array_clear(&rows, NULL);
}

void report_add_tables(json_t *document, struct analysis *totals,
		       const struct report_detail *detail)
{
	cli_set_number(document, "events", totals->ordinal - totals->nr_losses);
	cli_set_number(document, "lost", totals->lost);
	cli_set_number(document, "begin", totals->first);
	cli_set_number(document, "duration", analysis_elapsed(totals->first, totals->last));
	cli_set(document, "omitted", json_object());
	add_names(document, "requests", totals, ANALYSIS_FOUND, detail);
	add_names(document, "pairs", totals, ANALYSIS_PAIR, detail);
	add_names(document, "flows", totals, ANALYSIS_FLOW, detail);
	add_names(document, "spans", totals, ANALYSIS_SPAN, detail);
	add_names(document, "functions", totals, ANALYSIS_FUNCTION, detail);
	add_vcpus(document, &totals->threads);
	add_exits(document, &totals->exits.reasons, false, detail);
	add_exits(document, &totals->exits.accesses, true, detail);
	if (detail->has_pictures)
		cli_set(document, "flame", report_flame_json(&totals->stacks));
}
