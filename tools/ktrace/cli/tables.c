// SPDX-License-Identifier: MIT
/* Makes the tables' rows from what the analysis finds. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "analysis/analysis.h"
#include "json_text.h"
#include "read/instances.h"
#include "read/source.h"
#include "tables.h"

struct cli_tables {
	struct cli_tables_config config;
	struct analysis *analysis;
	struct ktrace_instances instances;
	__u64 epoch_offset; /* how far the wall clock is ahead */
	bool has_epoch;
	FILE *held; /* requests that wait for the end of the trace */

	/* The row that is being made */
	enum cli_table_id table;
	unsigned int count;
	struct cli_cell cells[CLI_MAX_COLUMNS];
	struct ktrace_text text;
};

/* In the file, its values as JSON follow, and then its stages. */
struct held_request {
	struct analysis_name *name;
	const char *instance;
	__u64 number;
	__u64 began;
	__u64 epoch_offset;
	struct analysis_profile profile;
	size_t args_length;
	__u32 nr_stages;
	bool has_epoch;
	bool is_of_vm;
};

struct held_stage {
	const char *name;
	const struct ktrace_read_type *from;
	const struct ktrace_read_type *to;
	__u64 began;
	__u64 duration;
	const char *comm;
	const char *holder;
	const char *holder_instance;
	__u32 tid;
	enum analysis_cause_kind cause;
	char device[sizeof(((struct analysis_stage *)NULL)->device)];
};

static const char *const sources[] = { "user", "kernel", "guest" };

static void start_row(struct cli_tables *tables, enum cli_table_id table)
{
	tables->table = table;
	tables->count = 0;
	tables->text.length = 0;
}

static bool wants_next(const struct cli_tables *tables)
{
	return tables->config.columns[tables->table] & 1U << tables->count;
}

static void add_number(struct cli_tables *tables, __u64 number)
{
	tables->cells[tables->count++] =
		(struct cli_cell){ .number = ktrace_min(number, INT64_MAX) };
}

static void add_optional(struct cli_tables *tables, int64_t number, int64_t none)
{
	tables->cells[tables->count++] = (struct cli_cell){ .number = number,
							    .is_null = number == none };
}

/* The cell is what .text has gained since @start. */
static void add_written(struct cli_tables *tables, size_t start)
{
	tables->cells[tables->count++] = (struct cli_cell){ .text = tables->text.data + start,
							    .length = tables->text.length - start };
}

/* A NUL, or a byte that is not UTF-8, becomes \xNN. */
static void write_text(struct ktrace_text *out, const char *text, size_t length)
{
	size_t start = 0, at = 0;
	__u32 code;

	while (at < length) {
		__u8 byte = text[at];
		size_t size = byte < 0x80 ? byte != 0 :
					    ktrace_utf8_decode(text + at, length - at, &code);

		at += size;
		if (size)
			continue;
		ktrace_text_add(out, text + start, at - start);
		ktrace_text_escaped(out, text + at, 1);
		start = ++at;
	}
	ktrace_text_add(out, text + start, length - start);
}

static void add_string(struct cli_tables *tables, const char *text)
{
	size_t start = tables->text.length;

	if (wants_next(tables))
		write_text(&tables->text, text, strlen(text));
	add_written(tables, start);
}

static void write_args(struct ktrace_text *out, struct analysis_args args)
{
	ktrace_text_char(out, '{');
	for (__u32 i = 0; i < args.count; i++) {
		if (i)
			ktrace_text_char(out, ',');
		ktrace_json_string(out, args.fields[i].name, strlen(args.fields[i].name));
		ktrace_text_char(out, ':');
		ktrace_json_value(out, args.fields[i].type, &args.values[i]);
	}
	ktrace_text_char(out, '}');
}

static void add_args(struct cli_tables *tables, const struct ktrace_read_event *event)
{
	size_t start = tables->text.length;

	if (wants_next(tables))
		write_args(&tables->text, analysis_event_args(event));
	add_written(tables, start);
}

static void add_message(struct cli_tables *tables, const struct ktrace_read_event *event)
{
	size_t start = tables->text.length, length = 0;
	const char *text = NULL;

	if (wants_next(tables))
		text = ktrace_reader_text(tables->config.reader, event, &length);
	if (text)
		write_text(&tables->text, text, length);
	add_written(tables, start);
	tables->cells[tables->count - 1].is_null = !text;
}

static void on_run(void *context, const struct ktrace_read_event *event)
{
	struct cli_tables *tables = context;

	cli_learn_instance(&tables->instances, tables->config.reader, event);
}

/* The name of @producer, or with NULL that of the thread @tid. */
static const char *instance_of(struct cli_tables *tables,
			       const struct ktrace_read_producer *producer, __u32 tid)
{
	if (!producer && !ktrace_instances_is_traced(&tables->instances, tid))
		return "";
	return cli_need((void *)ktrace_instances_name_of(&tables->instances, producer, tid));
}

static void add_instance(struct cli_tables *tables, const struct ktrace_read_producer *producer,
			 __u32 tid)
{
	add_string(tables, wants_next(tables) ? instance_of(tables, producer, tid) : "");
}

static void end_row(struct cli_tables *tables, __u64 ts)
{
	add_optional(tables, tables->has_epoch ? (int64_t)(ts + tables->epoch_offset) : 0, 0);
	if (tables->text.cut)
		exit(cli_error("one row takes more than %u MiB", CLI_ROW_ROOM >> 20));
	if (tables->config.columns[tables->table])
		tables->config.row(tables->config.context, tables->table, tables->cells);
}

static void on_event(void *context, const struct ktrace_read_event *event,
		     struct analysis_thread *thread)
{
	static const char *const kinds[] = { "instant", "print", "counter", "begin",
					     "end",	"flow",	 "flow",    "flow" };
	struct cli_tables *tables = context;

	(void)thread;
	if (event->type->kind == KTRACE_READ_LOST)
		return;
	start_row(tables, CLI_EVENTS);
	add_number(tables, event->ts);
	add_string(tables, sources[event->type->source]);
	add_instance(tables, event->producer, event->tid);
	add_number(tables, event->pid);
	add_number(tables, event->tid);
	add_string(tables, event->comm);
	add_string(tables, event->type->category);
	add_string(tables, event->type->name);
	add_string(tables, kinds[event->type->kind]);
	add_message(tables, event);
	add_args(tables, event);
	end_row(tables, event->ts);
}

static void on_span(void *context, struct analysis_span *span, const struct ktrace_read_event *end)
{
	const struct ktrace_read_event *begin = &span->begin;
	struct cli_tables *tables = context;

	if (!end)
		return;
	start_row(tables, CLI_SPANS);
	add_number(tables, begin->span);
	add_optional(tables, (int64_t)analysis_span_parent(span), 0);
	add_number(tables, begin->ts);
	add_number(tables, span->duration);
	add_number(tables, analysis_span_self(span));
	add_instance(tables, begin->producer, begin->tid);
	add_number(tables, begin->pid);
	add_number(tables, begin->tid);
	add_string(tables, begin->type->category);
	add_string(tables, begin->type->name);
	add_args(tables, begin);
	end_row(tables, begin->ts);
}

static void on_vcpu_period(void *context, const struct analysis_thread *thread,
			   const struct analysis_vcpu_period *period)
{
	const struct ktrace_read_producer *producer = thread->producer;
	struct cli_tables *tables = context;

	start_row(tables, CLI_VCPU_PERIODS);
	/* A log's producer only guesses at the thread's process. */
	add_instance(tables, producer && *producer->instance ? producer : NULL, thread->tid);
	add_optional(tables, thread->vcpu->index, -1);
	add_number(tables, period->began);
	add_number(tables, analysis_elapsed(period->began, period->ended));
	add_string(tables, analysis_layer_names[period->layer]);
	add_string(tables, period->reason);
	end_row(tables, period->began);
}

static void on_loss(void *context, const struct ktrace_read_event *event)
{
	struct cli_tables *tables = context;

	start_row(tables, CLI_LOSSES);
	add_number(tables, event->ts);
	add_string(tables, sources[event->type->source]);
	add_instance(tables, event->producer, 0);
	add_number(tables, event->count);
	add_string(tables, ktrace_read_reason_text(event->reason));
	end_row(tables, event->ts);
}

static void check_held(bool is_fine)
{
	if (!is_fine)
		exit(cli_error(
			"cannot keep the requests in a temporary file: %s; TMPDIR names another folder",
			strerror(errno)));
}

static FILE *open_held(void)
{
	const char *const folders[] = { getenv("TMPDIR") ?: "/var/tmp", "/var/tmp", "/tmp" };
	int fd = -1;

	for (size_t i = 0; fd < 0 && i < KTRACE_ARRAY_SIZE(folders); i++) {
		char *path = cli_format("%s/ktrace-XXXXXX", folders[i]);

		fd = mkostemp(path, O_CLOEXEC);
		if (fd >= 0)
			unlink(path);
		free(path);
	}
	check_held(fd >= 0);
	return cli_need(fdopen(fd, "w+"));
}

static void hold(struct cli_tables *tables, const void *data, size_t size)
{
	check_held(fwrite(data, 1, size, tables->held) == size);
}

static void take(struct cli_tables *tables, void *data, size_t size)
{
	check_held(fread(data, 1, size, tables->held) == size);
}

static void on_request(void *context, const struct analysis_request *request)
{
	const struct ktrace_read_producer *producer = analysis_request_producer(request);
	__u32 owner = analysis_request_owner(request);
	struct cli_tables *tables = context;
	struct held_request held = {
		.name = request->name,
		.instance = instance_of(tables, producer, owner),
		.is_of_vm = ktrace_instances_is_vm(&tables->instances, producer, owner),
		.number = request->number,
		.began = request->began,
		.epoch_offset = tables->epoch_offset,
		.has_epoch = tables->has_epoch,
		.profile = analysis_profile_of(request->stages, request->nr_stages),
		.nr_stages = tables->config.columns[CLI_STAGES] ? request->nr_stages : 0,
	};

	tables->text.length = 0;
	write_args(&tables->text, request->args);
	held.args_length = tables->text.length;
	hold(tables, &held, sizeof(held));
	hold(tables, tables->text.data, held.args_length);
	for (__u32 i = 0; i < held.nr_stages; i++) {
		const struct analysis_stage *stage = &request->stages[i];
		struct held_stage brief = {
			.name = stage->name,
			.from = stage->from,
			.to = stage->to,
			.began = stage->began,
			.duration = stage->time.duration,
			.comm = stage->thread.comm,
			.tid = stage->thread.tid,
			.cause = analysis_find_cause(stage, 1, NULL, 0).kind,
		};

		if (brief.cause == ANALYSIS_CAUSE_CPU_WAIT) {
			brief.holder = stage->holder.comm;
			brief.holder_instance = instance_of(tables, NULL, stage->holder.tid);
		}
		memcpy(brief.device, stage->device, sizeof(brief.device));
		hold(tables, &brief, sizeof(brief));
	}
}

/* Its values are then at the start of .text. Its stages are still to be read. */
static bool take_request(struct cli_tables *tables, struct held_request *held)
{
	if (fread(held, sizeof(*held), 1, tables->held) != 1) {
		check_held(!ferror(tables->held));
		return false;
	}
	take(tables, tables->text.data, held->args_length);
	return true;
}

static void put_stage(struct cli_tables *tables, const struct held_stage *stage, __u64 request,
		      __u32 position)
{
	start_row(tables, CLI_STAGES);
	add_number(tables, request);
	add_number(tables, position);
	if (stage->name) {
		add_string(tables, stage->name);
	} else {
		write_text(&tables->text, stage->from->name, strlen(stage->from->name));
		ktrace_text_string(&tables->text, " -> ");
		write_text(&tables->text, stage->to->name, strlen(stage->to->name));
		add_written(tables, 0);
	}
	add_number(tables, stage->began);
	add_number(tables, stage->duration);
	add_optional(tables, stage->tid, 0);
	add_string(tables, analysis_cause_names[stage->cause]);
	add_string(tables, stage->comm ?: "");
	add_string(tables, stage->holder ?: "");
	add_string(tables, stage->cause == ANALYSIS_CAUSE_DISK ? stage->device : "");
	add_string(tables, stage->holder_instance ?: "");
	end_row(tables, stage->began);
}

static void put_request(struct cli_tables *tables, const struct held_request *held, __u64 id,
			const struct analysis_profile *usual)
{
	static const char *const kinds[] = { "span", "function", "flow", "pair" };
	const struct analysis_name *name = held->name;
	const struct analysis_stage whole = { .time = held->profile };
	struct analysis_cause cause = analysis_find_cause(&whole, 1,
							  name->latency.count > 1 ? usual : NULL,
							  name->least_excess);

	tables->epoch_offset = held->epoch_offset;
	tables->has_epoch = held->has_epoch;
	start_row(tables, CLI_REQUESTS);
	tables->text.length = held->args_length;
	add_number(tables, id);
	add_number(tables, held->began);
	add_number(tables, held->profile.duration);
	add_string(tables, held->instance);
	add_string(tables, name->kind == ANALYSIS_FOUND ? name->found_kind : kinds[name->kind]);
	add_string(tables, name->type->category);
	add_string(tables, name->type->name);
	add_string(tables, analysis_cause_names[cause.kind]);
	tables->cells[tables->count++] = (struct cli_cell){ .text = tables->text.data,
							    .length = held->args_length };
	add_number(tables, held->number);
	end_row(tables, held->began);
}

struct median {
	__u64 number;
	struct analysis_profile profile;
};

/* The highest among the names of @held's VM, or 0 if it is of none. */
static int *rank_of(struct ktrace_map *ranks, const struct held_request *held)
{
	int *rank = ktrace_map_get(ranks, (uintptr_t)held->instance);

	if (!rank) {
		rank = analysis_new(int);
		analysis_map_set(ranks, (uintptr_t)held->instance, rank);
	}
	return rank;
}

/* Finds each VM's rank, and the request of each name that the report compares the others with. */
static void survey(struct cli_tables *tables, struct ktrace_map *ranks, struct ktrace_map *medians)
{
	struct held_request held;
	struct held_stage stage;

	check_held(!fseek(tables->held, 0, SEEK_SET));
	while (take_request(tables, &held)) {
		struct median *median = ktrace_map_get(medians, (uintptr_t)held.name);
		int *rank = rank_of(ranks, &held);

		if (held.is_of_vm)
			*rank = ktrace_max(*rank,
					   analysis_request_rank(tables->analysis, held.name));
		if (!median) {
			const struct analysis_request *pick = analysis_picks_median(held.name);

			median = analysis_new(struct median);
			median->number = pick ? pick->number : held.number;
			analysis_map_set(medians, (uintptr_t)held.name, median);
		}
		if (held.number == median->number)
			median->profile = held.profile;
		for (__u32 i = 0; i < held.nr_stages; i++)
			take(tables, &stage, sizeof(stage));
	}
}

/* Returns how many they are. */
static __u64 put_requests(struct cli_tables *tables)
{
	struct ktrace_map ranks = { 0 }, medians = { 0 };
	struct held_request held;
	struct held_stage stage;
	__u64 id = 0;

	analysis_choose_requests(tables->analysis);
	survey(tables, &ranks, &medians);
	check_held(!fseek(tables->held, 0, SEEK_SET));
	while (take_request(tables, &held)) {
		const struct median *median = ktrace_map_get(&medians, (uintptr_t)held.name);
		bool is_request = analysis_is_request_in_vm(tables->analysis, held.name,
							    *rank_of(&ranks, &held));

		if (is_request)
			put_request(tables, &held, ++id, median ? &median->profile : NULL);
		for (__u32 i = 0; i < held.nr_stages; i++) {
			take(tables, &stage, sizeof(stage));
			if (is_request)
				put_stage(tables, &stage, id, i + 1);
		}
	}
	ktrace_map_clear(&ranks, free);
	ktrace_map_clear(&medians, free);
	return id;
}

static bool wants(const struct cli_tables_config *config, enum cli_table_id id, const char *column)
{
	for (unsigned int i = 0; i < cli_schema[id].nr_columns; i++) {
		if (!strcmp(cli_schema[id].columns[i].name, column))
			return config->columns[id] & 1U << i;
	}
	return false;
}

struct cli_tables *cli_tables_open(const struct cli_tables_config *config)
{
	struct cli_tables *tables = analysis_new(struct cli_tables);
	const unsigned int *columns = config->columns;
	bool has_requests = columns[CLI_REQUESTS] || columns[CLI_STAGES];
	struct analysis_config wanted = {
		.counts = columns[CLI_VCPU_PERIODS],
		.keeps_values = wants(config, CLI_SPANS, "args") ||
				wants(config, CLI_REQUESTS, "args"),
		.slowest = has_requests,
		.request_name = config->requests.name,
		.pairing = config->requests.pairing,
		.context = tables,
		.event = columns[CLI_EVENTS] ? on_event : NULL,
		.span = columns[CLI_SPANS] ? on_span : NULL,
		.request = has_requests ? on_request : NULL,
		.vcpu_period = columns[CLI_VCPU_PERIODS] ? on_vcpu_period : NULL,
		.loss = columns[CLI_LOSSES] ? on_loss : NULL,
	};

	for (int id = 0; id < CLI_NR_TABLES; id++) {
		if (has_requests || wants(config, id, "instance"))
			wanted.run = on_run;
	}
	tables->instances.catalog = ktrace_reader_catalog(config->reader);
	tables->config = *config;
	tables->epoch_offset = config->epoch_offset ? *config->epoch_offset : 0;
	tables->has_epoch = config->epoch_offset;
	tables->text.room = CLI_ROW_ROOM;
	tables->text.data = cli_need(malloc(CLI_ROW_ROOM));
	tables->held = has_requests ? open_held() : NULL;
	cli_choose_found_requests(&wanted, config->reader);
	tables->analysis = analysis_create(&wanted);
	return tables;
}

void cli_tables_feed(struct cli_tables *tables, const struct ktrace_read_event *event)
{
	if (event->realtime) {
		tables->epoch_offset = event->realtime - event->ts;
		tables->has_epoch = true;
	}
	analysis_feed(tables->analysis, event);
}

bool cli_tables_finish(struct cli_tables *tables)
{
	bool has_requests = false;

	analysis_finish(tables->analysis);
	if (tables->held) {
		has_requests = put_requests(tables);
		fclose(tables->held);
	}
	analysis_free(tables->analysis);
	ktrace_instances_clear(&tables->instances);
	free(tables->text.data);
	free(tables);
	return has_requests;
}

void cli_tables_read(const struct cli_tables_config *config, struct cli_reading *reading)
{
	struct cli_tables *tables = cli_tables_open(config);
	const struct ktrace_read_event *event;

	while ((event = cli_reading_next(reading)))
		cli_tables_feed(tables, event);
	if (reading->status)
		exit(reading->status);
	cli_tables_finish(tables);
}
