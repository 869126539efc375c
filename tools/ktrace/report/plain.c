// SPDX-License-Identifier: MIT
/* The report as text. */
#include "document.h"
#include "plain.h"

static void add_count(struct cli_grid *grid, const json_t *row, const char *key)
{
	cli_grid_add(grid, "%s", cli_count(cli_get_number(row, key)).text);
}

static void add_duration(struct cli_grid *grid, const json_t *row, const char *key)
{
	cli_grid_add(grid, "%s", cli_duration(cli_get_number(row, key)).text);
}

void report_grid_name(struct cli_grid *grid, const json_t *named)
{
	const char *to = cli_get_string(named, "to");

	if (named)
		cli_grid_add(grid, "%s:%s%s%s%s", cli_get_string(named, "category"),
			     cli_get_string(named, "name"), *to ? " -> " : "", to,
			     json_object_get(named, "in_guest") ? " (guest)" : "");
	else
		cli_grid_add(grid, "%s", "");
}

void report_grid_thread(struct cli_grid *grid, const json_t *thread)
{
	const char *comm = cli_get_string(thread, "comm");

	if (*comm || cli_get_number(thread, "tid"))
		cli_grid_add(grid, "%s%s%llu", comm, *comm ? "/" : "",
			     cli_get_number(thread, "tid"));
	else
		cli_grid_add(grid, "-");
}

static void add_spread(struct cli_grid *grid, const json_t *row)
{
	const char *about = json_is_true(json_object_get(row, "exact")) ? "" : "~";

	if (!cli_get_number(row, "count")) {
		cli_grid_titles(grid, "-|-|-");
		return;
	}
	cli_grid_add(grid, "%s%s", about, cli_duration(cli_get_number(row, "p50")).text);
	cli_grid_add(grid, "%s%s", about, cli_duration(cli_get_number(row, "p99")).text);
	add_duration(grid, row, "max");
}

static void add_text(struct cli_grid *grid, const json_t *row, const char *key)
{
	cli_grid_add(grid, "%s", cli_get_string(row, key));
}

static void add_share(struct cli_grid *grid, const json_t *times, enum analysis_layer layer)
{
	__u64 part = cli_get_number(times, analysis_layer_names[layer]);

	cli_grid_add(grid, "%s",
		     part ? cli_percent(part, cli_get_number(times, "total")).text : "0");
}

static void add_vm_row(struct cli_grid *grid, const json_t *row)
{
	const json_t *times = json_object_get(row, "vcpu_time");

	add_text(grid, row, "instance");
	add_count(grid, row, "events");
	add_count(grid, row, "lost");
	add_count(grid, row, "count");
	add_spread(grid, row);
	add_count(grid, row, "exits");
	add_share(grid, times, ANALYSIS_GUEST);
	add_share(grid, times, ANALYSIS_VMM);
	add_share(grid, times, ANALYSIS_PREEMPTED);
}

static void add_group_row(struct cli_grid *grid, const json_t *row)
{
	report_grid_name(grid, row);
	add_text(grid, row, "value");
	add_count(grid, row, "count");
	add_duration(grid, row, "total");
	add_spread(grid, row);
}

static void add_level(struct cli_grid *grid, const json_t *row, const char *key)
{
	const json_t *level = json_object_get(row, key);
	json_int_t whole = json_integer_value(level);

	if (json_is_real(level))
		cli_grid_add(grid, "%.6g", json_real_value(level));
	else
		cli_grid_add(grid, "%s%s", whole < 0 ? "-" : "",
			     cli_count(whole < 0 ? -(__u64)whole : (__u64)whole).text);
}

static void add_counter_row(struct cli_grid *grid, const json_t *row)
{
	report_grid_name(grid, row);
	add_text(grid, row, "key");
	add_text(grid, row, "instance");
	cli_grid_add(grid, "%llu", cli_get_number(row, "pid"));
	add_count(grid, row, "count");
	add_level(grid, row, "min");
	add_level(grid, row, "mean");
	add_level(grid, row, "max");
	add_level(grid, row, "last");
}

static void add_named_row(struct cli_grid *grid, const json_t *row)
{
	report_grid_name(grid, row);
	add_count(grid, row, "count");
	add_duration(grid, row, "total");
	add_duration(grid, row, "self");
	add_spread(grid, row);
	add_count(grid, row, "unfinished");
}

static void add_vcpu_row(struct cli_grid *grid, const json_t *row)
{
	size_t i;

	if (json_object_get(row, "vcpu"))
		add_count(grid, row, "vcpu");
	else
		cli_grid_add(grid, "?");
	report_grid_thread(grid, row);
	add_duration(grid, row, "total");
	for (i = 0; i <= ANALYSIS_NO_LAYER; i++) {
		__u64 part = cli_get_number(row, analysis_layer_names[i]);

		if (part)
			cli_grid_add(grid, "%s %s", cli_duration(part).text,
				     cli_percent(part, cli_get_number(row, "total")).text);
		else
			cli_grid_add(grid, "0");
	}
}

static void add_exit_row(struct cli_grid *grid, const json_t *row)
{
	const json_t *servers = json_object_get(row, "served_by"), *server;
	char *names = NULL;
	size_t length, i;
	FILE *out = cli_need(open_memstream(&names, &length));

	if (json_object_get(row, "space"))
		cli_grid_add(grid, "%s 0x%llx %s", cli_get_string(row, "space"),
			     cli_get_number(row, "address"), cli_get_string(row, "direction"));
	else
		cli_grid_add(grid, "%s", cli_get_string(row, "reason"));
	add_count(grid, row, "count");
	add_count(grid, row, "to_vmm");
	add_duration(grid, row, "total");
	add_spread(grid, row);
	json_array_foreach(servers, i, server)
		fprintf(out, "%s%s:%s", i ? ", " : "", cli_get_string(server, "category"),
			cli_get_string(server, "name"));
	if (fclose(out))
		cli_need(NULL);
	analysis_array_add(&grid->cells, names);
}

#define NAMED_TITLES "|COUNT|TOTAL|SELF|P50|P99|MAX|UNFINISHED"
#define EXIT_TITLES "|COUNT|TO VMM|TOTAL|P50|P99|MAX|SERVED BY"

static const struct table {
	const char *key;
	const char *columns;
	const char *titles;
	void (*add_row)(struct cli_grid *grid, const json_t *row);
} tables[] = {
	{ "instances", "lrRrrrrRRRR",
	  "VM|EVENTS|LOST|REQUESTS|P50|P99|MAX|EXITS|GUEST|VMM|PREEMPTED", add_vm_row },
	{ "groups", "llrrrrr", "COUNT|TOTAL|P50|P99|MAX", add_group_row },
	{ "requests", "lrrrrrrR", "REQUEST" NAMED_TITLES, add_named_row },
	{ "pairs", "lrrrrrrR", "REQUEST" NAMED_TITLES, add_named_row },
	{ "flows", "lrrrrrrR", "FLOW" NAMED_TITLES, add_named_row },
	{ "spans", "lrrrrrrR", "SPAN" NAMED_TITLES, add_named_row },
	{ "functions", "lrrrrrrR", "FUNCTION" NAMED_TITLES, add_named_row },
	{ "counters", "lLLrrrrrr", "COUNTER|KEY|VM|PID|COUNT|MIN|MEAN|MAX|LAST", add_counter_row },
	{ "vcpus", "llrrrrrrR", "VCPU|THREAD|TOTAL|GUEST|KVM|VMM|HALTED|PREEMPTED|UNATTRIBUTED",
	  add_vcpu_row },
	{ "exits", "lrrrrrrL", "EXIT REASON" EXIT_TITLES, add_exit_row },
	{ "accesses", "lrrrrrrL", "EXIT ADDRESS" EXIT_TITLES, add_exit_row },
};

static bool has_many_vms(const json_t *document)
{
	return json_array_size(json_object_get(document, "instances")) > 1;
}

/* Among many VMs, these tables have rows of each, and a first column says whose. */
static bool needs_vm_column(const json_t *document, const struct table *table)
{
	return has_many_vms(document) &&
	       (!strcmp(table->key, "requests") || table->add_row == add_vcpu_row);
}

static void print_table(FILE *out, const json_t *document, const struct table *table)
{
	__u64 omitted = cli_get_number(json_object_get(document, "omitted"), table->key);
	const json_t *rows = json_object_get(document, table->key), *row;
	bool names_vms = needs_vm_column(document, table);
	char columns[CLI_GRID_MAX_COLUMNS + 1];
	struct cli_grid grid = { .columns = columns };
	size_t i;

	if (!json_array_size(rows) || (table->add_row == add_vm_row && !has_many_vms(document)))
		return;
	snprintf(columns, sizeof(columns), "%s%s", names_vms ? "l" : "", table->columns);
	if (names_vms)
		cli_grid_titles(&grid, "VM");
	if (table->add_row == add_group_row) {
		cli_grid_titles(&grid, "NAME");
		add_text(&grid, document, "by");
	}
	cli_grid_titles(&grid, table->titles);
	json_array_foreach(rows, i, row) {
		if (names_vms)
			add_text(&grid, row, "instance");
		table->add_row(&grid, row);
	}
	fputc('\n', out);
	cli_grid_print(&grid, out, 0);
	if (omitted)
		fprintf(out, "... and %s more; --top 0 shows all\n", cli_count(omitted).text);
}

static void print_summary(FILE *out, const json_t *document)
{
	__u64 events = cli_get_number(document, "events"), lost = cli_get_number(document, "lost");
	const json_t *input;
	size_t i;

	json_array_foreach(json_object_get(document, "inputs"), i, input)
		fprintf(out, "%s%s", i ? ", " : "", json_string_value(input));
	fprintf(out, "%s: %s event%s in %s, ", i ? "" : "Live producers", cli_count(events).text,
		cli_plural(events), cli_duration(cli_get_number(document, "duration")).text);
	if (!json_is_true(json_object_get(document, "parts_missing")) &&
	    !json_is_true(json_object_get(document, "damaged")))
		fprintf(out, "%s lost\n", lost ? cli_count(lost).text : "none");
	else if (lost)
		fprintf(out, "%s lost, and more are missing\n", cli_count(lost).text);
	else
		fputs("and some are missing\n", out);
}

static void add_change_row(struct cli_grid *grid, const json_t *row)
{
	json_int_t effect = json_integer_value(json_object_get(row, "effect"));
	const json_t *runs[] = { json_object_get(row, "after"), json_object_get(row, "before") };
	const char *kind = cli_get_string(row, "kind"), *name = cli_get_string(row, "name");
	const char *of = cli_get_string(row, "of"), *instance = cli_get_string(row, "instance");
	static const char *const keys[] = { "p50", "p99" };
	size_t i;

	add_text(grid, row, "change");
	cli_grid_add(grid, "%s%s", effect < 0 ? "-" : "+", cli_duration(llabs(effect)).text);
	add_count(grid, runs[0], "count");
	add_count(grid, runs[1], "count");
	for (i = 0; i < 2 * KTRACE_ARRAY_SIZE(keys); i++) {
		if (cli_get_number(runs[i % 2], "count"))
			add_duration(grid, runs[i % 2], keys[i / 2]);
		else
			cli_grid_add(grid, "-");
	}
	if (*instance)
		cli_grid_add(grid, "%s %s, of vm \"%s\"", kind, name, instance);
	else
		cli_grid_add(grid, "%s %s%s%s", kind, name, *of ? ", of " : "", of);
}

static void print_baseline(FILE *out, const json_t *document, const json_t *baseline)
{
	__u64 omitted = cli_get_number(json_object_get(document, "omitted"), "changes");
	const json_t *rows = json_object_get(baseline, "changes"), *row;
	struct cli_grid grid = { .columns = "lrrrrrrrl" };
	size_t i;

	fputs("Baseline: ", out);
	print_summary(out, baseline);
	fputc('\n', out);
	cli_print_folded(out, "", cli_get_string(baseline, "verdict"));
	if (!json_array_size(rows))
		return;
	cli_grid_titles(&grid, "CHANGE|EFFECT|COUNT|WAS|P50|WAS|P99|WAS|WHAT");
	json_array_foreach(rows, i, row)
		add_change_row(&grid, row);
	fputc('\n', out);
	cli_grid_print(&grid, out, 0);
	if (omitted)
		fprintf(out, "... and %s more; --top 0 shows all\n", cli_count(omitted).text);
}

static void print_notes(FILE *out, const char *heading, const json_t *notes)
{
	const json_t *note;
	size_t i;

	if (json_array_size(notes))
		fprintf(out, "\n%s\n", heading);
	json_array_foreach(notes, i, note)
		cli_print_folded(out, "- ", json_string_value(note));
}

/* The answer stands first. The details come last, where a terminal leaves them in view. */
void report_write_text(FILE *out, const json_t *document)
{
	const json_t *slowest = json_object_get(document, "slowest"), *request;
	size_t i;

	print_summary(out, document);
	if (json_object_get(document, "baseline"))
		print_baseline(out, document, json_object_get(document, "baseline"));
	request = json_array_get(slowest, 0);
	if (request) {
		fputc('\n', out);
		cli_print_folded(out, "", cli_get_string(request, "headline"));
		cli_print_folded(out, "", cli_get_string(request, "verdict"));
	}
	for (i = 0; i < KTRACE_ARRAY_SIZE(tables); i++)
		print_table(out, document, &tables[i]);
	print_notes(out, "HOW IT WAS RECORDED", json_object_get(document, "about"));
	print_notes(out, "LOST, UNFINISHED OR NOT RECORDED", json_object_get(document, "notes"));
	if (request)
		fputs("\nSLOWEST REQUESTS", out);
	json_array_foreach(slowest, i, request)
		report_print_request(out, request, i + 1);
}
