// SPDX-License-Identifier: MIT
/* The tables of ktrace query, as an SQLite database or as a folder of CSV files. */
#include "cli/tables.h"
#include "export.h"

struct writer {
	struct export_job *job;
	struct cli_tables *tables;
	struct cli_database database;
	struct export_file files[CLI_NR_TABLES];
};

static void put(void *state, const struct ktrace_read_event *event)
{
	const struct writer *writer = state;

	cli_tables_feed(writer->tables, event);
}

static void *open_sqlite(struct export_job *job)
{
	const struct cli_output *output = &job->output->main;
	struct writer *writer;
	char *path;

	if (!output->staged)
		exit(cli_error("a database must be a file, and cannot go to %s", output->name));
	/* SQLite would take a relative name that starts with file: for a URI. */
	path = realpath(output->staged, NULL);
	if (!path)
		export_fail();
	writer = export_new(struct writer);
	cli_database_open(&writer->database, path);
	free(path);
	writer->database.config.reader = job->reader;
	writer->database.config.requests = job->requests;
	cli_tables_want_all(&writer->database.config);
	cli_database_begin(&writer->database);
	writer->job = job;
	writer->tables = cli_tables_open(&writer->database.config);
	return writer;
}

static void close_sqlite(void *state)
{
	struct writer *writer = state;

	writer->job->has_requests = cli_tables_finish(writer->tables);
	cli_database_commit(&writer->database);
	sqlite3_close(writer->database.db);
	free(writer);
}

const struct export_format export_sqlite = {
	.name = "sqlite",
	.keeps_times = true,
	.read_flags = KTRACE_READ_BACKGROUND,
	.open = open_sqlite,
	.put = put,
	.close = close_sqlite,
};

static void write_row(void *context, enum cli_table_id id, const struct cli_cell *cells)
{
	struct writer *writer = context;
	struct ktrace_text *out = &writer->files[id].text;

	for (unsigned int i = 0; i < cli_schema[id].nr_columns; i++) {
		if (i)
			ktrace_text_char(out, ',');
		if (cells[i].is_null)
			continue;
		if (cli_schema[id].columns[i].is_text)
			cli_csv_text(out, cells[i].text, cells[i].length);
		else
			ktrace_text_signed(out, cells[i].number);
	}
	ktrace_text_char(out, '\n');
	export_file_pace(&writer->files[id]);
}

static void *open_csv(struct export_job *job)
{
	struct writer *writer = export_new(struct writer);
	struct cli_tables_config config = { .reader = job->reader,
					    .requests = job->requests,
					    .row = write_row,
					    .context = writer };

	for (int id = 0; id < CLI_NR_TABLES; id++) {
		const struct cli_table *table = &cli_schema[id];
		struct export_file *file = &writer->files[id];
		char *name = cli_format("%s.csv", table->name);

		export_file_open(file, export_output_member(job->output, name, 0));
		free(name);
		for (unsigned int i = 0; i < table->nr_columns; i++) {
			ktrace_text_string(&file->text, table->columns[i].name);
			ktrace_text_char(&file->text, i + 1 < table->nr_columns ? ',' : '\n');
		}
	}
	cli_tables_want_all(&config);
	writer->job = job;
	writer->tables = cli_tables_open(&config);
	return writer;
}

static void close_csv(void *state)
{
	struct writer *writer = state;

	writer->job->has_requests = cli_tables_finish(writer->tables);
	for (int id = 0; id < CLI_NR_TABLES; id++)
		export_file_close(&writer->files[id]);
	free(writer);
}

static const char *const csv_files[] = {
	"vcpu_periods.csv", "events.csv", "spans.csv", "requests.csv",
	"stages.csv",	    "losses.csv", NULL
};

const struct export_format export_csv = {
	.name = "csv",
	.shape = { .members = csv_files },
	.keeps_times = true,
	.read_flags = KTRACE_READ_BACKGROUND,
	.open = open_csv,
	.put = put,
	.close = close_csv,
};
