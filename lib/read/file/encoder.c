// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "codec.h"
#include "encoder.h"

#define RUN_BYTES (32U << 10)

/* A stream's events that have not been sent yet. */
struct run {
	struct ktrace_item_events item;
	struct ktrace_codec codec;
	struct ktrace_buffer bytes;
	struct ktrace_uses uses;
};

struct ktrace_encoder {
	struct ktrace_sink *sink;
	struct ktrace_catalog *catalog;
	struct ktrace_catalog own_catalog;
	struct ktrace_array sent_types; /* by index */
	struct ktrace_array sent_instances; /* by a producer's index */
	size_t sent_notes;
	struct ktrace_map runs; /* by stream */
	struct ktrace_buffer tail;
	__u64 events;
	__u64 lost;
	__u64 newest; /* the last event's time */
	__u64 taken; /* events of any kind */
	__u64 settled; /* .taken at the last mark */
};

struct ktrace_encoder *ktrace_encoder_new(struct ktrace_sink *sink, struct ktrace_catalog *catalog)
{
	struct ktrace_encoder *encoder = calloc(1, sizeof(*encoder));

	if (encoder) {
		encoder->sink = sink;
		encoder->catalog = catalog ?: &encoder->own_catalog;
	}
	return encoder;
}

void ktrace_uses_clear(struct ktrace_uses *uses)
{
	ktrace_buffer_clear(&uses->numbers);
	ktrace_array_clear(&uses->seen, NULL);
}

static void free_run(void *item)
{
	struct run *run = item;

	ktrace_buffer_clear(&run->bytes);
	ktrace_uses_clear(&run->uses);
	free(run);
}

void ktrace_encoder_free(struct ktrace_encoder *encoder)
{
	if (!encoder)
		return;
	ktrace_map_clear(&encoder->runs, free_run);
	ktrace_array_clear(&encoder->sent_types, NULL);
	ktrace_array_clear(&encoder->sent_instances, NULL);
	ktrace_buffer_clear(&encoder->tail);
	ktrace_catalog_clear(&encoder->own_catalog);
	free(encoder);
}

struct ktrace_catalog *ktrace_encoder_catalog(struct ktrace_encoder *encoder)
{
	return encoder->catalog;
}

static int add_string(struct ktrace_encoder *encoder, const char *string)
{
	return ktrace_buffer_add(&encoder->tail, string, strlen(string) + 1);
}

static int send_type(struct ktrace_encoder *encoder, const struct ktrace_read_type *type)
{
	const char *const strings[] = { type->category, type->name, type->file, type->format };
	const struct ktrace_item_type item = {
		.id = type->index,
		.source = type->source,
		.kind = type->kind,
		.nr_fields = type->nr_fields,
		.flags = type->flags,
		.line = type->line,
	};
	int error = ktrace_array_set(&encoder->sent_types, type->index, (void *)type);
	__u32 i;

	encoder->tail.length = 0;
	for (i = 0; !error && i < type->nr_fields; i++)
		error = ktrace_buffer_add(&encoder->tail, &(__u8){ type->fields[i].type }, 1);
	for (i = 0; !error && i < KTRACE_ARRAY_SIZE(strings); i++)
		error = add_string(encoder, strings[i]);
	for (i = 0; !error && i < type->nr_fields; i++)
		error = add_string(encoder, type->fields[i].name);
	return error ?:
		       ktrace_sink_put(encoder->sink, TYPE, &item, encoder->tail.data,
				       encoder->tail.length);
}

static int send_origin(struct ktrace_encoder *encoder, const struct ktrace_read_producer *producer)
{
	struct ktrace_item_producer item = {
		.producer = producer->index,
		.id = producer->id,
		.pid = producer->pid,
		.uid = producer->uid,
	};

	memcpy(item.ancestors, producer->ancestors, producer->nr_ancestors * sizeof(__u32));
	encoder->tail.length = 0;
	if (add_string(encoder, producer->comm) || add_string(encoder, producer->instance) ||
	    ktrace_array_set(&encoder->sent_instances, producer->index, (void *)producer->instance))
		return -ENOMEM;
	return ktrace_sink_put(encoder->sink, ORIGIN, &item, encoder->tail.data,
			       encoder->tail.length);
}

static int send_notes(struct ktrace_encoder *encoder)
{
	const struct ktrace_array *notes = &encoder->catalog->notes;
	int error = 0;

	while (!error && encoder->sent_notes < notes->count) {
		const struct ktrace_read_note *note = notes->items[encoder->sent_notes++];
		const struct ktrace_item_note item = { note->kind, note->pid };

		error = ktrace_sink_put(encoder->sink, NOTE, &item, note->text,
					strlen(note->text) + 1);
	}
	return error;
}

int ktrace_encoder_note(struct ktrace_encoder *encoder, __u32 kind, __u32 pid, const char *text)
{
	const struct ktrace_read_note model = { kind, pid, text };

	return ktrace_catalog_note(encoder->catalog, &model) ? send_notes(encoder) : -ENOMEM;
}

static int send_uses(struct ktrace_encoder *encoder, struct ktrace_uses *uses)
{
	const struct ktrace_item_uses item = { 0 };
	struct ktrace_buffer *numbers = &uses->numbers;
	int error = send_notes(encoder);
	size_t at;

	if (!error)
		error = ktrace_sink_put(encoder->sink, USES, &item, numbers->data, numbers->length);
	for (at = 0; at < numbers->length; at += sizeof(__u32))
		uses->seen.items[*(__u32 *)(numbers->data + at)] = NULL;
	numbers->length = 0;
	return error;
}

static int send_run(struct ktrace_encoder *encoder, struct run *run)
{
	int error;

	if (!run || !run->item.count)
		return 0;
	error = send_uses(encoder, &run->uses);
	if (!error)
		error = ktrace_sink_put(encoder->sink, EVENTS, &run->item, run->bytes.data,
					run->bytes.length);
	run->item.count = 0;
	run->bytes.length = 0;
	return error;
}

int ktrace_encoder_format(struct ktrace_encoder *encoder, __u32 id, const char *category,
			  const char *text, size_t length)
{
	const struct ktrace_item_format item = { .id = id };

	encoder->tail.length = 0;
	if (add_string(encoder, category) || ktrace_buffer_add(&encoder->tail, text, length))
		return -ENOMEM;
	return ktrace_sink_put(encoder->sink, FORMAT, &item, encoder->tail.data,
			       encoder->tail.length);
}

int ktrace_encoder_use_origin(struct ktrace_encoder *encoder, struct ktrace_uses *uses,
			      const struct ktrace_read_producer *producer)
{
	int error = 0;

	if (ktrace_array_get(&encoder->sent_instances, producer->index) != producer->instance)
		error = send_origin(encoder, producer);
	return error ?: ktrace_uses_add(uses, KTRACE_USES_ORIGIN(producer->index));
}

int ktrace_encoder_put_kernel(struct ktrace_encoder *encoder, const struct ktrace_item_events *item,
			      const struct ktrace_buffer *runs, struct ktrace_uses *uses)
{
	encoder->events += item->count;
	return send_uses(encoder, uses) ?:
		       ktrace_sink_put(encoder->sink, KERNEL, item, runs->data, runs->length);
}

static struct run *get_run(struct ktrace_encoder *encoder, __u32 stream)
{
	struct run *run = ktrace_map_get(&encoder->runs, stream);

	if (run)
		return run;
	run = calloc(1, sizeof(*run));
	if (!run || ktrace_map_set(&encoder->runs, stream, run)) {
		free(run);
		return NULL;
	}
	return run;
}

/* Returns 1 if that has filled a run, which it has then sent. */
static int put(struct ktrace_encoder *encoder, __u32 stream, const struct ktrace_read_event *event)
{
	const struct ktrace_read_producer *producer = event->producer;
	struct run *run = get_run(encoder, stream);
	int error = run ? 0 : -ENOMEM;

	if (!error && !ktrace_array_get(&encoder->sent_types, event->type->index))
		error = send_type(encoder, event->type);
	if (!error && producer)
		error = ktrace_encoder_use_origin(encoder, &run->uses, producer);
	if (error)
		return error;
	if (!run->item.count) {
		ktrace_codec_start(&run->codec, event->ts);
		run->item = (struct ktrace_item_events){ .stream = stream, .first = event->ts };
	}
	if (ktrace_uses_add(&run->uses, KTRACE_USES_TYPE(event->type->index)) ||
	    ktrace_codec_put(&run->codec, &run->bytes, event))
		return -ENOMEM;
	encoder->taken++;
	run->item.count++;
	run->item.last = ktrace_max(run->item.last, event->ts);
	if (!(event->flags & KTRACE_READ_OTHER_BOOT))
		encoder->newest = event->ts;
	if (event->type->kind == KTRACE_READ_LOST) {
		run->item.losses++;
		run->item.lost += event->count;
		encoder->lost += event->count;
	} else {
		encoder->events++;
	}
	return run->bytes.length < RUN_BYTES ? 0 : send_run(encoder, run) ?: 1;
}

int ktrace_encoder_put(struct ktrace_encoder *encoder, __u32 stream,
		       const struct ktrace_read_event *event)
{
	int result = put(encoder, stream, event);

	return result < 0 ? result : 0;
}

int ktrace_encoder_flush(struct ktrace_encoder *encoder)
{
	int error = send_notes(encoder);
	size_t i;

	for (i = 0; !error && i < encoder->runs.room; i++)
		error = send_run(encoder, encoder->runs.slots[i].value);
	return error;
}

int ktrace_encoder_settle(struct ktrace_encoder *encoder)
{
	const struct ktrace_item_mark mark = { .watermark = encoder->newest + 1 };

	if (encoder->settled == encoder->taken)
		return send_notes(encoder);
	encoder->settled = encoder->taken;
	return ktrace_encoder_flush(encoder) ?:
					       ktrace_sink_put(encoder->sink, MARK, &mark, NULL, 0);
}

int ktrace_encoder_append(struct ktrace_encoder *encoder, const struct ktrace_read_event *event)
{
	int result = put(encoder, 0, event);

	return result <= 0 ? result : ktrace_encoder_settle(encoder);
}

void ktrace_encoder_totals(const struct ktrace_encoder *encoder, __u64 *events, __u64 *lost)
{
	*events = encoder->events;
	*lost = encoder->lost;
}
