// SPDX-License-Identifier: MIT
/* One JSON object a line. */
#include "cli/json_text.h"
#include "dump.h"

static const char *const sources[] = { "user", "kernel", "guest" };
static const char *const kinds[] = {
	[KTRACE_READ_INSTANT] = "\"instant\"",
	[KTRACE_READ_PRINT] = "\"print\"",
	[KTRACE_READ_COUNTER] = "\"counter\"",
	[KTRACE_READ_BEGIN] = "\"begin\"",
	[KTRACE_READ_END] = "\"end\"",
	[KTRACE_READ_FLOW_BEGIN] = "\"flow\",\"phase\":\"begin\"",
	[KTRACE_READ_FLOW_STEP] = "\"flow\",\"phase\":\"step\"",
	[KTRACE_READ_FLOW_END] = "\"flow\",\"phase\":\"end\"",
	[KTRACE_READ_LOST] = "\"lost\"",
};

#define add_number(dump, key, n)                       \
	do {                                           \
		dump_literal(dump, ",\"" key "\":");   \
		ktrace_text_unsigned(&(dump)->out, n); \
	} while (0)

static void add_name(struct dump *dump, const char *name)
{
	ktrace_json_string(&dump->out, name, strlen(name));
}

static void describe_thread(struct dump *dump, const struct ktrace_read_event *event)
{
	add_number(dump, "pid", event->pid);
	add_number(dump, "tid", event->tid);
	dump_literal(dump, ",\"comm\":");
	add_name(dump, event->comm);
	if (!event->producer)
		return;
	add_number(dump, "producer", event->producer->index + 1);
	if (event->producer->instance[0]) {
		dump_literal(dump, ",\"instance\":");
		add_name(dump, event->producer->instance);
	}
}

static void describe_type(struct dump *dump, const struct ktrace_read_type *type, __u32 part)
{
	if (part) {
		add_name(dump, type->fields[part - 1].name);
		dump_literal(dump, ":");
		return;
	}
	dump_literal(dump, ",\"category\":");
	add_name(dump, type->category);
	dump_literal(dump, ",\"name\":");
	add_name(dump, type->name);
	dump_literal(dump, ",\"kind\":");
	ktrace_text_string(&dump->out, kinds[type->kind]);
}

static bool add_value(struct dump *dump, const struct ktrace_read_event *event, __u32 i)
{
	return ktrace_json_value(&dump->out, event->type->fields[i].type, &event->values[i]);
}

/* A string that is not UTF-8 stands a second time, exactly, under "raw". */
static void add_args(struct dump *dump, const struct ktrace_read_event *event,
		     struct dump_snippet *const *names)
{
	__u8 inexact[KTRACE_READ_MAX_FIELDS];
	__u32 count = 0, i;

	dump_literal(dump, ",\"args\":{");
	for (i = 0; i < event->type->nr_fields; i++) {
		if (i)
			dump_literal(dump, ",");
		dump_add(dump, names[i]);
		if (!add_value(dump, event, i))
			inexact[count++] = i;
	}
	for (i = 0; i < count; i++) {
		ktrace_text_string(&dump->out, i ? "," : "},\"raw\":{");
		dump_add(dump, names[inexact[i]]);
		ktrace_json_value(&dump->out, KTRACE_TYPE_BYTES, &event->values[inexact[i]]);
	}
	dump_literal(dump, "}");
}

static void add_kind(struct dump *dump, const struct ktrace_read_event *event)
{
	__u32 kind = event->type->kind;

	if (kind == KTRACE_READ_BEGIN || kind == KTRACE_READ_END) {
		add_number(dump, "span", event->span);
		if (event->flags & KTRACE_READ_HAS_DURATION)
			add_number(dump, "duration", event->duration);
		if (event->type->flags & KTRACE_READ_TYPE_NESTED)
			add_number(dump, "depth", event->depth);
	} else if (kind == KTRACE_READ_LOST) {
		add_number(dump, "count", event->count);
		if (event->reason) {
			dump_literal(dump, ",\"reason\":\"");
			ktrace_text_string(&dump->out, ktrace_read_reason_text(event->reason));
			dump_literal(dump, "\"");
		}
		if (ktrace_read_is_break(event))
			dump_literal(dump, ",\"break\":true");
	} else if (kind >= KTRACE_READ_FLOW_BEGIN) {
		add_number(dump, "flow", event->flow);
	} else if (kind == KTRACE_READ_COUNTER && event->type->nr_fields) {
		dump_literal(dump, ",\"value\":");
		add_value(dump, event, 0);
		if (event->type->nr_fields > 1) {
			dump_literal(dump, ",\"key\":");
			add_value(dump, event, 1);
		}
	}
}

static void print(struct dump *dump, const struct ktrace_read_event *event)
{
	struct dump_snippet **parts = dump_type(dump, event->type, describe_type);
	size_t length;
	const char *text = ktrace_reader_text(dump->reader, event, &length);

	dump_literal(dump, "{\"ts\":");
	ktrace_text_unsigned(&dump->out, event->ts);
	if (dump->time == DUMP_TIME_WALL && event->realtime)
		add_number(dump, "realtime", event->realtime);
	dump_literal(dump, ",\"source\":\"");
	ktrace_text_string(&dump->out, sources[event->type->source]);
	dump_literal(dump, "\",\"cpu\":");
	ktrace_text_signed(&dump->out, event->cpu);
	if (event->vcpu >= 0)
		add_number(dump, "vcpu", event->vcpu);
	dump_add(dump, dump_thread(dump, event, describe_thread));
	dump_add(dump, parts[0]);
	add_kind(dump, event);
	add_args(dump, event, parts + 1);
	if (text) {
		dump_literal(dump, ",\"text\":");
		ktrace_json_string(&dump->out, text, length);
	}
	if (event->flags & KTRACE_READ_TRUNCATED)
		dump_literal(dump, ",\"truncated\":true");
	if (event->flags & KTRACE_READ_RESTAMPED)
		dump_literal(dump, ",\"restamped\":true");
	if (event->flags & KTRACE_READ_OTHER_BOOT)
		dump_literal(dump, ",\"other_boot\":true");
	dump_literal(dump, "}\n");
}

const struct dump_format dump_json = { .name = "json", .print = print };
