/* SPDX-License-Identifier: MIT */
/* A frame as text, in which all traced text is escaped. */
#ifndef KTRACE_TOP_TABLES_H
#define KTRACE_TOP_TABLES_H

#include "cli/values.h"

#define TOP_NR_COLUMNS 12
#define TOP_COLUMN_P99 4
#define TOP_ANY_WIDTH 1000

struct top_order {
	int column;
	bool is_reversed;
};

/* Ends the program with a usage error unless @key names a column. */
int top_parse_column(const char *key);
const char *top_column_key(int column);
/* Whether a VM of @frame has a figure in @column. */
bool top_has_column(const json_t *frame, int column);
void top_sort(json_t *frame, struct top_order order);

/* One line about the interval. */
void top_print_heading(FILE *out, const json_t *frame, struct top_order order);
/* A line of titles, and one for each VM. Whole columns are left out to fit @width. */
void top_print_vms(FILE *out, const json_t *frame, struct top_order order, size_t width);
/* One VM's vCPU time, slowest requests, spans and exits. */
void top_print_details(FILE *out, const json_t *frame, const json_t *vm, size_t width);

#endif
