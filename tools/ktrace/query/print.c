// SPDX-License-Identifier: MIT
/* A query's rows as an aligned table, as CSV or as lines of JSON. */
#include "cli/json_text.h"
#include "common/abi/schema.h"
#include "query.h"

/* The aligned table is printed so many rows at a time, and its columns can only grow. */
#define PAGE_ROWS 4096

struct printer {
	sqlite3_stmt *statement;
	enum query_format format;
	int nr_columns;
	struct ktrace_text text;
	struct ktrace_array page; /* the cells that wait to be aligned */
	struct column {
		size_t width;
		bool is_number;
	} * columns;
};

static void write_text(struct printer *printer, const char *text, size_t length)
{
	if (printer->format == QUERY_JSON)
		ktrace_json_string(&printer->text, text, length);
	else if (printer->format == QUERY_CSV)
		cli_csv_text(&printer->text, text, length);
	else
		ktrace_text_escaped(&printer->text, text, length);
}

static void write_name(struct printer *printer, int column)
{
	const char *name = sqlite3_column_name(printer->statement, column);

	if (printer->format == QUERY_CSV &&
	    !name[strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")])
		ktrace_text_string(&printer->text, name);
	else
		write_text(printer, name, strlen(name));
}

static void write_value(struct printer *printer, int column)
{
	sqlite3_stmt *statement = printer->statement;
	int type = sqlite3_column_type(statement, column);
	struct ktrace_read_value value = { 0 };

	if (type == SQLITE_INTEGER) {
		ktrace_text_signed(&printer->text, sqlite3_column_int64(statement, column));
	} else if (type == SQLITE_FLOAT) {
		value.d = sqlite3_column_double(statement, column);
		ktrace_json_value(&printer->text, KTRACE_TYPE_DOUBLE, &value);
	} else if (type != SQLITE_NULL) {
		const char *text = sqlite3_column_blob(statement, column);

		write_text(printer, text ?: "", sqlite3_column_bytes(statement, column));
	} else if (printer->format == QUERY_JSON) {
		ktrace_text_string(&printer->text, "null");
	}
	printer->columns[column].is_number |= type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static void print_page(struct printer *printer)
{
	for (size_t i = 0; i < printer->page.count; i++) {
		const struct column *column = &printer->columns[i % printer->nr_columns];
		bool is_last = (i + 1) % printer->nr_columns == 0;
		const char *cell = printer->page.items[i];
		int gap = (int)(column->width - cli_print_safe(NULL, cell, strlen(cell)));

		if (column->is_number)
			printf("%*s%s", gap, "", cell);
		else
			printf("%s%*s", cell, is_last ? 0 : gap, "");
		fputs(is_last ? "\n" : "  ", stdout);
	}
	ktrace_array_clear(&printer->page, free);
}

static void end_cell(struct printer *printer, int at)
{
	struct ktrace_text *text = &printer->text;
	struct column *column = &printer->columns[at];

	if (text->cut)
		exit(cli_error("one value takes more than %u MiB", CLI_ROW_ROOM >> 20));
	if (printer->format == QUERY_TEXT) {
		size_t width = cli_print_safe(NULL, text->data, text->length);

		column->width = ktrace_max(column->width, width);
		if (ktrace_array_add(&printer->page, cli_need(strndup(text->data, text->length))))
			cli_need(NULL);
	} else {
		fwrite(text->data, 1, text->length, stdout);
		if (at + 1 < printer->nr_columns)
			putchar(',');
		else
			puts(printer->format == QUERY_JSON ? "}" : "");
	}
	text->length = 0;
}

static void print_heading(struct printer *printer)
{
	for (int i = 0; printer->format != QUERY_JSON && i < printer->nr_columns; i++) {
		write_name(printer, i);
		end_cell(printer, i);
	}
}

static void print_row(struct printer *printer)
{
	cli_progress_hide();
	for (int i = 0; i < printer->nr_columns; i++) {
		if (printer->format == QUERY_JSON) {
			ktrace_text_string(&printer->text, i ? "" : "{");
			write_name(printer, i);
			ktrace_text_char(&printer->text, ':');
		}
		write_value(printer, i);
		end_cell(printer, i);
	}
	if (printer->page.count >= (size_t)PAGE_ROWS * printer->nr_columns)
		print_page(printer);
}

int query_print(sqlite3_stmt *statement, enum query_format format)
{
	struct printer printer = {
		.statement = statement,
		.format = format,
		.nr_columns = sqlite3_column_count(statement),
		.text = { .data = cli_need(malloc(CLI_ROW_ROOM)), .room = CLI_ROW_ROOM },
	};
	int result = sqlite3_step(statement);

	printer.columns = cli_need(calloc(printer.nr_columns, sizeof(*printer.columns)));
	cli_progress_hide();
	if (result == SQLITE_ROW || result == SQLITE_DONE)
		print_heading(&printer);
	for (; result == SQLITE_ROW && !ferror(stdout); result = sqlite3_step(statement))
		print_row(&printer);
	cli_progress_hide();
	print_page(&printer);
	free(printer.columns);
	free(printer.text.data);
	if (result != SQLITE_ROW && result != SQLITE_DONE)
		return cli_error("%s", sqlite3_errmsg(sqlite3_db_handle(statement)));
	return 0;
}
