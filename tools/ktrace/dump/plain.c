// SPDX-License-Identifier: MIT
/* The format for people: time, CPU, thread, a sign for the kind, the name, and the values. */
#include <stdio.h>
#include <time.h>

#include "common/format/format.h"
#include "dump.h"

#define NS_PER_S 1000000000ULL
#define SECONDS_ROOM 32
#define FIELD_ROOM (1 << 20) /* more than a name and 64 KiB of value take, escaped */
#define COMM_WIDTH 15
#define IDS_WIDTH 15
#define NAME_WIDTH 28

#define PLAIN "\033[0m"
#define DIM "\033[2m"
#define BOLD "\033[1m"
#define RED "\033[1;31m"

static const char signs[][4] = {
	[KTRACE_READ_INSTANT] = " . ",	 [KTRACE_READ_PRINT] = " . ",
	[KTRACE_READ_COUNTER] = " = ",	 [KTRACE_READ_BEGIN] = " > ",
	[KTRACE_READ_END] = " < ",	 [KTRACE_READ_FLOW_BEGIN] = "o- ",
	[KTRACE_READ_FLOW_STEP] = "-- ", [KTRACE_READ_FLOW_END] = "-o ",
	[KTRACE_READ_LOST] = " ! ",
};

static void add_loss(struct ktrace_text *out, const struct ktrace_read_event *event)
{
	if (ktrace_read_is_break(event)) {
		ktrace_text_string(out, "break");
	} else {
		ktrace_text_unsigned(out, event->count);
		ktrace_text_string(out, event->count == 1 ? " event lost" : " events lost");
	}
	if (event->reason) {
		ktrace_text_string(out, ": ");
		ktrace_text_string(out, ktrace_read_reason_text(event->reason));
	}
}

static void paint(struct dump *dump, const char *color)
{
	if (dump->color)
		ktrace_text_string(&dump->out, color);
}

/* Appends untrusted text, and returns how many characters that took. */
static size_t add_name(struct ktrace_text *out, const char *name)
{
	size_t at = out->length, count = 0;

	ktrace_text_escaped(out, name, strlen(name));
	for (; at < out->length; at++)
		count += (out->data[at] & 0xc0) != 0x80;
	return count;
}

static void pad(struct ktrace_text *out, size_t used, size_t width)
{
	ktrace_text_fill(out, ' ', used < width ? width - used + 1 : 1);
}

static void describe_thread(struct dump *dump, const struct ktrace_read_event *event)
{
	struct ktrace_text *out = &dump->out;
	size_t start;

	pad(out, add_name(out, event->comm), COMM_WIDTH);
	start = out->length;
	ktrace_text_padded(out, event->pid, IDS_WIDTH / 2, ' ');
	ktrace_text_char(out, '/');
	ktrace_text_unsigned(out, event->tid);
	pad(out, out->length - start, IDS_WIDTH);
}

/* A category keeps its colour from run to run. */
static const char *color_of(const struct ktrace_read_type *type)
{
	static const char *const colors[] = { "\033[32m", "\033[34m", "\033[35m", "\033[36m" };
	unsigned int hash = 0;
	const char *at;

	if (type->kind == KTRACE_READ_LOST)
		return RED;
	if (type->source != KTRACE_READ_USER)
		return type->source == KTRACE_READ_KERNEL ? "\033[33m" : "\033[1;35m";
	for (at = type->category; *at; at++)
		hash = hash * 31 + (unsigned char)*at;
	return colors[hash % KTRACE_ARRAY_SIZE(colors)];
}

/* Each part ends with, or is followed by, a blank. The line's last blanks are taken off. */
static void describe_type(struct dump *dump, const struct ktrace_read_type *type, __u32 part)
{
	struct ktrace_text *out = &dump->out;
	size_t used;

	if (part) {
		paint(dump, DIM);
		add_name(out, type->fields[part - 1].name);
		ktrace_text_char(out, '=');
		paint(dump, PLAIN);
		return;
	}
	paint(dump, color_of(type));
	ktrace_text_string(out, signs[type->kind]);
	used = add_name(out, type->category) + 1;
	ktrace_text_char(out, ':');
	used += add_name(out, type->name);
	paint(dump, PLAIN);
	pad(out, used, NAME_WIDTH);
}

static size_t format_seconds(char text[SECONDS_ROOM], __u64 seconds, bool is_wall)
{
	time_t time = (time_t)seconds;
	struct tm parts;

	if (is_wall)
		return strftime(text, SECONDS_ROOM, "%F %T.", localtime_r(&time, &parts));
	return snprintf(text, SECONDS_ROOM, "%6llu.", seconds);
}

/* What stands before the fraction is worked out once a second. */
static char *put_time(char *at, const struct dump *dump, const struct ktrace_read_event *event)
{
	static struct {
		char text[SECONDS_ROOM];
		size_t length;
		__u64 start;
	} second;
	bool is_wall = dump->time == DUMP_TIME_WALL && event->realtime;
	__u64 ns = is_wall ? event->realtime : event->ts;
	__u32 fraction;

	if (dump->time == DUMP_TIME_RELATIVE)
		ns -= ktrace_min(dump->first_ts, ns);
	else if (dump->time == DUMP_TIME_DELTA)
		ns -= ktrace_min(dump->last_ts, ns);
	if (ns - second.start >= NS_PER_S || ns < second.start || !second.length) {
		second.start = ns - ns % NS_PER_S;
		second.length = format_seconds(second.text, ns / NS_PER_S, is_wall);
	}
	fraction = ns - second.start;
	memcpy(at, second.text, SECONDS_ROOM);
	at += second.length;
	*at = (char)('0' + fraction / 100000000);
	return dump_put_digits(at + 1, dump_digits(fraction % 100000000), 0);
}

/* " [003] " for a CPU, " [v01] " for a guest's vCPU. */
static char *put_cpu(char *at, const struct ktrace_read_event *event)
{
	bool is_guest = event->type->source == KTRACE_READ_GUEST && event->vcpu >= 0;
	__s32 cpu = is_guest ? event->vcpu : event->cpu;

	at = mempcpy(at, " [v", 3) - !is_guest;
	if (cpu < 0)
		at = mempcpy(at, "---", 3);
	else if (cpu < 100)
		at = is_guest ? ktrace_put_digits(at, cpu, 2) : ktrace_put_digits(at, cpu, 3);
	else
		at = ktrace_put_unsigned(at, cpu);
	return mempcpy(at, "] ", 2);
}

void dump_duration(struct ktrace_text *out, __u64 ns)
{
	const char *unit = " us";

	if (ns < 1000) {
		ktrace_text_unsigned(out, ns);
		ktrace_text_add(out, " ns", 3);
		return;
	}
	if (ns >= NS_PER_S) {
		ns /= 1000000;
		unit = " s";
	} else if (ns >= 1000000) {
		ns /= 1000;
		unit = " ms";
	}
	ktrace_text_unsigned(out, ns / 1000);
	ktrace_text_char(out, '.');
	ktrace_text_padded(out, ns % 1000, 3, '0');
	ktrace_text_string(out, unit);
}

static char *put_value(char *at, struct dump *dump, __u32 type,
		       const struct ktrace_read_value *value)
{
	struct ktrace_datum datum;

	if (type == KTRACE_TYPE_UNSIGNED || (type == KTRACE_TYPE_SIGNED && value->i >= 0))
		return dump_put_unsigned(at, value->u);
	datum = ktrace_value_datum(type, value);
	dump_end_at(dump, at);
	ktrace_format_value(&dump->out, type, &datum);
	return dump_at(dump);
}

static void add_fields(struct dump *dump, const struct ktrace_read_event *event,
		       struct dump_snippet *const *names)
{
	const struct ktrace_read_field *fields = event->type->fields;
	const struct ktrace_read_value *values = event->values;
	const char *limit = dump->out.data + dump->out.room - FIELD_ROOM;
	__u32 count = event->type->nr_fields, i;
	char *at = dump_at(dump);

	for (i = 0; i < count && at < limit; i++) {
		at = put_value(dump_put(at, names[i]), dump, fields[i].type, &values[i]);
		*at++ = ' ';
	}
	dump_end_at(dump, at);
}

static void add_message(struct dump *dump, const struct ktrace_read_event *event)
{
	size_t length;
	const char *text = ktrace_reader_text(dump->reader, event, &length);

	ktrace_text_escaped(&dump->out, text, length - (length && text[length - 1] == '\n'));
	ktrace_text_char(&dump->out, ' ');
}

static void add_kind(struct dump *dump, const struct ktrace_read_event *event)
{
	__u32 kind = event->type->kind;

	if (event->flags & KTRACE_READ_HAS_DURATION) {
		paint(dump, BOLD);
		ktrace_text_char(&dump->out, '(');
		dump_duration(&dump->out, event->duration);
		ktrace_text_char(&dump->out, ')');
		paint(dump, PLAIN);
		ktrace_text_char(&dump->out, ' ');
	} else if (kind == KTRACE_READ_LOST) {
		paint(dump, RED);
		add_loss(&dump->out, event);
		paint(dump, PLAIN);
		ktrace_text_char(&dump->out, ' ');
	} else if (kind >= KTRACE_READ_FLOW_BEGIN) {
		dump_literal(dump, "flow=0x");
		ktrace_text_hex(&dump->out, event->flow);
		ktrace_text_char(&dump->out, ' ');
	}
}

static void print(struct dump *dump, const struct ktrace_read_event *event)
{
	struct dump_snippet **parts = dump_type(dump, event->type, describe_type);
	const struct dump_snippet *thread = dump_thread(dump, event, describe_thread);
	char *at = put_cpu(put_time(dump_at(dump), dump, event), event);

	dump_end_at(dump, dump_put(dump_put(at, thread), parts[0]));
	add_kind(dump, event);
	if (event->text || event->type->format[0])
		add_message(dump, event);
	else
		add_fields(dump, event, parts + 1);
	if (event->flags & KTRACE_READ_TRUNCATED)
		dump_literal(dump, "[truncated]");
	at = dump_at(dump);
	while (at[-1] == ' ')
		at--;
	*at = '\n';
	dump_end_at(dump, at + 1);
}

const struct dump_format dump_text = { .name = "text", .print = print };
