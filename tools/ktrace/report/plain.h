/* SPDX-License-Identifier: MIT */
/* What the parts of the report's text share. */
#ifndef KTRACE_REPORT_PLAIN_H
#define KTRACE_REPORT_PLAIN_H

#include "cli/grid.h"
#include "cli/values.h"

/* Each adds one cell. */
void report_grid_name(struct cli_grid *grid, const json_t *named);
void report_grid_thread(struct cli_grid *grid, const json_t *thread);

/* plain_request.c; @rank is its place in the list, from 1. */
void report_print_request(FILE *out, const json_t *request, size_t rank);

#endif
