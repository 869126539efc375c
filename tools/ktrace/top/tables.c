// SPDX-License-Identifier: MIT
#include "cli/grid.h"
#include "tables.h"

#define SECOND 1e9
#define GAP 2
#define MIN_NAME_WIDTH 12
#define MAX_NAME_WIDTH 72

enum unit {
	NAME,
	CAUSE,
	COUNT,
	RATE,
	DURATION,
	SHARE, /* of the vCPUs' time */
};

struct column {
	const char *title;
	const char *key;
	enum unit unit;
	int rank; /* where room is short, the highest is left out first */
};

/* Each table starts with a name, and ends with a zeroed column. */
static const struct column vm_columns[TOP_NR_COLUMNS + 1] = {
	{ "VM", "instance", NAME, 0 },	   { "EVENTS/s", "events", RATE, 7 },
	{ "REQ/s", "requests", RATE, 2 },  { "P50", "p50", DURATION, 6 },
	{ "P99", "p99", DURATION, 1 },	   { "LOST", "lost", COUNT, 3 },
	{ "EXITS/s", "exits", RATE, 4 },   { "GUEST", "guest", SHARE, 8 },
	{ "KVM", "kvm", SHARE, 10 },	   { "VMM", "vmm", SHARE, 9 },
	{ "HALTED", "halted", SHARE, 11 }, { "PREEMPTED", "preempted", SHARE, 5 },
};

static const struct column slowest_columns[] = {
	{ "SLOWEST REQUESTS", "name", NAME, 0 },
	{ "TOOK", "duration", DURATION, 1 },
	{ "CAUSE", "cause", CAUSE, 2 },
	{ 0 },
};

/* clang-format off */
#define LATENCY_COLUMNS \
	{ "COUNT", "count", COUNT, 2 }, { "TOTAL", "total", DURATION, 3 }, \
	{ "P50", "p50", DURATION, 5 }, { "P99", "p99", DURATION, 1 }, { "MAX", "max", DURATION, 4 }
/* clang-format on */

static const struct column span_columns[] = { { "SPANS", "name", NAME, 0 },
					      LATENCY_COLUMNS,
					      { 0 } };
static const struct column exit_columns[] = { { "EXITS", "reason", NAME, 0 },
					      LATENCY_COLUMNS,
					      { 0 } };

struct table {
	const struct column *columns;
	const json_t *rows;
	const json_t *frame;
	size_t width;
	int kept; /* a column that is never left out */
};

int top_parse_column(const char *key)
{
	const char *keys[TOP_NR_COLUMNS + 1];
	int i;

	for (i = 0; i <= TOP_NR_COLUMNS; i++)
		keys[i] = vm_columns[i].key;
	return cli_parse_choice("--sort", key, keys);
}

const char *top_column_key(int column)
{
	return vm_columns[column].key;
}

static const json_t *value_of(const json_t *row, const struct column *column)
{
	return json_object_get(column->unit == SHARE ? json_object_get(row, "vcpu_time") : row,
			       column->key);
}

static bool has_values(const json_t *rows, const struct column *column)
{
	size_t i;

	for (i = 0; i < json_array_size(rows); i++) {
		if (value_of(json_array_get(rows, i), column))
			return true;
	}
	return false;
}

bool top_has_column(const json_t *frame, int column)
{
	return has_values(json_object_get(frame, "vms"), &vm_columns[column]);
}

/* A percentage for a share, and -1 for a figure that is not known. */
static double figure_of(const json_t *row, const struct column *column)
{
	const json_t *value = value_of(row, column);

	if (!value)
		return -1;
	if (column->unit != SHARE)
		return json_number_value(value);
	return 100 * json_number_value(value) /
	       (double)cli_get_number(json_object_get(row, "vcpu_time"), "total");
}

static int compare_vms(const void *left, const void *right, void *context)
{
	const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
	const struct top_order *order = context;
	double first = figure_of(a, &vm_columns[order->column]);
	double second = figure_of(b, &vm_columns[order->column]);
	int result = (first < second) - (first > second);

	if (!result)
		result = strverscmp(cli_get_string(a, "instance"), cli_get_string(b, "instance"));
	return order->is_reversed ? -result : result;
}

void top_sort(json_t *frame, struct top_order order)
{
	json_t *rows = json_object_get(frame, "vms"), *sorted = cli_need(json_array());
	size_t count = json_array_size(rows), i;
	json_t **vms = cli_need(calloc(count + 1, sizeof(*vms)));

	for (i = 0; i < count; i++)
		vms[i] = json_array_get(rows, i);
	qsort_r(vms, count, sizeof(*vms), compare_vms, &order);
	for (i = 0; i < count; i++)
		cli_append(sorted, json_incref(vms[i]));
	cli_set(frame, "vms", sorted);
	free(vms);
}

static size_t text_width(const char *text)
{
	return cli_print_safe(NULL, text, strlen(text));
}

/* A long name loses its middle, since the names of a fleet often differ only at one end. */
static char *name_text(const json_t *row, const struct column *column, size_t width)
{
	const char *category = cli_get_string(row, "category");
	char *text = cli_format("%s%s%s", category, *category ? ":" : "",
				cli_get_string(row, column->key));
	size_t length = strlen(text), kept = ktrace_min(length, width) / 2;
	char *shown = cli_format("%s", text);

	while (text_width(shown) > width && kept--) {
		size_t head = kept, tail = length - kept;

		while ((text[head] & 0xc0) == 0x80)
			head--;
		while ((text[tail] & 0xc0) == 0x80)
			tail++;
		free(shown);
		shown = cli_format("%.*s~%s", (int)head, text, text + tail);
	}
	free(text);
	return shown;
}

static char *cause_text(const json_t *cause)
{
	const char *comm = cli_get_string(json_object_get(cause, "thread"), "comm");

	return cli_format("%s for %s%s%s", cli_get_string(cause, "kind"),
			  cli_duration(cli_get_number(cause, "duration")).text,
			  *comm ? ", thread " : "", comm);
}

static char *cell_text(const struct table *table, const json_t *row, const struct column *column)
{
	double figure = figure_of(row, column);
	size_t name_width = ktrace_min(table->width / 3, MAX_NAME_WIDTH);

	if (!value_of(row, column))
		return cli_format("-");
	switch (column->unit) {
	case NAME:
		return name_text(row, column, ktrace_max(name_width, MIN_NAME_WIDTH));
	case CAUSE:
		return cause_text(value_of(row, column));
	case DURATION:
		return cli_format("%s", cli_duration((__u64)figure).text);
	case SHARE:
		return cli_format("%.0f%%", figure);
	case RATE:
		figure *= SECOND / (double)cli_get_number(table->frame, "duration");
		if (figure > 0 && figure < 1)
			return cli_format("%.2f", figure);
		return cli_format("%s", cli_count((__u64)(figure + 0.5)).text);
	default:
		return cli_format("%s", cli_count((__u64)figure).text);
	}
}

static size_t column_width(const struct table *table, const struct column *column)
{
	size_t width = strlen(column->title), i;

	for (i = 0; i < json_array_size(table->rows); i++) {
		char *text = cell_text(table, json_array_get(table->rows, i), column);

		width = ktrace_max(width, text_width(text));
		free(text);
	}
	return width;
}

/* Returns a bit for each column that has figures and finds room. */
static unsigned int choose_columns(const struct table *table)
{
	const struct column *columns = table->columns;
	unsigned int chosen = 1 | 1U << table->kept;
	size_t used = column_width(table, columns);
	int rank, i;

	if (table->kept)
		used += GAP + column_width(table, &columns[table->kept]);
	for (rank = 1; rank < TOP_NR_COLUMNS; rank++) {
		for (i = 0; columns[i].title && columns[i].rank != rank; i++)
			continue;
		if (!columns[i].title || i == table->kept || !has_values(table->rows, &columns[i]))
			continue;
		used += GAP + column_width(table, &columns[i]);
		if (used <= table->width)
			chosen |= 1U << i;
	}
	return chosen;
}

static void print_table(FILE *out, const struct table *table)
{
	const struct column *shown[TOP_NR_COLUMNS];
	unsigned int chosen = choose_columns(table);
	char sides[TOP_NR_COLUMNS + 1] = "";
	struct cli_grid grid = { .columns = sides };
	size_t count = 0, row, i;

	for (i = 0; table->columns[i].title; i++) {
		if (!(chosen >> i & 1))
			continue;
		sides[count] = table->columns[i].unit <= CAUSE ? 'l' : 'r';
		shown[count++] = &table->columns[i];
		cli_grid_add(&grid, "%s", table->columns[i].title);
	}
	for (row = 0; row < json_array_size(table->rows); row++) {
		for (i = 0; i < count; i++)
			analysis_array_add(&grid.cells,
					   cell_text(table, json_array_get(table->rows, row),
						     shown[i]));
	}
	cli_grid_print(&grid, out, 0);
}

void top_print_heading(FILE *out, const json_t *frame, struct top_order order)
{
	size_t count = json_array_size(json_object_get(frame, "vms"));
	__u64 lost = cli_get_number(frame, "lost");

	fprintf(out, "%zu VM%s, ", count, cli_plural(count));
	if (lost)
		fprintf(out, "%s kernel event%s lost, ", cli_count(lost).text, cli_plural(lost));
	fprintf(out, "by %s%s, %s from %.3f\n", top_column_key(order.column),
		order.is_reversed ? " reversed" : "",
		cli_duration(cli_get_number(frame, "duration")).text,
		(double)cli_get_number(frame, "ts") / SECOND);
}

void top_print_vms(FILE *out, const json_t *frame, struct top_order order, size_t width)
{
	const json_t *vms = json_object_get(frame, "vms");

	if (json_array_size(vms))
		print_table(out, &(struct table){ vm_columns, vms, frame, width, order.column });
	else
		fputs("No VM has had events. 'ktrace status' says why.\n", out);
}

static void print_part(FILE *out, const struct table *table)
{
	if (!json_array_size(table->rows))
		return;
	fputc('\n', out);
	print_table(out, table);
}

void top_print_details(FILE *out, const json_t *frame, const json_t *vm, size_t width)
{
	const json_t *times = json_object_get(vm, "vcpu_time");
	size_t i;

	cli_print_column(out, cli_get_string(vm, "instance"), 0);
	fprintf(out, " (pid %llu)\n%s events, %s lost, %s of those to a rate cap\n",
		cli_get_number(vm, "pid"), cli_count(cli_get_number(vm, "events")).text,
		cli_count(cli_get_number(vm, "lost")).text,
		cli_count(cli_get_number(vm, "capped")).text);
	print_part(out, &(struct table){ slowest_columns, json_object_get(vm, "slowest"), frame,
					 width, 0 });
	print_part(out,
		   &(struct table){ span_columns, json_object_get(vm, "spans"), frame, width, 0 });
	print_part(out, &(struct table){ exit_columns, json_object_get(vm, "exit_reasons"), frame,
					 width, 0 });
	if (times)
		fputs("\nVCPU TIME\n", out);
	for (i = 0; times && i <= ANALYSIS_NO_LAYER; i++) {
		__u64 time = cli_get_number(times, analysis_layer_names[i]);

		fprintf(out, "%-13s%7s\n", analysis_layer_names[i],
			cli_percent(time, cli_get_number(times, "total")).text);
	}
}
