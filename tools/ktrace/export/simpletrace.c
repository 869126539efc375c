// SPDX-License-Identifier: MIT
/*
 * QEMU's simpletrace format, version 4, in the host's byte order. It holds no types, so a file of
 * declarations goes with it: one that QEMU's parser takes, with integers and strings alone.
 */
#include "common/format/format.h"
#include "words.h"

#define HEADER_ID 0xffffffffffffffffULL
#define HEADER_MAGIC 0xf2b177cb0aa429b4ULL
#define HEADER_VERSION 4
#define DROPPED_ID 0xfffffffffffffffeULL
#define MAX_ARGUMENTS 10

enum {
	RECORD_MAPPING,
	RECORD_EVENT
};

struct record_head {
	__u64 type;
	__u64 id;
	__u64 ts;
	__u32 length; /* from .id to the end of the arguments */
	__u32 pid;
};

/* An event's arguments: its fields, then what the format has no place for. */
struct plan {
	__u32 nr_fields; /* any others stand together in a string, "more" */
	bool has_more;
	bool has_key;
	bool has_text;
	bool has_tid;
};

struct simpletrace {
	struct export_job *job;
	struct export_file trace;
	struct export_file declarations;
	struct ktrace_array plans; /* by type */
	struct ktrace_map names;
};

/* A declaration being written. */
struct signature {
	const char *names[MAX_ARGUMENTS];
	__u32 types[MAX_ARGUMENTS];
	__u32 count;
	struct ktrace_map taken;
};

static bool is_string(__u32 type)
{
	return ktrace_type_is_variable(type) || export_type_is_double(type);
}

/* QEMU's own events keep their names and arguments, so that its analysis scripts still fit. */
static bool is_from_qemu(const struct ktrace_read_type *type)
{
	return !strcmp(type->category, "qemu") && type->kind == KTRACE_READ_INSTANT;
}

static struct plan *new_plan(const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;
	struct plan *plan = export_new(struct plan);
	__u32 room;

	plan->has_key = export_kind_key(type);
	plan->has_tid = !is_from_qemu(type);
	plan->has_text = type->kind == KTRACE_READ_PRINT || (event->text && !type->nr_fields);
	room = MAX_ARGUMENTS - plan->has_key - plan->has_tid - plan->has_text;
	plan->has_more = type->nr_fields > room;
	plan->nr_fields = plan->has_more ? room - 1 : type->nr_fields;
	return plan;
}

static void add_parameter(const struct export_job *job, struct signature *signature, __u32 type,
			  const char *name)
{
	signature->types[signature->count] = type;
	signature->names[signature->count++] = export_identifier(job, &signature->taken, name);
}

static void add_signature(struct ktrace_text *out, const struct signature *signature)
{
	__u32 i;

	ktrace_text_string(out, signature->count ? "(" : "(void");
	for (i = 0; i < signature->count; i++) {
		ktrace_text_string(out, i ? ", " : "");
		if (is_string(signature->types[i]))
			export_literal(out, "const char *");
		else if (export_type_is_signed(signature->types[i]))
			export_literal(out, "int64_t ");
		else
			export_literal(out, "uint64_t ");
		ktrace_text_string(out, signature->names[i]);
	}
	ktrace_text_string(out, signature->count ? ")" : ") \"\"");
	for (i = 0; i < signature->count; i++) {
		ktrace_text_string(out, i ? " \" " : " \"");
		ktrace_text_string(out, signature->names[i]);
		if (is_string(signature->types[i]))
			export_literal(out, "=%s\"");
		else if (export_type_is_signed(signature->types[i]))
			export_literal(out, "=%\" PRId64");
		else if (export_type_is_hex(signature->types[i]))
			export_literal(out, "=0x%\" PRIx64");
		else
			export_literal(out, "=%\" PRIu64");
	}
	ktrace_text_char(out, '\n');
}

static void declare(struct simpletrace *simple, const struct ktrace_read_type *type,
		    const struct plan *plan, const char *name)
{
	struct signature signature = { 0 };
	const struct export_job *job = simple->job;
	__u32 i;

	for (i = 0; i < plan->nr_fields; i++)
		add_parameter(job, &signature, type->fields[i].type, type->fields[i].name);
	if (plan->has_more)
		add_parameter(job, &signature, KTRACE_TYPE_STRING, "more");
	if (plan->has_key)
		add_parameter(job, &signature, KTRACE_TYPE_UNSIGNED, export_kind_key(type));
	if (plan->has_text)
		add_parameter(job, &signature, KTRACE_TYPE_STRING, "text");
	if (plan->has_tid)
		add_parameter(job, &signature, KTRACE_TYPE_UNSIGNED, "tid");
	ktrace_text_string(&simple->declarations.text, name);
	add_signature(&simple->declarations.text, &signature);
	export_file_pace(&simple->declarations);
	ktrace_map_clear(&signature.taken, NULL);
}

static const char *name_event(struct simpletrace *simple, const struct ktrace_read_type *type)
{
	size_t length = strlen(type->category);
	/* The kernel's kvm:kvm_exit needs no second "kvm_". */
	bool is_bare = is_from_qemu(type) ||
		       (!strncmp(type->name, type->category, length) && type->name[length] == '_');
	char name[2 * KTRACE_MAX_NAME];

	snprintf(name, sizeof(name), "%.64s%s%.150s%s", is_bare ? "" : type->category,
		 is_bare ? "" : "_", type->name, export_kind_suffix(type));
	return export_identifier(simple->job, &simple->names, name);
}

static void add_word(struct ktrace_text *out, __u64 word)
{
	ktrace_text_add(out, &word, sizeof(word));
}

/* Returns what end_string() takes. */
static size_t begin_string(struct ktrace_text *out)
{
	ktrace_text_fill(out, 0, sizeof(__u32));
	return out->length;
}

static void end_string(struct ktrace_text *out, size_t start)
{
	__u32 length = out->length - start;

	memcpy(out->data + start - sizeof(length), &length, sizeof(length));
}

static void add_string(struct ktrace_text *out, const void *data, size_t length)
{
	size_t start = begin_string(out);

	ktrace_text_add(out, data, length);
	end_string(out, start);
}

static const struct plan *get_plan(struct simpletrace *simple,
				   const struct ktrace_read_event *event)
{
	struct plan *plan = ktrace_array_get(&simple->plans, event->type->index);
	const char *name;

	if (plan)
		return plan;
	plan = new_plan(event);
	export_need(ktrace_array_set(&simple->plans, event->type->index, plan));
	name = name_event(simple, event->type);
	declare(simple, event->type, plan, name);
	add_word(&simple->trace.text, RECORD_MAPPING);
	add_word(&simple->trace.text, event->type->index);
	add_string(&simple->trace.text, name, strlen(name));
	return plan;
}

static void add_field(struct ktrace_text *out, __u32 type, const struct ktrace_read_value *value)
{
	size_t start;

	if (!is_string(type)) {
		add_word(out, value->u);
		return;
	}
	start = begin_string(out);
	if (type == KTRACE_TYPE_STRING)
		ktrace_text_add(out, value->data, value->length);
	else
		export_add_value(out, type, value);
	if (ktrace_type_is_variable(type) && value->flags & KTRACE_READ_VALUE_TRUNCATED)
		export_literal(out, KTRACE_TRUNCATION_MARK);
	end_string(out, start);
}

static void add_arguments(struct simpletrace *simple, const struct plan *plan,
			  const struct ktrace_read_event *event)
{
	struct ktrace_text *out = &simple->trace.text;
	__u32 i;

	for (i = 0; i < plan->nr_fields; i++)
		add_field(out, event->type->fields[i].type, &event->values[i]);
	if (plan->has_more) {
		size_t start = begin_string(out);

		export_add_fields(out, event, plan->nr_fields);
		end_string(out, start);
	}
	if (plan->has_key)
		add_word(out, export_kind_value(event));
	if (plan->has_text) {
		size_t length = 0;
		const char *text = ktrace_reader_text(simple->job->reader, event, &length);

		add_string(out, text, length);
	}
	if (plan->has_tid)
		add_word(out, event->tid);
}

static void put_simpletrace(void *state, const struct ktrace_read_event *event)
{
	struct simpletrace *simple = state;
	struct ktrace_text *out = &simple->trace.text;
	const struct plan *plan = event->type->kind == KTRACE_READ_LOST ? NULL :
									  get_plan(simple, event);
	struct record_head head = {
		.type = RECORD_EVENT,
		.id = plan ? event->type->index : DROPPED_ID,
		.ts = event->ts,
		.pid = event->pid,
	};
	size_t start = out->length;

	ktrace_text_fill(out, 0, sizeof(head));
	if (plan)
		add_arguments(simple, plan, event);
	else
		add_word(out, event->count);
	head.length = out->length - start - offsetof(struct record_head, id);
	memcpy(out->data + start, &head, sizeof(head));
	export_file_pace(&simple->trace);
}

static void *open_simpletrace(struct export_job *job)
{
	struct simpletrace *simple = export_new(struct simpletrace);

	simple->job = job;
	export_file_open(&simple->trace, job->output->main.fd);
	export_file_open(&simple->declarations, job->output->companion.fd);
	add_word(&simple->trace.text, HEADER_ID);
	add_word(&simple->trace.text, HEADER_MAGIC);
	add_word(&simple->trace.text, HEADER_VERSION);
	export_literal(&simple->declarations.text, "# Written by ktrace export.\n");
	return simple;
}

static void close_simpletrace(void *state)
{
	struct simpletrace *simple = state;

	export_file_close(&simple->trace);
	export_file_close(&simple->declarations);
	ktrace_array_clear(&simple->plans, free);
	ktrace_map_clear(&simple->names, NULL);
	free(simple);
}

const struct export_format export_simpletrace = {
	.name = "simpletrace",
	.companion = ".trace-events",
	.open = open_simpletrace,
	.put = put_simpletrace,
	.close = close_simpletrace,
};
