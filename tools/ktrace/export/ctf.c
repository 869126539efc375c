// SPDX-License-Identifier: MIT
/* CTF 1.8: a folder with the metadata and one stream, little-endian and without padding. */
#include <endian.h>

#include "common/format/format.h"
#include "words.h"

#define SECOND 1000000000ULL
#define PACKET_MAGIC 0xc1fc1fc1

struct packet_head {
	__u32 magic;
	__u32 stream;
	__u64 first;
	__u64 last;
	__u64 content_bits;
	__u64 packet_bits;
	__u64 discarded; /* so far */
};

struct event_head {
	__u32 id;
	__u64 ts;
	__u32 pid;
	__u32 tid;
	__s32 cpu;
	__s32 vcpu;
} __attribute__((packed));

struct ctf {
	struct export_job *job;
	struct export_file metadata;
	struct export_file stream; /* whose buffer holds one packet */
	struct ktrace_array declared; /* by event ID */
	__u64 first;
	__u64 last;
	__u64 discarded;
};

static const char prologue[] =
	"/* CTF 1.8 */\n"
	"typealias integer { size = 32; align = 8; signed = false; } := u32;\n"
	"typealias integer { size = 32; align = 8; signed = true; } := s32;\n"
	"typealias integer { size = 64; align = 8; signed = false; } := u64;\n"
	"typealias integer { size = 64; align = 8; signed = true; } := s64;\n"
	"typealias integer { size = 64; align = 8; signed = false; base = 16; } := x64;\n"
	"typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;\n"
	"trace {\n"
	"\tmajor = 1; minor = 8; byte_order = le;\n"
	"\tpacket.header := struct { u32 magic; u32 stream_id; };\n"
	"};\n"
	"env { tracer_name = \"ktrace\"; };\n";

static const char stream_class[] =
	"typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; }"
	" := ts;\n"
	"stream {\n"
	"\tid = 0;\n"
	"\tpacket.context := struct { ts timestamp_begin; ts timestamp_end;\n"
	"\t\tu64 content_size; u64 packet_size; u64 events_discarded; };\n"
	"\tevent.header := struct { u32 id; ts timestamp; };\n"
	"\tevent.context := struct { u32 _pid; u32 _tid; s32 _cpu; s32 _vcpu; string _comm; };\n"
	"};\n";

static void start_packet(struct ctf *ctf)
{
	ktrace_text_fill(&ctf->stream.text, 0, sizeof(struct packet_head));
	ctf->first = ctf->last;
}

static void end_packet(struct ctf *ctf)
{
	const struct packet_head head = {
		.magic = htole32(PACKET_MAGIC),
		.first = htole64(ctf->first),
		.last = htole64(ctf->last),
		.content_bits = htole64(8 * ctf->stream.text.length),
		.packet_bits = htole64(8 * ctf->stream.text.length),
		.discarded = htole64(ctf->discarded),
	};

	memcpy(ctf->stream.text.data, &head, sizeof(head));
	export_file_flush(&ctf->stream);
}

static void next_packet(struct ctf *ctf)
{
	end_packet(ctf);
	start_packet(ctf);
}

static const char *field_type(__u32 type)
{
	if (ktrace_type_is_variable(type))
		return "string";
	if (export_type_is_double(type))
		return "f64";
	if (export_type_is_signed(type))
		return "s64";
	return export_type_is_hex(type) ? "x64" : "u64";
}

/* Readers drop the underscore, which keeps a name such as "event" from being a keyword. */
static void declare_field(struct ktrace_text *out, const char *type, const char *name)
{
	ktrace_text_string(out, type);
	export_literal(out, " _");
	ktrace_text_string(out, name);
	export_literal(out, "; ");
}

static void add_name(struct ktrace_text *out, const struct ktrace_read_type *type)
{
	size_t at = out->length;

	export_add_escaped(out, type->category);
	ktrace_text_char(out, ':');
	export_add_escaped(out, type->name);
	for (; at < out->length; at++) {
		if (out->data[at] == '"' || out->data[at] == '\\')
			ktrace_text_insert(out, at++, "\\", 1, 1);
	}
	ktrace_text_string(out, export_kind_suffix(type));
}

/* What is not one of the event's own fields stands in its context, so that no names clash. */
static void declare(struct ctf *ctf, const struct ktrace_read_type *type, __u32 id, bool has_text)
{
	struct ktrace_text *out = &ctf->metadata.text;
	const char *key = export_kind_key(type);
	struct ktrace_map taken = { 0 };
	__u32 i;

	export_literal(out, "event {\n\tname = \"");
	add_name(out, type);
	export_literal(out, "\"; stream_id = 0; id = ");
	ktrace_text_unsigned(out, id);
	if (key || has_text) {
		export_literal(out, ";\n\tcontext := struct { ");
		if (key)
			declare_field(out, strcmp(key, "flow") ? "u64" : "x64", key);
		if (has_text)
			declare_field(out, "string", "text");
		ktrace_text_char(out, '}');
	}
	export_literal(out, ";\n\tfields := struct { ");
	for (i = 0; i < type->nr_fields; i++)
		declare_field(out, field_type(type->fields[i].type),
			      export_identifier(ctf->job, &taken, type->fields[i].name));
	export_literal(out, "};\n};\n");
	ktrace_map_clear(&taken, NULL);
	export_file_pace(&ctf->metadata);
	export_need(ktrace_array_set(&ctf->declared, id, ctf));
}

static void add_word(struct ktrace_text *out, __u64 word)
{
	word = htole64(word);
	ktrace_text_add(out, &word, sizeof(word));
}

static void add_fields(struct ktrace_text *out, const struct ktrace_read_event *event)
{
	__u32 i;

	for (i = 0; i < event->type->nr_fields; i++) {
		__u32 type = event->type->fields[i].type;

		if (!ktrace_type_is_variable(type)) {
			add_word(out, event->values[i].u);
			continue;
		}
		export_add_value(out, type, &event->values[i]);
		if (event->values[i].flags & KTRACE_READ_VALUE_TRUNCATED)
			export_literal(out, KTRACE_TRUNCATION_MARK);
		ktrace_text_char(out, '\0');
	}
}

static void add_event(struct ctf *ctf, const struct ktrace_read_event *event)
{
	struct ktrace_text *out = &ctf->stream.text;
	size_t length;
	const char *text = ktrace_reader_text(ctf->job->reader, event, &length);
	__u32 id = 2 * event->type->index + !!text;
	const struct event_head head = {
		.id = htole32(id),
		.ts = htole64(event->ts),
		.pid = htole32(event->pid),
		.tid = htole32(event->tid),
		.cpu = (__s32)htole32(event->cpu),
		.vcpu = (__s32)htole32(event->vcpu),
	};

	if (!ktrace_array_get(&ctf->declared, id))
		declare(ctf, event->type, id, text);
	ktrace_text_add(out, &head, sizeof(head));
	export_add_escaped(out, event->comm);
	ktrace_text_char(out, '\0');
	if (export_kind_key(event->type))
		add_word(out, export_kind_value(event));
	if (text) {
		ktrace_text_escaped(out, text, length);
		ktrace_text_char(out, '\0');
	}
	add_fields(out, event);
	ctf->last = event->ts;
}

/* Readers place loss between two packets' ends, so it gets a packet of its own. */
static void put_ctf(void *state, const struct ktrace_read_event *event)
{
	bool is_loss = event->type->kind == KTRACE_READ_LOST;
	struct ctf *ctf = state;

	if (is_loss) {
		next_packet(ctf);
		/* All ones stand for "unknown". */
		ctf->discarded += ktrace_min(event->count, UINT64_MAX - 1 - ctf->discarded);
	}
	add_event(ctf, event);
	if (is_loss || ctf->stream.text.length >= EXPORT_BATCH)
		next_packet(ctf);
}

static void *open_ctf(struct export_job *job)
{
	struct ctf *ctf = export_new(struct ctf);
	struct ktrace_text *out = &ctf->metadata.text;

	ctf->job = job;
	ctf->last = job->start;
	export_file_open(&ctf->metadata, export_output_member(job->output, "metadata", 0));
	export_file_open(&ctf->stream, export_output_member(job->output, "stream", 0));
	ktrace_text_string(out, prologue);
	export_literal(out, "clock { name = monotonic; freq = 1000000000; offset_s = ");
	ktrace_text_unsigned(out, job->epoch_offset / SECOND);
	export_literal(out, "; offset = ");
	ktrace_text_unsigned(out, job->epoch_offset % SECOND);
	/* With the epoch known, readers can merge this trace with LTTng's. */
	ktrace_text_string(out, job->epoch_offset ? "; absolute = true; };\n" : "; };\n");
	ktrace_text_string(out, stream_class);
	start_packet(ctf);
	return ctf;
}

static void close_ctf(void *state)
{
	struct ctf *ctf = state;

	end_packet(ctf);
	export_file_close(&ctf->stream);
	export_file_close(&ctf->metadata);
	ktrace_array_clear(&ctf->declared, NULL);
	free(ctf);
}

const struct export_format export_ctf = {
	.name = "ctf",
	.shape = { .members = (const char *const[]){ "metadata", "stream", NULL } },
	.open = open_ctf,
	.put = put_ctf,
	.close = close_ctf,
};
