// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "read/file/encoder.h"
#include "record/writer.h"
#include "script.h"

#define EPOCH_NS 5000000000ULL
#define MAX_PROCESSES 100
#define MAX_VALUES 8

static const struct {
	const char *word;
	enum ktrace_read_source source;
	enum ktrace_read_kind kind;
	uint32_t flags;
} kinds[] = {
	{ "event", KTRACE_READ_USER, KTRACE_READ_INSTANT, 0 },
	{ "counter", KTRACE_READ_USER, KTRACE_READ_COUNTER, 0 },
	{ "begin", KTRACE_READ_USER, KTRACE_READ_BEGIN, 0 },
	{ "end", KTRACE_READ_USER, KTRACE_READ_END, 0 },
	{ "call", KTRACE_READ_USER, KTRACE_READ_BEGIN, KTRACE_READ_TYPE_NESTED },
	{ "return", KTRACE_READ_USER, KTRACE_READ_END, KTRACE_READ_TYPE_NESTED },
	{ "start", KTRACE_READ_USER, KTRACE_READ_FLOW_BEGIN, 0 },
	{ "step", KTRACE_READ_USER, KTRACE_READ_FLOW_STEP, 0 },
	{ "finish", KTRACE_READ_USER, KTRACE_READ_FLOW_END, 0 },
	{ "lost", KTRACE_READ_USER, KTRACE_READ_LOST, 0 },
	{ "kernel", KTRACE_READ_KERNEL, KTRACE_READ_INSTANT, 0 },
	{ "dropped", KTRACE_READ_KERNEL, KTRACE_READ_LOST, 0 },
};

struct entry {
	struct ktrace_read_event event;
	struct ktrace_read_value values[MAX_VALUES];
	size_t order;
};

static struct ktrace_catalog catalog;
static struct ktrace_read_producer *producers[MAX_PROCESSES];
static struct ktrace_map plain_vms;
static struct ktrace_array entries;
static struct ktrace_writer *writer;
static struct ktrace_encoder *encoder;
static char *path;

static const char *intern(const char *text)
{
	return ktrace_catalog_string(&catalog, text, strlen(text));
}

static struct ktrace_read_producer *get_producer(uint32_t pid)
{
	struct ktrace_read_producer **producer = &producers[pid / 100 % MAX_PROCESSES];

	if (!*producer)
		*producer = ktrace_catalog_producer(
			&catalog, &(struct ktrace_read_producer){ .pid = pid, .comm = "vmm" });
	return *producer;
}

void script_instance(int pid, const char *name)
{
	get_producer(pid)->instance = intern(name);
}

void script_plain_vm(int pid, const char *name)
{
	script_instance(pid, name);
	ktrace_map_set(&plain_vms, pid, get_producer(pid));
}

static char *next_word(char **line)
{
	char *word = strsep(line, " ");

	if (!word)
		kt_die("a line of the script is too short");
	return word;
}

static void parse_value(char *word, struct ktrace_read_field *field,
			struct ktrace_read_value *value)
{
	char *end;

	field->name = strsep(&word, "=");
	field->type = KTRACE_TYPE_UNSIGNED;
	value->u = strtoull(word, &end, 0);
	if (*end) {
		field->type = KTRACE_TYPE_STRING;
		*value = (struct ktrace_read_value){ .data = word, .length = strlen(word) };
	}
}

static void parse_kind(const char *word, struct ktrace_read_type *type)
{
	for (size_t i = 0; i < KTRACE_ARRAY_SIZE(kinds); i++) {
		if (!strcmp(word, kinds[i].word)) {
			type->source = kinds[i].source;
			type->kind = kinds[i].kind;
			type->flags = kinds[i].flags;
			return;
		}
	}
	kt_die("'%s' is no kind of event", word);
}

static void parse_rest(char *line, struct entry *entry, struct ktrace_read_type *type)
{
	struct ktrace_read_event *event = &entry->event;
	struct ktrace_read_field fields[MAX_VALUES] = { 0 };
	uint64_t id = 0;

	if (line && *line == '#')
		id = strtoull(next_word(&line) + 1, NULL, 0);
	for (; line; type->nr_fields++)
		parse_value(next_word(&line), &fields[type->nr_fields],
			    &entry->values[type->nr_fields]);
	type->fields = fields;
	event->type = ktrace_catalog_type(&catalog, type);
	event->values = entry->values;
	if (type->kind == KTRACE_READ_LOST)
		event->count = id;
	else if (type->kind >= KTRACE_READ_FLOW_BEGIN)
		event->flow = id;
	else
		event->span = id;
}

struct ktrace_read_event *script_parse(const char *text)
{
	struct entry *entry = calloc(1, sizeof(*entry));
	struct ktrace_read_event *event = &entry->event;
	struct ktrace_read_type type = { 0 };
	char *line = strdup(text), *name;

	event->ts = EPOCH_NS + llround(strtod(next_word(&line), NULL) * US);
	event->tid = strtoul(next_word(&line), NULL, 10);
	event->pid = event->tid / 100 * 100;
	event->comm = intern(kt_format("t%u", event->tid));
	parse_kind(next_word(&line), &type);
	name = next_word(&line);
	type.category = strsep(&name, ":");
	type.name = name;
	event->vcpu = strcmp(type.category, "kvm") ? -1 : (int)event->tid % 100 - 1;
	if (type.source == KTRACE_READ_USER || ktrace_map_get(&plain_vms, event->pid))
		event->producer = get_producer(event->pid);
	parse_rest(line, entry, &type);
	return event;
}

void script(double base, const char *format, ...)
{
	va_list arguments;
	char *lines;

	va_start(arguments, format);
	if (vasprintf(&lines, format, arguments) < 0)
		abort();
	va_end(arguments);
	while (lines && *lines) {
		struct entry *entry = (struct entry *)script_parse(strsep(&lines, "\n"));

		entry->event.ts += llround(base * US);
		entry->order = entries.count;
		ktrace_array_add(&entries, entry);
	}
}

void script_switch(double time, int from, int state, int to)
{
	script(time, "0 %d kernel sched:sched_switch prev_pid=%d prev_state=%d next_pid=%d", from,
	       from, state, to);
}

void script_break(double time, enum ktrace_read_reason reason)
{
	struct entry *entry;

	script(time, "0 0 lost ktrace:lost");
	entry = entries.items[entries.count - 1];
	entry->event.producer = NULL;
	entry->event.reason = reason;
}

void script_wake(double time, int waker, int tid)
{
	script(time, "0 %d kernel sched:sched_waking pid=%d", waker, tid);
}

void script_exit(double time, int tid, const char *reason, double length)
{
	script(time, "0 %d kernel kvm:kvm_exit exit_reason=1 reason_name=%s", tid, reason);
	script(time + length, "0 %d kernel kvm:kvm_entry", tid);
}

static void open_file(void)
{
	struct ktrace_writer_config config = { 0 };

	path = kt_format("%s/test.ktrace", kt_temp_dir());
	config.fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (config.fd < 0 || ktrace_writer_new(&writer, &config))
		kt_die("cannot write %s", path);
	encoder = ktrace_encoder_new(ktrace_writer_sink(writer), &catalog);
}

void script_write(const struct ktrace_read_event *event)
{
	if (!encoder)
		open_file();
	if (ktrace_encoder_append(encoder, event))
		kt_die("cannot write %s", path);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->event.ts != b->event.ts)
		return a->event.ts < b->event.ts ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

const char *script_file(void)
{
	if (!encoder)
		open_file();
	if (entries.count)
		qsort(entries.items, entries.count, sizeof(*entries.items), compare_entries);
	for (size_t i = 0; i < entries.count; i++)
		script_write(entries.items[i]);
	if (ktrace_encoder_flush(encoder) || ktrace_writer_end(writer))
		kt_die("cannot write %s", path);
	ktrace_array_clear(&entries, free);
	ktrace_encoder_free(encoder);
	ktrace_writer_free(writer);
	encoder = NULL;
	return path;
}

json_t *report(const char *format, ...)
{
	va_list arguments;
	json_error_t error;
	json_t *document;
	char *line;

	va_start(arguments, format);
	if (vasprintf(&line, format, arguments) < 0)
		abort();
	va_end(arguments);
	document = json_loads(kt_must_run("ktrace report --format json %s", line),
			      JSON_REJECT_DUPLICATES, &error);
	if (!document)
		kt_die("the report is not JSON: %s", error.text);
	check_sums(document);
	return document;
}

static json_t *find_row(const json_t *rows, char *step)
{
	const char *key = strsep(&step, "=");

	if (!step)
		return json_array_get(rows, strtoul(key, NULL, 10));
	return json_array_get(kt_select(rows, key, step), 0);
}

json_t *find(const json_t *value, const char *steps)
{
	char *rest = strdup(steps);

	while (value && rest) {
		char *step = strsep(&rest, ".");

		value = json_is_array(value) ? find_row(value, step) : json_object_get(value, step);
	}
	return (json_t *)value;
}

int64_t number(const json_t *value, const char *steps)
{
	if (!json_is_integer(find(value, steps)))
		kt_die("no number at %s in %.6000s", steps, json_dumps(value, 0));
	return json_integer_value(find(value, steps));
}

const char *string(const json_t *value, const char *steps)
{
	if (!json_is_string(find(value, steps)))
		kt_die("no string at %s in %.6000s", steps, json_dumps(value, 0));
	return json_string_value(find(value, steps));
}

const json_t *culprit(const json_t *request)
{
	return json_array_get(find(request, "stages"), number(request, "culprit"));
}

const char *notes(const json_t *document)
{
	const char *all = "";
	json_t *note;
	size_t i;

	json_array_foreach(find(document, "notes"), i, note)
		all = kt_format("%s%s\n", all, json_string_value(note));
	return all;
}

static int64_t sum_layers(const json_t *times)
{
	return number(times, "guest") + number(times, "kvm") + number(times, "vmm") +
	       number(times, "halted") + number(times, "preempted") + number(times, "unattributed");
}

static void check_request(const json_t *request)
{
	int64_t sum = 0;
	json_t *stage;
	size_t i;

	json_array_foreach(find(request, "stages"), i, stage) {
		int64_t duration = number(stage, "duration");
		int64_t states = number(stage, "running") + number(stage, "runnable") +
				 number(stage, "sleeping") + number(stage, "unattributed");

		if (states != duration ||
		    (find(stage, "vcpu") && sum_layers(find(stage, "vcpu")) != duration))
			kt_die("a stage's times do not add up: %s", json_dumps(stage, 0));
		sum += duration;
	}
	if (sum != number(request, "total"))
		kt_die("the stages do not add up: %.6000s", json_dumps(request, 0));
}

void check_sums(const json_t *document)
{
	json_t *row;
	size_t i;

	json_array_foreach(find(document, "slowest"), i, row)
		check_request(row);
	json_array_foreach(find(document, "vcpus"), i, row) {
		if (sum_layers(row) != number(row, "total"))
			kt_die("a vCPU's times do not add up: %s", json_dumps(row, 0));
	}
}
