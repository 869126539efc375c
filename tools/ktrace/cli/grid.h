/* SPDX-License-Identifier: MIT */
/* Text in columns, each as wide as its widest cell. */
#ifndef KTRACE_CLI_GRID_H
#define KTRACE_CLI_GRID_H

#include "analysis/analysis.h"
#include "cli/cli.h"

#define REPORT_MAX_COLUMNS 12

/* Set .columns, and zero the rest. Cells are added row by row. */
struct report_grid {
	/* A letter each: l or r for the side to align on; L or R if a column of "" or "0" is left out. */
	const char *columns;
	struct ktrace_array cells;
};

CLI_PRINTF(2) void report_grid_add(struct report_grid *grid, const char *format, ...);
/* Adds a cell for each part of @titles between two '|'. */
void report_grid_titles(struct report_grid *grid, const char *titles);
/* Prints the grid, and frees its cells. */
void report_grid_print(struct report_grid *grid, FILE *out, int indent);

/* Prints @text, folded to fit a terminal, with later lines indented as far as @lead is wide. */
void report_print_folded(FILE *out, const char *lead, const char *text);

#endif
