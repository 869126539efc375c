// SPDX-License-Identifier: MIT
/* The tables in ClickHouse, and batches of rows in its RowBinary format. */
#include <endian.h>
#include <errno.h>
#include <pthread.h>

#include "push.h"
#include "util/varint.h"

#define BATCH_BYTES (6U << 20)
#define NS_PER_SECOND 1000000000

struct batch {
	struct ktrace_buffer bytes;
	struct ktrace_buffer starts; /* a size_t for each row */
	__u64 made; /* the number of the last row so far */
	__u64 stored; /* the highest that the server has */
};

struct sender {
	struct push_server *server;
	const char *host;
	__u64 trace;
	__u64 sent;
	struct batch batches[CLI_NR_TABLES];

	/* A thread sends one batch while the next is made. Until its end, it alone uses the server. */
	struct batch outgoing;
	enum cli_table_id outgoing_table;
	pthread_t thread;
	bool has_thread;
};

/* The table's columns and then our own, with or without their types. Free it. */
static char *list_columns(const struct cli_table *table, bool has_types)
{
	char *list = NULL;
	size_t size;
	FILE *out = cli_need(open_memstream(&list, &size));

	for (unsigned int i = 0; i < table->nr_columns; i++) {
		const char *type = table->columns[i].is_text ? " String" : " Int64";

		fprintf(out, "`%s`%s, ", table->columns[i].name, has_types ? type : "");
	}
	fputs(has_types ? "`time` DateTime, `host` String, `trace` UInt64, `seq` UInt64" :
			  "`time`, `host`, `trace`, `seq`",
	      out);
	fclose(out);
	return cli_need(list);
}

/* It frees @sql. */
static void execute(struct push_server *server, char *sql)
{
	unsigned int failures = 0;

	while (!push_try(server, "", sql, NULL, 0, &failures))
		continue;
	free(sql);
}

void push_create_tables(struct push_server *server)
{
	const char *database = server->database, *cluster = server->cluster;

	execute(server, cli_format("CREATE DATABASE IF NOT EXISTS `%s`", database));
	for (int id = 0; id < CLI_NR_TABLES; id++) {
		char *columns = list_columns(&cli_schema[id], true);
		const char *name = cli_schema[id].name;

		execute(server, cli_format("CREATE TABLE IF NOT EXISTS `%s`.%s%s (%s) "
					   "ENGINE = ReplacingMergeTree ORDER BY (trace, seq)",
					   database, name, cluster ? "_local" : "", columns));
		/* A trace stays on one shard, so that no batch is split. */
		if (cluster)
			execute(server,
				cli_format("CREATE TABLE IF NOT EXISTS `%s`.%s (%s) "
					   "ENGINE = Distributed('%s', '%s', '%s_local', trace)",
					   database, name, columns, cluster, database, name));
		free(columns);
	}
}

static bool try_for_table(struct sender *sender, enum cli_table_id id, const char *sql,
			  const void *rows, size_t size, unsigned int *failures)
{
	char query_id[64];

	snprintf(query_id, sizeof(query_id), "ktrace-%llu-%s", sender->trace, cli_schema[id].name);
	return push_try(sender->server, query_id, sql, rows, size, failures);
}

static __u64 ask_stored(struct sender *sender, enum cli_table_id id, unsigned int *failures)
{
	struct push_server *server = sender->server;
	char *sql =
		cli_format("SELECT max(seq) FROM `%s`.%s WHERE trace = %llu FORMAT TabSeparated",
			   server->database, cli_schema[id].name, sender->trace);
	__u64 stored;
	char *end;

	while (!try_for_table(sender, id, sql, NULL, 0, failures))
		continue;
	free(sql);
	errno = 0;
	stored = strtoull(server->answer, &end, 10);
	if (errno || end == server->answer || *end != '\n')
		exit(cli_error("%s does not answer as ClickHouse does", server->url));
	return stored;
}

static void *send_outgoing(void *context)
{
	struct sender *sender = context;
	enum cli_table_id id = sender->outgoing_table;
	struct batch *batch = &sender->outgoing;
	const size_t *starts = (const size_t *)batch->starts.data;
	size_t count = batch->starts.length / sizeof(*starts);
	__u64 before = batch->made - count;
	unsigned int failures = 0;
	char *columns, *sql;

	columns = list_columns(&cli_schema[id], false);
	sql = cli_format("INSERT INTO `%s`.%s (%s) FORMAT RowBinary", sender->server->database,
			 cli_schema[id].name, columns);
	while (batch->stored < batch->made) {
		size_t start;

		if (batch->stored < before)
			exit(cli_error("the server has lost rows that it had taken; push again"));
		start = starts[batch->stored - before];
		if (try_for_table(sender, id, sql, batch->bytes.data + start,
				  batch->bytes.length - start, &failures))
			batch->stored = batch->made;
		else
			batch->stored = ask_stored(sender, id, &failures);
	}
	sender->sent += count;
	batch->bytes.length = 0;
	batch->starts.length = 0;
	free(columns);
	free(sql);
	return NULL;
}

static void wait_for_outgoing(struct sender *sender)
{
	if (!sender->has_thread)
		return;
	pthread_join(sender->thread, NULL);
	sender->has_thread = false;
	sender->batches[sender->outgoing_table].stored = sender->outgoing.stored;
}

static void flush(struct sender *sender, enum cli_table_id id)
{
	struct batch *batch = &sender->batches[id], full;

	if (!batch->starts.length)
		return;
	wait_for_outgoing(sender);
	full = *batch;
	batch->bytes = sender->outgoing.bytes;
	batch->starts = sender->outgoing.starts;
	sender->outgoing = full;
	sender->outgoing_table = id;
	errno = pthread_create(&sender->thread, NULL, send_outgoing, sender);
	if (errno)
		exit(cli_error("cannot start a thread: %m"));
	sender->has_thread = true;
}

static __u8 *put_number(__u8 *at, __u64 number)
{
	number = htole64(number);
	return mempcpy(at, &number, sizeof(number));
}

static __u8 *put_text(__u8 *at, const char *text, size_t length)
{
	return mempcpy(ktrace_varint_put(at, length), text, length);
}

static void add_row(void *context, enum cli_table_id id, const struct cli_cell *cells)
{
	const struct cli_table *table = &cli_schema[id];
	struct sender *sender = context;
	struct batch *batch = &sender->batches[id];
	size_t size = strlen(sender->host) + (CLI_MAX_COLUMNS + 4) * KTRACE_VARINT_MAX;
	__u32 seconds = htole32(cells[table->nr_columns - 1].number / NS_PER_SECOND);
	__u8 *at;

	if (++batch->made <= batch->stored)
		return;
	for (unsigned int i = 0; i < table->nr_columns; i++)
		size += cells[i].length;
	if (ktrace_buffer_add(&batch->starts, &batch->bytes.length, sizeof(size_t)))
		cli_need(NULL);
	at = cli_need(ktrace_buffer_reserve(&batch->bytes, size));
	for (unsigned int i = 0; i < table->nr_columns; i++) {
		if (table->columns[i].is_text)
			at = put_text(at, cells[i].text, cells[i].length);
		else
			at = put_number(at, cells[i].number);
	}
	at = mempcpy(at, &seconds, sizeof(seconds));
	at = put_text(at, sender->host, strlen(sender->host));
	at = put_number(at, sender->trace);
	at = put_number(at, batch->made);
	batch->bytes.length = at - batch->bytes.data;
	if (batch->bytes.length >= BATCH_BYTES)
		flush(sender, id);
}

void push_trace(struct push_server *server, struct cli_reading *reading,
		const struct push_origin *origin)
{
	struct sender sender = { .server = server, .host = origin->host, .trace = origin->trace };
	struct cli_tables_config config = { .reader = reading->reader,
					    .requests = origin->requests,
					    .epoch_offset = origin->has_epoch ?
								    &origin->epoch_offset :
								    NULL,
					    .row = add_row,
					    .context = &sender };
	__u64 made = 0;

	for (int id = 0; id < CLI_NR_TABLES; id++)
		sender.batches[id].stored = ask_stored(&sender, id, &(unsigned int){ 0 });
	cli_tables_want_all(&config);
	cli_tables_read(&config, reading);
	for (int id = 0; id < CLI_NR_TABLES; id++) {
		flush(&sender, id);
		made += sender.batches[id].made;
		ktrace_buffer_clear(&sender.batches[id].bytes);
		ktrace_buffer_clear(&sender.batches[id].starts);
	}
	wait_for_outgoing(&sender);
	ktrace_buffer_clear(&sender.outgoing.bytes);
	ktrace_buffer_clear(&sender.outgoing.starts);
	if (sender.sent && !origin->has_epoch)
		cli_warn("%s: the trace has no wall-clock times, so its rows are dated 1970",
			 origin->path);
	cli_note("%s: sent %llu rows; the server had %llu already", origin->path, sender.sent,
		 made - sender.sent);
}
