/* SPDX-License-Identifier: MIT */
/*
 * ktrace query. The statement is compiled against empty tables first, which finds mistakes at once
 * and shows the columns that it reads. Only those are then filled, in a temporary database that
 * goes to disk when it outgrows its cache.
 */
#ifndef KTRACE_QUERY_H
#define KTRACE_QUERY_H

#include "cli/tables.h"

enum query_format {
	QUERY_TEXT,
	QUERY_CSV,
	QUERY_JSON
};

/* Adds the aggregate percentile(x, p). */
void query_add_percentile(sqlite3 *db);
/* Runs @statement and prints its rows. Returns 0, or EXIT_FAILURE after a message. */
int query_print(sqlite3_stmt *statement, enum query_format format);

#endif
