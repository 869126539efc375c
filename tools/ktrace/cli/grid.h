/* SPDX-License-Identifier: MIT */
/* Text in columns, each as wide as its widest cell. */
#ifndef KTRACE_CLI_GRID_H
#define KTRACE_CLI_GRID_H

#include "analysis/analysis.h"
#include "cli/cli.h"

#define CLI_GRID_MAX_COLUMNS 12

/* Set .columns, and zero the rest. Cells are added row by row. */
struct cli_grid {
	/* A letter each: l or r for the side to align on; L or R if a column of "" or "0" is left out. */
	const char *columns;
	struct ktrace_array cells;
};

CLI_PRINTF(2) void cli_grid_add(struct cli_grid *grid, const char *format, ...);
/* Adds a cell for each part of @titles between two '|'. */
void cli_grid_titles(struct cli_grid *grid, const char *titles);
/* Prints the grid, and frees its cells. */
void cli_grid_print(struct cli_grid *grid, FILE *out, int indent);

/* Prints @text, folded to fit a terminal, with later lines indented as far as @lead is wide. */
void cli_print_folded(FILE *out, const char *lead, const char *text);

#endif
