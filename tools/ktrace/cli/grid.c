// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdarg.h>

#include "grid.h"

#define LINE_WIDTH 100
/* A longer cell, such as a C++ name, pushes only its own row aside. */
#define MAX_WIDTH 72

void cli_grid_add(struct cli_grid *grid, const char *format, ...)
{
	va_list arguments;
	char *cell;

	va_start(arguments, format);
	if (vasprintf(&cell, format, arguments) < 0)
		cli_need(NULL);
	va_end(arguments);
	analysis_array_add(&grid->cells, cell);
}

void cli_grid_titles(struct cli_grid *grid, const char *titles)
{
	const char *end;

	do {
		end = strchrnul(titles, '|');
		cli_grid_add(grid, "%.*s", (int)(end - titles), titles);
		titles = end + 1;
	} while (*end);
}

static size_t text_width(const char *text, size_t length)
{
	return cli_print_safe(NULL, text, length);
}

/* 0 for a column that is left out. */
static size_t column_width(const struct cli_grid *grid, size_t column)
{
	size_t count = strlen(grid->columns), width = 1, i;
	bool is_shown = islower((unsigned char)grid->columns[column]);

	for (i = column; i < grid->cells.count; i += count) {
		const char *cell = grid->cells.items[i];

		width = ktrace_max(width, ktrace_min(text_width(cell, strlen(cell)), MAX_WIDTH));
		is_shown |= i >= count && *cell && strcmp(cell, "0");
	}
	return is_shown ? width : 0;
}

static void print_row(const struct cli_grid *grid, FILE *out, void *const *cells,
		      const size_t *widths, size_t blanks)
{
	size_t i;

	for (i = 0; grid->columns[i]; i++) {
		const char *cell = cells[i];
		size_t used = text_width(cell, strlen(cell));
		size_t spare = widths[i] - ktrace_min(used, widths[i]);
		bool is_right = tolower((unsigned char)grid->columns[i]) == 'r';

		if (!widths[i])
			continue;
		blanks += is_right ? spare : 0;
		if (*cell) {
			fprintf(out, "%*s", (int)blanks, "");
			cli_print_safe(out, cell, strlen(cell));
			blanks = 0;
		}
		blanks += (is_right ? 0 : spare) + 2;
	}
	fputc('\n', out);
}

void cli_grid_print(struct cli_grid *grid, FILE *out, int indent)
{
	size_t count = strlen(grid->columns), widths[CLI_GRID_MAX_COLUMNS] = { 0 }, i;

	for (i = 0; i < count; i++)
		widths[i] = column_width(grid, i);
	for (i = 0; i + count <= grid->cells.count; i += count)
		print_row(grid, out, grid->cells.items + i, widths, indent);
	ktrace_array_clear(&grid->cells, free);
}

/* A number stays with its unit. */
static const char *word_end(const char *text)
{
	const char *end = strchrnul(text, ' ');

	return strncmp(end, " µs", strlen(" µs")) ? end : strchrnul(end + 1, ' ');
}

void cli_print_folded(FILE *out, const char *lead, const char *text)
{
	size_t indent = strlen(lead), column = indent;

	fputs(lead, out);
	while (*text) {
		size_t length = word_end(text) - text;

		if (column > indent && column + 1 + text_width(text, length) > LINE_WIDTH) {
			fprintf(out, "\n%*s", (int)indent, "");
			column = indent;
		} else if (column > indent) {
			fputc(' ', out);
			column++;
		}
		column += cli_print_safe(out, text, length);
		text += length + !!text[length];
	}
	fputc('\n', out);
}
