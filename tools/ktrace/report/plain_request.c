// SPDX-License-Identifier: MIT
/* One of the slowest requests as text: its stages, and its largest gap. */
#include "document.h"
#include "plain.h"

static void add_micros(struct cli_grid *grid, const json_t *row, const char *key)
{
	if (json_is_integer(json_object_get(row, key)))
		cli_grid_add(grid, "%s", cli_micros(cli_get_number(row, key)).text);
	else
		cli_grid_add(grid, "-");
}

static void add_stage_row(struct cli_grid *grid, const json_t *stage, bool is_culprit)
{
	__u64 count = cli_get_number(stage, "count");
	size_t i;

	cli_grid_add(grid, "%c %s%s%s", is_culprit ? '>' : ' ', cli_get_string(stage, "name"),
		     count > 1 ? " x" : "", count > 1 ? cli_count(count).text : "");
	add_micros(grid, stage, "duration");
	add_micros(grid, stage, "median");
	for (i = 0; i <= ANALYSIS_NO_STATE; i++)
		add_micros(grid, stage, analysis_state_names[i]);
	report_grid_thread(grid, json_object_get(stage, "thread"));
	cli_grid_add(grid, "%s", cli_get_string(stage, "where"));
	report_grid_name(grid, json_object_get(stage, "span"));
}

static bool is_culprit(const json_t *request, size_t stage)
{
	return stage == cli_get_number(request, "culprit") &&
	       !json_is_true(json_object_get(request, "ordinary"));
}

static void print_stages(FILE *out, const json_t *request)
{
	struct cli_grid grid = { .columns = "lrrRRRRllL" };
	const json_t *stage;
	size_t i;

	cli_grid_titles(&grid, "  STAGE (µs)|TIME|MEDIAN|RUNNING|RUNNABLE|SLEEPING|"
			       "UNATTRIBUTED|THREAD|WHERE|INSIDE");
	json_array_foreach(json_object_get(request, "stages"), i, stage)
		add_stage_row(&grid, stage, is_culprit(request, i));
	cli_grid_add(&grid, "  total");
	add_micros(&grid, request, "total");
	add_micros(&grid, request, "median");
	cli_grid_titles(&grid, "||||||");
	cli_grid_print(&grid, out, 1);
}

/* The cause's own thread, its holder or its disk say more than the stage's thread does. */
static void add_disk_stage_row(struct cli_grid *grid, const json_t *stage, bool is_marked)
{
	const json_t *cause = json_object_get(stage, "cause");
	const json_t *holder = json_object_get(cause, "holder");

	cli_grid_add(grid, "%c %s", is_marked ? '>' : ' ', cli_get_string(stage, "name"));
	add_micros(grid, stage, "duration");
	add_micros(grid, stage, "median");
	cli_grid_add(grid, "%s", cli_get_string(cause, "kind"));
	if (json_object_get(cause, "device"))
		cli_grid_add(grid, "%s", cli_get_string(cause, "device"));
	else
		report_grid_thread(grid, json_object_get(stage, "thread"));
	if (*cli_get_string(holder, "instance"))
		cli_grid_add(grid, "%s/%llu of %s", cli_get_string(holder, "comm"),
			     cli_get_number(holder, "tid"), cli_get_string(holder, "instance"));
	else if (holder)
		report_grid_thread(grid, holder);
	else
		cli_grid_add(grid, "%s", "");
}

static void print_disk_stages(FILE *out, const json_t *request)
{
	struct cli_grid grid = { .columns = "lrrllL" };
	const json_t *stage;
	size_t i;

	cli_grid_titles(&grid, "  STAGE (µs)|TIME|MEDIAN|MOSTLY|THREAD OR DISK|CPU HELD BY");
	json_array_foreach(json_object_get(request, "stages"), i, stage)
		add_disk_stage_row(&grid, stage, is_culprit(request, i));
	cli_grid_add(&grid, "  total");
	add_micros(&grid, request, "total");
	add_micros(&grid, request, "median");
	cli_grid_titles(&grid, "||");
	cli_grid_print(&grid, out, 1);
}

static void add_event_row(struct cli_grid *grid, const json_t *event, const char *mark)
{
	const char *kind = cli_get_string(event, "kind"), *text = cli_get_string(event, "text");
	bool is_edge = !strcmp(kind, "begin") || !strcmp(kind, "end");

	cli_grid_add(grid, "+%s", cli_micros(cli_get_number(event, "offset")).text);
	cli_grid_add(grid, "%s", mark);
	report_grid_thread(grid, event);
	cli_grid_add(grid, "%s%s%s%s%s", cli_get_string(event, "name"), is_edge ? " " : "",
		     is_edge ? kind : "", *text ? " " : "", text);
}

static void print_gap(FILE *out, const json_t *gap)
{
	__u64 omitted = cli_get_number(gap, "omitted");
	struct cli_grid grid = { .columns = "rlll" };
	const json_t *event;
	size_t i;

	fprintf(out, "\n   Largest gap: %s µs, between %s and %s\n",
		cli_micros(cli_get_number(gap, "duration")).text, cli_get_string(gap, "from"),
		cli_get_string(gap, "to"));
	json_array_foreach(json_object_get(gap, "before"), i, event)
		add_event_row(&grid, event, "");
	json_array_foreach(json_object_get(gap, "inside"), i, event) {
		if (i == REPORT_AROUND && omitted) {
			cli_grid_titles(&grid, "|:|");
			cli_grid_add(&grid, "(%s more)", cli_count(omitted).text);
		}
		add_event_row(&grid, event, ":");
	}
	if (!json_array_size(json_object_get(gap, "inside")))
		cli_grid_titles(&grid, "|:||");
	json_array_foreach(json_object_get(gap, "after"), i, event)
		add_event_row(&grid, event, "");
	cli_grid_print(&grid, out, 5);
}

void report_print_request(FILE *out, const json_t *request, size_t rank)
{
	const char *text = cli_get_string(json_object_get(request, "first"), "text");
	__u64 ts = cli_get_number(request, "ts");
	char lead[24];

	snprintf(lead, sizeof(lead), "%zu. ", rank);
	fputc('\n', out);
	cli_print_folded(out, lead, cli_get_string(request, "headline"));
	cli_print_folded(out, "   ", cli_get_string(request, "verdict"));
	fprintf(out, "   It began at %llu.%06llu%s%s\n\n", ts / 1000000000, ts % 1000000000 / 1000,
		*text ? ": " : ".", text);
	if (json_is_true(json_object_get(request, "found")))
		print_disk_stages(out, request);
	else
		print_stages(out, request);
	if (json_object_get(request, "gap"))
		print_gap(out, json_object_get(request, "gap"));
}
