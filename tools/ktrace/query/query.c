// SPDX-License-Identifier: MIT
/* ktrace query: runs one SQL statement on a trace. */
#include <unistd.h>

#include "query.h"

#define PROGRESS_INSTRUCTIONS 1000000
#define EXAMPLES                                                                                   \
	"  ktrace query 'SELECT name, percentile(duration, 99) FROM spans GROUP BY 1' vm.ktrace\n" \
	"  ktrace query 'SELECT cause, count(*) FROM requests GROUP BY 1' vm.ktrace\n"             \
	"  ktrace query \"SELECT args ->> 'queue', max(duration) FROM spans GROUP BY 1\" vm.ktrace\n"

struct question {
	enum query_format format;
	struct cli_reading reading;
	struct cli_tables_config tables;
};

static void list_tables(void)
{
	puts("Tables (times are in ns, and args is JSON):");
	for (const struct cli_table *table = cli_schema; table < cli_schema + CLI_NR_TABLES;
	     table++) {
		printf("  %-14s", table->name);
		for (unsigned int i = 0; i < table->nr_columns; i++)
			printf("%s%s", table->columns[i].name,
			       i + 1 < table->nr_columns ? ", " : "\n");
	}
	fputs("\nExamples:\n" EXAMPLES, stdout);
}

static void want_column(unsigned int *columns, const char *table, const char *column)
{
	for (int id = 0; id < CLI_NR_TABLES; id++) {
		if (strcasecmp(table, cli_schema[id].name))
			continue;
		/* count(*) needs rows, but no column. */
		columns[id] |= 1U << CLI_MAX_COLUMNS;
		for (unsigned int i = 0; i < cli_schema[id].nr_columns; i++) {
			if (!strcasecmp(column, cli_schema[id].columns[i].name))
				columns[id] |= 1U << i;
		}
	}
}

static int authorize(void *columns, int action, const char *first, const char *second,
		     const char *database, const char *view)
{
	(void)database;
	(void)view;
	if (action == SQLITE_READ)
		want_column(columns, first, second);
	if (action == SQLITE_ATTACH || action == SQLITE_PRAGMA ||
	    (action == SQLITE_FUNCTION && !strcasecmp(second, "load_extension")))
		return SQLITE_DENY;
	return SQLITE_OK;
}

/* SQLite does not tell the authorizer of the columns that such joins compare. */
static void want_joined(unsigned int *columns, const char *sql)
{
	if (!strcasestr(sql, "using") && !strcasestr(sql, "natural"))
		return;
	for (int id = 0; id < CLI_NR_TABLES; id++) {
		if (strcasestr(sql, cli_schema[id].name))
			columns[id] = CLI_ALL_COLUMNS;
	}
}

static _Noreturn void refuse(const char *message, const char *sql, int offset)
{
	const char *line = sql;
	int number = 1;

	if (offset < 0) {
		cli_error("%s", message);
		exit(EXIT_USAGE);
	}
	for (int i = 0; i < offset; i++) {
		if (sql[i] == '\n') {
			line = sql + i + 1;
			number++;
		}
	}
	offset = (int)cli_print_safe(NULL, line, sql + offset - line);
	cli_error("line %d, column %d: %s", number, offset + 1, message);
	cli_print_safe(stderr, line, strcspn(line, "\r\n"));
	fprintf(stderr, "\n%*s^\n", offset, "");
	exit(EXIT_USAGE);
}

/* Also notes the columns that it reads. A mistake ends the program. */
static sqlite3_stmt *compile(struct cli_database *database, const char *sql)
{
	sqlite3_stmt *statement, *second;
	sqlite3 *db = database->db;
	const char *rest;

	sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
	sqlite3_set_authorizer(db, authorize, database->config.columns);
	if (sqlite3_prepare_v2(db, sql, -1, &statement, &rest))
		refuse(sqlite3_errmsg(db), sql, sqlite3_error_offset(db));
	if (!statement || !sqlite3_stmt_readonly(statement) || !sqlite3_column_count(statement))
		refuse("a query can only read: give a SELECT", sql, -1);
	if (sqlite3_prepare_v2(db, rest, -1, &second, NULL) || second)
		refuse("give one statement at a time", sql, (int)(rest - sql));
	want_joined(database->config.columns, sql);
	return statement;
}

static int show_progress(void *context)
{
	(void)context;
	if (cli_progress_is_due())
		cli_progress_show("running the query");
	return 0;
}

static int answer(struct question *question, const char *sql, int count, char *const *paths)
{
	struct cli_database database = { .config = question->tables };
	struct cli_reading *reading = &question->reading;
	sqlite3_stmt *statement;
	int status;

	cli_database_open(&database, "");
	query_add_percentile(database.db);
	statement = compile(&database, sql);
	if (!count && !reading->inputs.nr_guests)
		cli_usage_error("name a trace to query; 'ktrace record' makes one");
	reading->options.flags |= KTRACE_READ_BACKGROUND;
	status = cli_reading_open(reading, count, paths);
	if (!status) {
		database.config.reader = reading->reader;
		cli_database_begin(&database);
		cli_tables_read(&database.config, reading);
		cli_database_commit(&database);
		sqlite3_progress_handler(database.db, PROGRESS_INSTRUCTIONS, show_progress, NULL);
		status = query_print(statement, question->format);
	}
	sqlite3_finalize(statement);
	sqlite3_close(database.db);
	return status;
}

static void take_option(struct question *question, int option, const char *argument)
{
	static const char *const formats[] = { "text", "csv", "json", NULL };

	if (option == 'F')
		question->format = cli_parse_choice("--format", argument, formats);
	else if (!cli_requests_option(&question->tables.requests, option, argument))
		cli_reading_option(&question->reading, option, argument);
}

static int run_query(int argc, char **argv)
{
	static const struct option options[] = {
		CLI_READING_OPTIONS,
		{ "format", required_argument, NULL, 'F' },
		CLI_REQUEST_OPTIONS,
		{ 0 },
	};
	struct question question = { .format = QUERY_TEXT };
	int option, status = 0;

	while ((option = cli_getopt(argc, argv, CLI_READING_SHORTS, options)) != -1)
		take_option(&question, option, optarg);
	cli_requests_check(&question.tables.requests);
	if (optind == argc || (optind + 1 == argc && !access(argv[optind], F_OK)))
		list_tables();
	else
		status = answer(&question, argv[optind], argc - optind - 1, argv + optind + 1);
	cli_reading_close(&question.reading);
	return status;
}

CLI_COMMAND(query) = {
	.name = "query",
	.summary = "answer a question about a trace in SQL",
	.usage = "[OPTION...] SQL FILE...",
	.help = "Run one SELECT, in SQLite's dialect, on traces. With no SQL, list the tables.\n"
		"percentile(x, p) goes by nearest rank, with p from 0 to 100.\n"
		"\n"
		"      --format FORMAT  text, csv, or json with one object a row\n" CLI_REQUEST_HELP
			CLI_READING_HELP,
	.examples = EXAMPLES,
	.run = run_query,
};
