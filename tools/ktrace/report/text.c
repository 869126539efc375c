// SPDX-License-Identifier: MIT
/* The report as text. */
#include "document.h"
#include "grid.h"

static void add_count(struct report_grid *grid, const json_t *row, const char *key)
{
	report_grid_add(grid, "%s", report_count(report_number(row, key)).text);
}

static void add_duration(struct report_grid *grid, const json_t *row, const char *key)
{
	report_grid_add(grid, "%s", report_duration(report_number(row, key)).text);
}

static void add_micros(struct report_grid *grid, const json_t *row, const char *key)
{
	if (json_is_integer(json_object_get(row, key)))
		report_grid_add(grid, "%s", report_micros(report_number(row, key)).text);
	else
		report_grid_add(grid, "-");
}

static void add_name(struct report_grid *grid, const json_t *named)
{
	const char *to = report_string(named, "to");

	if (named)
		report_grid_add(grid, "%s:%s%s%s%s", report_string(named, "category"),
				report_string(named, "name"), *to ? " -> " : "", to,
				json_object_get(named, "in_guest") ? " (guest)" : "");
	else
		report_grid_add(grid, "%s", "");
}

static void add_thread(struct report_grid *grid, const json_t *thread)
{
	const char *comm = report_string(thread, "comm");

	report_grid_add(grid, "%s%s%llu", comm, *comm ? "/" : "", report_number(thread, "tid"));
}

static void add_spread(struct report_grid *grid, const json_t *row)
{
	const char *about = json_is_true(json_object_get(row, "exact")) ? "" : "~";

	if (!report_number(row, "count")) {
		report_grid_titles(grid, "-|-|-");
		return;
	}
	report_grid_add(grid, "%s%s", about, report_duration(report_number(row, "p50")).text);
	report_grid_add(grid, "%s%s", about, report_duration(report_number(row, "p99")).text);
	add_duration(grid, row, "max");
}

static void add_named_row(struct report_grid *grid, const json_t *row)
{
	add_name(grid, row);
	add_count(grid, row, "count");
	add_duration(grid, row, "total");
	add_duration(grid, row, "self");
	add_spread(grid, row);
	add_count(grid, row, "unfinished");
}

static void add_vcpu_row(struct report_grid *grid, const json_t *row)
{
	size_t i;

	if (json_object_get(row, "vcpu"))
		add_count(grid, row, "vcpu");
	else
		report_grid_add(grid, "?");
	add_thread(grid, row);
	add_duration(grid, row, "total");
	for (i = 0; i <= REPORT_NO_LAYER; i++) {
		__u64 part = report_number(row, report_layer_names[i]);

		if (part)
			report_grid_add(grid, "%s %s", report_duration(part).text,
					report_percent(part, report_number(row, "total")).text);
		else
			report_grid_add(grid, "0");
	}
}

static void add_exit_row(struct report_grid *grid, const json_t *row)
{
	const json_t *servers = json_object_get(row, "served_by"), *server;
	char *names = NULL;
	size_t length, i;
	FILE *out = cli_need(open_memstream(&names, &length));

	if (json_object_get(row, "space"))
		report_grid_add(grid, "%s 0x%llx %s", report_string(row, "space"),
				report_number(row, "address"), report_string(row, "direction"));
	else
		report_grid_add(grid, "%s", report_string(row, "reason"));
	add_count(grid, row, "count");
	add_count(grid, row, "to_vmm");
	add_duration(grid, row, "total");
	add_spread(grid, row);
	json_array_foreach(servers, i, server)
		fprintf(out, "%s%s:%s", i ? ", " : "", report_string(server, "category"),
			report_string(server, "name"));
	if (fclose(out))
		cli_need(NULL);
	report_array_add(&grid->cells, names);
}

#define NAMED_TITLES "|COUNT|TOTAL|SELF|P50|P99|MAX|UNFINISHED"
#define EXIT_TITLES "|COUNT|TO VMM|TOTAL|P50|P99|MAX|SERVED BY"

static const struct table {
	const char *key;
	const char *columns;
	const char *titles;
	void (*add_row)(struct report_grid *grid, const json_t *row);
} tables[] = {
	{ "pairs", "lrrrrrrR", "REQUEST" NAMED_TITLES, add_named_row },
	{ "flows", "lrrrrrrR", "FLOW" NAMED_TITLES, add_named_row },
	{ "spans", "lrrrrrrR", "SPAN" NAMED_TITLES, add_named_row },
	{ "functions", "lrrrrrrR", "FUNCTION" NAMED_TITLES, add_named_row },
	{ "vcpus", "llrrrrrrR", "VCPU|THREAD|TOTAL|GUEST|KVM|VMM|HALTED|PREEMPTED|UNATTRIBUTED",
	  add_vcpu_row },
	{ "exits", "lrrrrrrL", "EXIT REASON" EXIT_TITLES, add_exit_row },
	{ "accesses", "lrrrrrrL", "EXIT ADDRESS" EXIT_TITLES, add_exit_row },
};

static void print_table(FILE *out, const json_t *document, const struct table *table)
{
	__u64 omitted = report_number(json_object_get(document, "omitted"), table->key);
	const json_t *rows = json_object_get(document, table->key), *row;
	struct report_grid grid = { .columns = table->columns };
	size_t i;

	if (!json_array_size(rows))
		return;
	report_grid_titles(&grid, table->titles);
	json_array_foreach(rows, i, row)
		table->add_row(&grid, row);
	fputc('\n', out);
	report_grid_print(&grid, out, 0);
	if (omitted)
		fprintf(out, "... and %s more; --top 0 shows all\n", report_count(omitted).text);
}

static void add_stage_row(struct report_grid *grid, const json_t *stage, bool is_culprit)
{
	__u64 count = report_number(stage, "count");
	size_t i;

	report_grid_add(grid, "%c %s%s%s", is_culprit ? '>' : ' ', report_string(stage, "name"),
			count > 1 ? " x" : "", count > 1 ? report_count(count).text : "");
	add_micros(grid, stage, "duration");
	add_micros(grid, stage, "median");
	for (i = 0; i <= REPORT_NO_STATE; i++)
		add_micros(grid, stage, report_state_names[i]);
	add_thread(grid, json_object_get(stage, "thread"));
	report_grid_add(grid, "%s", report_string(stage, "where"));
	add_name(grid, json_object_get(stage, "span"));
}

static void print_stages(FILE *out, const json_t *request)
{
	struct report_grid grid = { .columns = "lrrRRRRllL" };
	const json_t *stage;
	size_t i;

	report_grid_titles(&grid, "  STAGE (µs)|TIME|MEDIAN|RUNNING|RUNNABLE|SLEEPING|"
				  "UNATTRIBUTED|THREAD|WHERE|INSIDE");
	json_array_foreach(json_object_get(request, "stages"), i, stage)
		add_stage_row(&grid, stage, i == report_number(request, "culprit"));
	report_grid_add(&grid, "  total");
	add_micros(&grid, request, "total");
	add_micros(&grid, request, "median");
	report_grid_titles(&grid, "||||||");
	report_grid_print(&grid, out, 1);
}

static void add_event_row(struct report_grid *grid, const json_t *event, const char *mark)
{
	const char *kind = report_string(event, "kind"), *text = report_string(event, "text");
	bool is_edge = !strcmp(kind, "begin") || !strcmp(kind, "end");

	report_grid_add(grid, "+%s", report_micros(report_number(event, "offset")).text);
	report_grid_add(grid, "%s", mark);
	add_thread(grid, event);
	report_grid_add(grid, "%s%s%s%s%s", report_string(event, "name"), is_edge ? " " : "",
			is_edge ? kind : "", *text ? " " : "", text);
}

static void print_gap(FILE *out, const json_t *gap)
{
	__u64 omitted = report_number(gap, "omitted");
	struct report_grid grid = { .columns = "rlll" };
	const json_t *event;
	size_t i;

	fprintf(out, "\n   Largest gap: %s µs, between %s and %s\n",
		report_micros(report_number(gap, "duration")).text, report_string(gap, "from"),
		report_string(gap, "to"));
	json_array_foreach(json_object_get(gap, "before"), i, event)
		add_event_row(&grid, event, "");
	json_array_foreach(json_object_get(gap, "inside"), i, event) {
		if (i == REPORT_AROUND && omitted) {
			report_grid_titles(&grid, "|:|");
			report_grid_add(&grid, "(%s more)", report_count(omitted).text);
		}
		add_event_row(&grid, event, ":");
	}
	if (!json_array_size(json_object_get(gap, "inside")))
		report_grid_titles(&grid, "|:||");
	json_array_foreach(json_object_get(gap, "after"), i, event)
		add_event_row(&grid, event, "");
	report_grid_print(&grid, out, 5);
}

static void print_request(FILE *out, const json_t *request, size_t rank)
{
	const char *text = report_string(json_object_get(request, "first"), "text");
	__u64 ts = report_number(request, "ts");
	char lead[24];

	snprintf(lead, sizeof(lead), "%zu. ", rank);
	fputc('\n', out);
	report_print_folded(out, lead, report_string(request, "headline"));
	report_print_folded(out, "   ", report_string(request, "verdict"));
	fprintf(out, "   It began at %llu.%06llu%s%s\n\n", ts / 1000000000, ts % 1000000000 / 1000,
		*text ? ": " : ".", text);
	print_stages(out, request);
	if (json_object_get(request, "gap"))
		print_gap(out, json_object_get(request, "gap"));
}

static void print_summary(FILE *out, const json_t *document)
{
	__u64 events = report_number(document, "events"), lost = report_number(document, "lost");
	const json_t *input;
	size_t i;

	json_array_foreach(json_object_get(document, "inputs"), i, input)
		fprintf(out, "%s%s", i ? ", " : "", json_string_value(input));
	fprintf(out, "%s: %s event%s in %s, %s lost\n", i ? "" : "Live producers",
		report_count(events).text, report_plural(events),
		report_duration(report_number(document, "duration")).text,
		lost ? report_count(lost).text : "none");
}

static void print_notes(FILE *out, const json_t *notes)
{
	const json_t *note;
	size_t i;

	if (json_array_size(notes))
		fputs("\nLOST, UNFINISHED OR NOT RECORDED\n", out);
	json_array_foreach(notes, i, note)
		report_print_folded(out, "- ", json_string_value(note));
}

/* The answer stands first. The details come last, where a terminal leaves them in view. */
void report_write_text(FILE *out, const json_t *document)
{
	const json_t *slowest = json_object_get(document, "slowest"), *request;
	size_t i;

	print_summary(out, document);
	request = json_array_get(slowest, 0);
	if (request) {
		fputc('\n', out);
		report_print_folded(out, "", report_string(request, "headline"));
		report_print_folded(out, "", report_string(request, "verdict"));
	}
	for (i = 0; i < KTRACE_ARRAY_SIZE(tables); i++)
		print_table(out, document, &tables[i]);
	print_notes(out, json_object_get(document, "notes"));
	if (request)
		fputs("\nSLOWEST REQUESTS", out);
	json_array_foreach(slowest, i, request)
		print_request(out, request, i + 1);
}
