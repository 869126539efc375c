// SPDX-License-Identifier: MIT
/* The format for people: time, CPU, thread, a sign for the kind, the name, and the values. */
#include <time.h>

#include "common/format.h"
#include "dump.h"

#define NS_PER_S 1000000000ULL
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

/* The date changes once a second, and only then is it worked out. */
static char *put_date(char *at, __u64 seconds)
{
	static char date[32];
	static size_t length;
	static __u64 known;

	if (!length || seconds != known) {
		time_t time = (time_t)seconds;
		struct tm parts;

		known = seconds;
		length = strftime(date, sizeof(date), "%F %T", localtime_r(&time, &parts));
	}
	return mempcpy(at, date, length);
}

static char *put_seconds(char *at, __u64 seconds)
{
	unsigned int length = ktrace_decimal_length(seconds);

	memset(at, ' ', 8);
	return ktrace_put_digits(at + (length < 6 ? 6 - length : 0), seconds, length);
}

static char *put_time(char *at, const struct dump *dump, const struct ktrace_read_event *event)
{
	bool is_wall = dump->time == DUMP_TIME_WALL && event->realtime;
	__u64 ns = is_wall ? event->realtime : event->ts;

	if (dump->time == DUMP_TIME_RELATIVE)
		ns -= ktrace_min(dump->first_ts, ns);
	else if (dump->time == DUMP_TIME_DELTA)
		ns -= ktrace_min(dump->last_ts, ns);
	at = is_wall ? put_date(at, ns / NS_PER_S) : put_seconds(at, ns / NS_PER_S);
	*at++ = '.';
	return ktrace_put_digits(at, (__u32)(ns % NS_PER_S), 9);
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

static void add_fields(struct dump *dump, const struct ktrace_read_event *event,
		       struct dump_snippet *const *names)
{
	__u32 i;

	for (i = 0; i < event->type->nr_fields; i++) {
		__u32 type = event->type->fields[i].type;
		struct ktrace_datum datum;

		dump_add(dump, names[i]);
		if (type == KTRACE_TYPE_UNSIGNED) {
			ktrace_text_unsigned(&dump->out, event->values[i].u);
		} else if (type == KTRACE_TYPE_SIGNED) {
			ktrace_text_signed(&dump->out, event->values[i].i);
		} else {
			datum = ktrace_value_datum(type, &event->values[i]);
			ktrace_format_value(&dump->out, type, &datum);
		}
		ktrace_text_char(&dump->out, ' ');
	}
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
		ktrace_text_unsigned(&dump->out, event->count);
		ktrace_text_string(&dump->out, event->count == 1 ? " event lost" : " events lost");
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
	struct ktrace_text *out = &dump->out;

	out->length = put_cpu(put_time(out->data + out->length, dump, event), event) - out->data;
	dump_add(dump, dump_thread(dump, event, describe_thread));
	dump_add(dump, parts[0]);
	add_kind(dump, event);
	if (event->text || event->type->format[0])
		add_message(dump, event);
	else
		add_fields(dump, event, parts + 1);
	if (event->flags & KTRACE_READ_TRUNCATED)
		dump_literal(dump, "[truncated]");
	while (out->data[out->length - 1] == ' ')
		out->length--;
	ktrace_text_char(out, '\n');
}

const struct dump_format dump_text = { .name = "text", .print = print };
