/* SPDX-License-Identifier: MIT */
/*
 * A trace as six tables, for query, push and the sqlite and csv exports. Events go in, and rows come
 * out through a callback, always in the same order. The rows of requests and stages come last:
 * only the end of a trace settles which names are its requests, and what their medians are.
 */
#ifndef KTRACE_CLI_TABLES_H
#define KTRACE_CLI_TABLES_H

#include <sqlite3.h>

#include "common/format/text.h"
#include "reading.h"
#include "requests.h"

#define CLI_MAX_COLUMNS 12
#define CLI_ALL_COLUMNS (~0U)
/* For the text of one row. Only the pages that are touched cost memory. */
#define CLI_ROW_ROOM (32U << 20)

enum cli_table_id {
	CLI_EVENTS,
	CLI_SPANS,
	CLI_REQUESTS,
	CLI_STAGES,
	CLI_VCPU_PERIODS,
	CLI_LOSSES,
	CLI_NR_TABLES
};

/* The last column of each is realtime. */
struct cli_table {
	const char *name;
	unsigned int nr_columns;
	struct cli_column {
		const char *name;
		bool is_text;
	} columns[CLI_MAX_COLUMNS];
};

extern const struct cli_table cli_schema[CLI_NR_TABLES];

struct cli_cell {
	const char *text; /* UTF-8, with no NUL in it or after it; NULL in a column of numbers */
	size_t length;
	int64_t number;
	bool is_null; /* the other members then hold what stands in for it where there is no NULL */
};

struct cli_tables_config {
	struct ktrace_reader *reader; /* with KTRACE_READ_BACKGROUND, for exact causes */
	/* A bit for each column that is wanted. A table with none gets no rows. */
	unsigned int columns[CLI_NR_TABLES];
	struct cli_requests requests;
	/* How far the wall clock is ahead, until an event says; or NULL. */
	const __u64 *epoch_offset;
	void (*row)(void *context, enum cli_table_id table, const struct cli_cell *cells);
	void *context;
};

/* All calls here end the program, with a message, if they fail. */
struct cli_tables *cli_tables_open(const struct cli_tables_config *config);
void cli_tables_feed(struct cli_tables *tables, const struct ktrace_read_event *event);
/* Hands out the last rows, and frees @tables. Returns whether there were requests. */
bool cli_tables_finish(struct cli_tables *tables);
/* All three, for the rest of @reading. */
void cli_tables_read(const struct cli_tables_config *config, struct cli_reading *reading);

static inline void cli_tables_want_all(struct cli_tables_config *config)
{
	for (int i = 0; i < CLI_NR_TABLES; i++)
		config->columns[i] = CLI_ALL_COLUMNS;
}

/* csv.c: appends a quoted field that no spreadsheet takes for a formula. */
void cli_csv_text(struct ktrace_text *out, const char *text, size_t length);

/* database.c: the tables in SQLite. */
struct cli_database {
	sqlite3 *db;
	struct cli_tables_config config; /* the caller sets .reader and .columns */
	struct cli_inserter *inserters[CLI_NR_TABLES];
};

/* Creates the empty tables. An empty @path is a temporary file. */
void cli_database_open(struct cli_database *database, const char *path);
/* Between these two, the rows that .config is given are inserted. */
void cli_database_begin(struct cli_database *database);
void cli_database_commit(struct cli_database *database);

#endif
