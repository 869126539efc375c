// SPDX-License-Identifier: MIT
/* ktrace list FILE: the events that a trace holds, and how many of each. */
#include <fnmatch.h>
#include <sys/stat.h>

#include "list.h"
#include "cli/grid.h"
#include "cli/values.h"

struct site {
	const struct ktrace_read_type *type;
	__u64 count;
};

/* A span is listed by its begin. */
static const char *const kind_names[KTRACE_READ_LOST + 1] = {
	[KTRACE_READ_INSTANT] = "instant", [KTRACE_READ_PRINT] = "print",
	[KTRACE_READ_COUNTER] = "counter", [KTRACE_READ_BEGIN] = "span",
	[KTRACE_READ_FLOW_BEGIN] = "flow", [KTRACE_READ_FLOW_STEP] = "flow",
	[KTRACE_READ_FLOW_END] = "flow",
};

static const char *const source_names[] = { "user", "kernel", "guest" };

/* A rule stays a rule beside a program or a source file of the same name. */
bool list_is_trace(const char *argument)
{
	struct ktrace_reader *reader;
	struct stat status;
	bool is_trace;

	if (!fnmatch("*.ktrace", argument, 0) || !fnmatch("*.dat", argument, 0))
		return true;
	if (stat(argument, &status) || !S_ISREG(status.st_mode) || !status.st_size)
		return false;
	if (ktrace_reader_new(&reader, NULL))
		cli_need(NULL);
	is_trace = !ktrace_reader_add(reader, argument);
	ktrace_reader_free(reader);
	return is_trace;
}

static void count_event(struct ktrace_array *sites, const struct ktrace_read_type *type)
{
	struct site *site = ktrace_array_get(sites, type->index);

	if (!site) {
		site = analysis_new(struct site);
		site->type = type;
		analysis_array_set(sites, type->index, site);
	}
	site->count++;
}

/* Unused places go last. */
static int compare_sites(const void *left, const void *right)
{
	const struct site *a = *(void *const *)left, *b = *(void *const *)right;
	int order;

	if (!a || !b)
		return !a - !b;
	order = strcmp(a->type->category, b->type->category);
	if (!order)
		order = strcmp(a->type->name, b->type->name);
	return order ?: analysis_descending(b->type->index, a->type->index);
}

static void print_json(const struct site *site)
{
	const struct ktrace_read_type *type = site->type;
	json_t *fields = json_array();
	__u32 i;

	for (i = 0; i < type->nr_fields; i++)
		cli_append(fields, json_pack("{so ss}", "name", cli_json_text(type->fields[i].name),
					     "type", list_type_name(type->fields[i].type)));
	cli_json_print(cli_need(json_pack(
		"{ss so so ss so so so so}", "source", source_names[type->source], "category",
		cli_json_text(type->category), "name", cli_json_text(type->name), "kind",
		kind_names[type->kind], "count", cli_json_count(site->count), "file",
		cli_json_text(type->file), "line", cli_json_count(type->line), "fields", fields)));
}

static void add_row(struct cli_grid *grid, const struct site *site)
{
	const struct ktrace_read_type *type = site->type;
	char *text = NULL;
	size_t length;
	FILE *out = cli_need(open_memstream(&text, &length));
	__u32 i;

	if (*type->file)
		fprintf(out, "%s:%u%s", type->file, type->line, type->nr_fields ? "  " : "");
	for (i = 0; i < type->nr_fields; i++)
		fprintf(out, "%s%s", i ? ", " : "(", type->fields[i].name);
	if (type->nr_fields)
		fputc(')', out);
	fclose(out);
	cli_grid_add(grid, "%s", cli_count(site->count).text);
	cli_grid_add(grid, "%s", source_names[type->source]);
	cli_grid_add(grid, "%s:%s", type->category, type->name);
	cli_grid_add(grid, "%s", kind_names[type->kind]);
	analysis_array_add(&grid->cells, cli_need(text));
}

int list_files(struct cli_reading *reading, int count, char *const *paths, bool is_json)
{
	struct cli_grid grid = { .columns = "rllll" };
	const struct ktrace_read_event *event;
	struct ktrace_array sites = { 0 };
	size_t i;

	if (cli_reading_open(reading, count, paths))
		return EXIT_FAILURE;
	while ((event = cli_reading_next(reading))) {
		if (kind_names[event->type->kind])
			count_event(&sites, event->type);
	}
	analysis_array_sort(&sites, compare_sites);
	for (i = 0; i < sites.count && sites.items[i]; i++) {
		if (is_json)
			print_json(sites.items[i]);
		else
			add_row(&grid, sites.items[i]);
	}
	cli_grid_print(&grid, stdout, 2);
	if (!sites.count && !reading->status)
		cli_note("the trace has no %sevents",
			 cli_reading_is_filtered(reading) ? "such " : "");
	ktrace_array_clear(&sites, free);
	return reading->status;
}
