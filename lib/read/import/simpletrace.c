// SPDX-License-Identifier: MIT
/* The source that reads version 4 of QEMU's simpletrace format, whose clock is CLOCK_MONOTONIC. */
#include <stdlib.h>

#include "import.h"
#include "qemu.h"

#define MAGIC 0xf2b177cb0aa429b4ULL
#define VERSION 4
#define RECORD_MAPPING 0
#define RECORD_EVENT 1
#define ID_DROPPED (UINT64_MAX - 1)
#define MAX_RECORD (1U << 20)

struct file_header {
	__u64 id; /* all ones */
	__u64 magic;
	__u64 version;
};

struct mapping_header {
	__u64 id;
	__u32 length;
} __attribute__((packed));

struct event_header {
	__u64 id;
	__u64 ts;
	__u32 length; /* with this header */
	__u32 pid;
};

struct simple {
	struct ktrace_qemu qemu;
	struct ktrace_map names; /* by ID */
	bool has_events;
};

/* The name of an entry that says how many were dropped. */
static const char dropped[] = "dropped";

static bool take(struct ktrace_qemu *qemu, void *to, size_t size)
{
	const void *from = ktrace_stream_take(&qemu->stream, size);

	return from && memcpy(to, from, size);
}

/* These two return as ktrace_qemu.read does, or -ENODATA if the file is cut, or -EBADMSG. */
static int read_mapping(struct simple *simple)
{
	struct ktrace_qemu *qemu = &simple->qemu;
	struct mapping_header header;
	const char *name;

	if (!take(qemu, &header, sizeof(header)))
		return -ENODATA;
	if (!header.length || header.length > KTRACE_MAX_SCHEMA)
		return -EBADMSG;
	name = ktrace_stream_take(&qemu->stream, header.length);
	if (!name)
		return -ENODATA;
	name = ktrace_catalog_string(qemu->catalog, name, header.length);
	if (!name || ktrace_map_set(&simple->names, header.id, (void *)name))
		return ktrace_reader_fail(qemu->reader, -ENOMEM, "out of memory");
	return 1;
}

static int read_event(struct simple *simple, __u64 offset)
{
	struct ktrace_qemu *qemu = &simple->qemu;
	struct ktrace_qemu_entry entry = { .place = offset };
	struct event_header header;
	const void *data;

	if (!take(qemu, &header, sizeof(header)))
		return -ENODATA;
	entry.ts = header.ts;
	entry.name = header.id == ID_DROPPED ? dropped : ktrace_map_get(&simple->names, header.id);
	entry.tid = header.pid;
	entry.length = header.length - sizeof(header);
	if (!entry.name || entry.length > MAX_RECORD || entry.ts > INT64_MAX ||
	    (entry.name == dropped && entry.length != sizeof(__u64)))
		return -EBADMSG;
	data = ktrace_stream_take(&qemu->stream, entry.length);
	if (!data)
		return -ENODATA;
	simple->has_events = true;
	return ktrace_qemu_add(qemu, &entry, data);
}

static int simple_read(struct ktrace_qemu *qemu)
{
	struct simple *simple = (struct simple *)qemu;
	__u64 offset = qemu->stream.offset, type;
	int result = -EBADMSG;

	if (!take(qemu, &type, sizeof(type)))
		result = ktrace_stream_held(&qemu->stream) ? -ENODATA : 0;
	else if (type == RECORD_MAPPING)
		result = read_mapping(simple);
	else if (type == RECORD_EVENT)
		result = read_event(simple, offset);
	if (!result && !simple->has_events)
		ktrace_reader_warn(qemu->reader, "%s: holds no events", qemu->name);
	if (result != -ENODATA && result != -EBADMSG)
		return result;
	ktrace_reader_warn_of_damage(qemu->reader,
				     "%s: %s in the record at byte %llu; reading stops there",
				     qemu->name, result == -ENODATA ? "cut short" : "damaged",
				     offset);
	return 0;
}

static bool unpack(const struct ktrace_declaration *declaration,
		   const struct ktrace_qemu_entry *entry, struct ktrace_read_value *values)
{
	size_t at = 0;
	__u32 i;

	for (i = 0; i < declaration->nr_fields; i++) {
		bool is_string = declaration->fields[i].type == KTRACE_TYPE_STRING;
		size_t size = is_string ? sizeof(__u32) : sizeof(__u64);
		__u64 word = 0;

		if (size > entry->length - at)
			return false;
		memcpy(&word, entry->data + at, size);
		at += size;
		values[i] = (struct ktrace_read_value){ .data = entry->data + at };
		if (!is_string)
			values[i].u = ktrace_declaration_narrow(declaration, i, word);
		else if (word <= entry->length - at)
			values[i].length = word;
		else
			return false;
		at += values[i].length;
	}
	return at == entry->length;
}

static const struct ktrace_read_type *declared_type(struct ktrace_qemu *qemu,
						    struct ktrace_declaration *declaration)
{
	const struct ktrace_read_type model = {
		.category = KTRACE_QEMU_CATEGORY,
		.name = declaration->name,
		.format = declaration->format,
		.fields = declaration->fields,
		.nr_fields = declaration->nr_fields,
	};

	declaration->type = declaration->type ?: ktrace_catalog_type(qemu->catalog, &model);
	return declaration->type;
}

static void simple_decode(struct ktrace_qemu *qemu, const struct ktrace_qemu_entry *entry)
{
	struct ktrace_declaration *declaration;

	if (entry->name == dropped) {
		qemu->event.type = ktrace_catalog_lost(qemu->catalog, KTRACE_READ_USER);
		memcpy(&qemu->event.count, entry->data, sizeof(qemu->event.count));
		return;
	}
	declaration = ktrace_qemu_declaration(qemu, entry->name);
	if (declaration && unpack(declaration, entry, qemu->fields.values)) {
		qemu->event.type = declared_type(qemu, declaration);
		return;
	}
	if (declaration)
		ktrace_qemu_warn_misfit(qemu, declaration, "byte", entry->place);
	qemu->fields.count = 1;
	qemu->fields.fields[0] = (struct ktrace_read_field){ "data", KTRACE_TYPE_BYTES, 0 };
	qemu->fields.values[0] = (struct ktrace_read_value){ .data = entry->data,
							     .length = entry->length };
	qemu->event.type = ktrace_qemu_type(qemu, entry->name);
}

static void simple_close(struct ktrace_source *source)
{
	ktrace_map_clear(&((struct simple *)source)->names, NULL);
	ktrace_qemu_close(source);
}

static struct file_header header_of(const struct ktrace_input *input)
{
	struct file_header header = { 0 };

	memcpy(&header, input->head, ktrace_min(sizeof(header), input->head_length));
	return header;
}

static bool simple_probe(const struct ktrace_input *input)
{
	struct file_header header = header_of(input);

	return header.id == UINT64_MAX &&
	       (header.magic == MAGIC || header.magic == __builtin_bswap64(MAGIC));
}

static int check_header(struct ktrace_reader *reader, const struct ktrace_input *input)
{
	struct file_header header = header_of(input);
	const char *problem = NULL;

	if (input->head_length < sizeof(header))
		problem = "is cut short inside its header";
	else if (header.magic != MAGIC)
		problem = "is from a big-endian host, which is not supported";
	else if (header.version != VERSION)
		problem = "is not of version 4, which QEMU has written since 2.8";
	if (!problem)
		return 0;
	return ktrace_reader_fail(reader, -EBADMSG, "%s: this simpletrace file %s", input->name,
				  problem);
}

static int simple_open(struct ktrace_reader *reader, const struct ktrace_input *input,
		       struct ktrace_source **source)
{
	int error = check_header(reader, input);
	struct simple *simple;

	if (error)
		return error;
	simple = calloc(1, sizeof(*simple));
	if (!simple)
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	error = ktrace_qemu_start(&simple->qemu, reader, input);
	if (error)
		return error;
	if (!simple->qemu.declarations.count)
		ktrace_reader_warn(
			reader, "%s: arguments show as raw bytes without --events trace-events-all",
			input->name);
	ktrace_stream_take(&simple->qemu.stream, sizeof(struct file_header));
	simple->qemu.read = simple_read;
	simple->qemu.decode = simple_decode;
	simple->qemu.source.close = simple_close;
	*source = &simple->qemu.source;
	return 0;
}

const struct ktrace_source_kind ktrace_source_simpletrace = { simple_probe, simple_open };
