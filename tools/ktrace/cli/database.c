// SPDX-License-Identifier: MIT
/* Puts the tables' rows into SQLite. */
#include "tables.h"

/* Starting a statement costs more than a row does, so each inserts many. */
#define BATCH_ROWS 64
#define BATCH_BYTES (1U << 20)

struct cli_inserter {
	sqlite3_stmt *full; /* for a whole batch */
	unsigned int columns[CLI_MAX_COLUMNS]; /* those that are wanted */
	unsigned int nr_columns;
	unsigned int nr_rows;
	struct cli_cell cells[BATCH_ROWS * CLI_MAX_COLUMNS];
	struct ktrace_buffer text; /* of the cells, one after the other */
};

static void check(const struct cli_database *database, int result)
{
	if (result != SQLITE_OK && result != SQLITE_DONE)
		exit(cli_error("cannot write the tables: %s", sqlite3_errmsg(database->db)));
}

static void execute(const struct cli_database *database, const char *sql)
{
	check(database, sqlite3_exec(database->db, sql, NULL, NULL, NULL));
}

static void create_table(const struct cli_database *database, const struct cli_table *table)
{
	sqlite3_str *sql = sqlite3_str_new(NULL);
	char *text;

	sqlite3_str_appendf(sql, "CREATE TABLE %s (", table->name);
	for (unsigned int i = 0; i < table->nr_columns; i++)
		sqlite3_str_appendf(sql, "%s%s %s", i ? ", " : "", table->columns[i].name,
				    table->columns[i].is_text ? "TEXT" : "INTEGER");
	sqlite3_str_appendall(sql, ")");
	text = cli_need(sqlite3_str_finish(sql));
	execute(database, text);
	sqlite3_free(text);
}

void cli_database_open(struct cli_database *database, const char *path)
{
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;

	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	check(database, sqlite3_open_v2(path, &database->db, flags, NULL));
	/* SQLite sorts in runs as large as its cache, and is faster with small ones. */
	execute(database, "PRAGMA page_size = 16384; PRAGMA cache_size = -4096;"
			  "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
	for (int i = 0; i < CLI_NR_TABLES; i++)
		create_table(database, &cli_schema[i]);
}

/* The statement that inserts @count rows. */
static sqlite3_stmt *prepare_insert(const struct cli_database *database, enum cli_table_id id,
				    unsigned int count)
{
	const struct cli_inserter *inserter = database->inserters[id];
	sqlite3_str *sql = sqlite3_str_new(NULL);
	sqlite3_stmt *statement;
	char *text;

	sqlite3_str_appendf(sql, "INSERT OR FAIL INTO %s ", cli_schema[id].name);
	for (unsigned int i = 0; i < inserter->nr_columns; i++)
		sqlite3_str_appendf(sql, "%c%s", i ? ',' : '(',
				    cli_schema[id].columns[inserter->columns[i]].name);
	sqlite3_str_appendall(sql, ") VALUES (?");
	for (unsigned int i = 1; i < count * inserter->nr_columns; i++)
		sqlite3_str_appendall(sql, i % inserter->nr_columns ? ",?" : "),(?");
	sqlite3_str_appendall(sql, ")");
	text = cli_need(sqlite3_str_finish(sql));
	check(database, sqlite3_prepare_v2(database->db, text, -1, &statement, NULL));
	sqlite3_free(text);
	return statement;
}

static void flush(const struct cli_database *database, enum cli_table_id id)
{
	struct cli_inserter *inserter = database->inserters[id];
	const char *text = (const char *)inserter->text.data;
	const struct cli_cell *cell = inserter->cells;
	sqlite3_stmt *statement = inserter->full;

	if (inserter->nr_rows < BATCH_ROWS)
		statement = prepare_insert(database, id, inserter->nr_rows);
	for (int i = 1; i <= (int)(inserter->nr_rows * inserter->nr_columns); i++, cell++) {
		if (cell->is_null)
			sqlite3_bind_null(statement, i);
		else if (cell->text)
			sqlite3_bind_text(statement, i, text, (int)cell->length, SQLITE_STATIC);
		else
			sqlite3_bind_int64(statement, i, cell->number);
		text += cell->length;
	}
	check(database, sqlite3_step(statement));
	sqlite3_reset(statement);
	if (statement != inserter->full)
		sqlite3_finalize(statement);
	inserter->nr_rows = 0;
	inserter->text.length = 0;
}

static void insert(void *context, enum cli_table_id id, const struct cli_cell *cells)
{
	const struct cli_database *database = context;
	struct cli_inserter *inserter = database->inserters[id];
	struct cli_cell *kept = inserter->cells + (size_t)inserter->nr_rows * inserter->nr_columns;

	for (unsigned int i = 0; i < inserter->nr_columns; i++) {
		kept[i] = cells[inserter->columns[i]];
		if (kept[i].text &&
		    ktrace_buffer_add(&inserter->text, kept[i].text, kept[i].length))
			cli_need(NULL);
	}
	if (++inserter->nr_rows == BATCH_ROWS || inserter->text.length > BATCH_BYTES)
		flush(database, id);
}

void cli_database_begin(struct cli_database *database)
{
	for (int id = 0; id < CLI_NR_TABLES; id++) {
		struct cli_inserter *inserter = cli_need(calloc(1, sizeof(*inserter)));

		for (unsigned int i = 0; i < cli_schema[id].nr_columns; i++) {
			if (database->config.columns[id] & 1U << i)
				inserter->columns[inserter->nr_columns++] = i;
		}
		/* A row needs a column, so one that is only counted has its first. */
		inserter->nr_columns = ktrace_max(inserter->nr_columns, 1);
		database->inserters[id] = inserter;
		inserter->full = prepare_insert(database, id, BATCH_ROWS);
	}
	database->config.row = insert;
	database->config.context = database;
	execute(database, "BEGIN");
}

void cli_database_commit(struct cli_database *database)
{
	for (int id = 0; id < CLI_NR_TABLES; id++) {
		struct cli_inserter *inserter = database->inserters[id];

		if (inserter->nr_rows)
			flush(database, id);
		sqlite3_finalize(inserter->full);
		ktrace_buffer_clear(&inserter->text);
		free(inserter);
	}
	execute(database, "COMMIT");
}
