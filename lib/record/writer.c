// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <zstd.h>

#include "common/host.h"
#include "names.h"
#include "output.h"
#include "read/file/pack.h"
#include "writer.h"

#define CHUNK_BYTES (256U << 10)
#define MAX_WAIT_NS 50000000

/* What ending a file may add: chunk headers, and marks. */
#define CLOSING_BYTES 512

struct ktrace_writer {
	struct ktrace_sink sink;
	struct ktrace_writer_config config;
	struct ktrace_output output;
	ZSTD_CCtx *zstd;
	__u32 salt;
	__u64 bytes;
	__u64 file_bytes;
	bool file_has_data;

	/* The chunks being filled. */
	struct ktrace_buffer meta;
	struct ktrace_buffer data;
	__u64 first;
	__u64 last;
	bool has_pieces;
	__u64 waiting_since;

	struct ktrace_item_mark mark; /* the last */
	bool has_unmarked_pieces;

	struct ktrace_item_recording recording;
	struct ktrace_names names;
	struct ktrace_buffer uses; /* what the next decoded events refer to */
	bool is_full;

	__u8 packed[KTRACE_PIECE_MAX_WORDS * 8 + KTRACE_PACK_SLACK];
};

static void count_queued(struct ktrace_writer *writer, size_t length)
{
	writer->output.queued.length += length;
	writer->bytes += length;
	writer->file_bytes += length;
}

static void store_payload(const struct ktrace_writer *writer, struct ktrace_chunk *chunk, __u8 *to,
			  const struct ktrace_buffer *payload)
{
	size_t length;

	chunk->stored = payload->length;
	chunk->expanded = payload->length;
	if (!payload->length)
		return;
	if (writer->zstd) {
		length = ZSTD_compressCCtx(writer->zstd, to, payload->length, payload->data,
					   payload->length, writer->config.compression);
		if (!ZSTD_isError(length)) {
			chunk->stored = length;
			chunk->flags |= KTRACE_CHUNK_ZSTD;
			return;
		}
	}
	memcpy(to, payload->data, payload->length);
}

static int queue_chunk(struct ktrace_writer *writer, struct ktrace_chunk chunk,
		       const struct ktrace_buffer *payload)
{
	__u8 *to = ktrace_buffer_reserve(&writer->output.queued, sizeof(chunk) + payload->length);

	if (!to)
		return -ENOMEM;
	store_payload(writer, &chunk, to + sizeof(chunk), payload);
	ktrace_chunk_seal(&chunk, to + sizeof(chunk), writer->salt);
	memcpy(to, &chunk, sizeof(chunk));
	count_queued(writer, sizeof(chunk) + chunk.stored);
	return 0;
}

/* All later events need it, so it is written twice. */
static int queue_meta(struct ktrace_writer *writer)
{
	struct ktrace_chunk chunk = { .type = KTRACE_CHUNK_META };
	int error;

	if (!writer->meta.length)
		return 0;
	error = queue_chunk(writer, chunk, &writer->meta);
	chunk.flags = KTRACE_CHUNK_REPEAT;
	error = error ?: queue_chunk(writer, chunk, &writer->meta);
	writer->meta.length = 0;
	return error;
}

static int queue_all(struct ktrace_writer *writer)
{
	struct ktrace_chunk chunk = { .type = KTRACE_CHUNK_DATA,
				      .first = writer->first,
				      .last = writer->last };
	int error = queue_meta(writer);

	if (writer->has_pieces)
		chunk.last = ktrace_max(chunk.last, ktrace_host_time(CLOCK_MONOTONIC));
	if (!error && writer->data.length)
		error = queue_chunk(writer, chunk, &writer->data);
	writer->data.length = 0;
	writer->has_pieces = false;
	writer->waiting_since = 0;
	return error ?: ktrace_output_pump(&writer->output);
}

static int add_due_names(struct ktrace_writer *writer)
{
	struct ktrace_buffer *due = &writer->names.due;
	size_t at, size;
	int error = 0;

	for (at = 0; !error && at < due->length; at += size) {
		size = ktrace_item_size((const struct ktrace_item *)(due->data + at));
		error = ktrace_buffer_add(&writer->meta, due->data + at, size);
		if (!error && writer->meta.length >= CHUNK_BYTES)
			error = queue_meta(writer) ?: ktrace_output_pump(&writer->output);
	}
	due->length = 0;
	return error;
}

/* A chunk starts with the last mark, so its times come out the same if all before it is skipped. */
static int add_data(struct ktrace_writer *writer, const struct ktrace_item *item, const void *head,
		    const void *tail)
{
	const struct ktrace_item mark = { KTRACE_ITEM_MARK, sizeof(writer->mark), 0 };

	if (!writer->data.length) {
		writer->first = writer->mark.watermark;
		writer->last = ktrace_max(writer->first, writer->mark.sample.monotonic);
		if (writer->mark.sample.monotonic &&
		    ktrace_item_add(&writer->data, &mark, &writer->mark, NULL))
			return -ENOMEM;
	}
	if (item->tag == KTRACE_ITEM_MARK) {
		writer->mark = *(const struct ktrace_item_mark *)head;
		writer->last = ktrace_max(writer->last, writer->mark.sample.monotonic);
		writer->has_unmarked_pieces = false;
	} else if (ktrace_item_has_events(item->tag)) {
		writer->last = ktrace_max(writer->last,
					  ((const struct ktrace_item_events *)head)->last);
		writer->file_has_data = true;
	} else if (item->tag == KTRACE_ITEM_PIECE) {
		writer->has_pieces = true;
		writer->has_unmarked_pieces = true;
		writer->file_has_data = true;
	}
	if (ktrace_item_add(&writer->data, item, head, tail))
		return -ENOMEM;
	return writer->data.length < CHUNK_BYTES ? 0 : queue_all(writer);
}

/* A reader looks at this chunk of every file that it is given, before it reads any. */
static int queue_recording(struct ktrace_writer *writer)
{
	const struct ktrace_item item = { KTRACE_ITEM_RECORDING, sizeof(writer->recording), 0 };

	if (!writer->config.is_live && !writer->recording.began.monotonic)
		return 0;
	if (writer->config.is_live && !writer->recording.part++) {
		writer->recording.part += writer->config.parts_before;
		ktrace_host_boot_id(writer->recording.boot_id);
		ktrace_host_sample(&writer->recording.began);
	}
	return ktrace_item_add(&writer->meta, &item, &writer->recording, NULL) ?:
										 queue_meta(writer);
}

static int start_file(struct ktrace_writer *writer)
{
	struct ktrace_file_header header;
	void *to = ktrace_buffer_reserve(&writer->output.queued, sizeof(header));
	int error;

	if (!to)
		return -ENOMEM;
	ktrace_file_header_init(&header);
	memcpy(to, &header, sizeof(header));
	writer->salt = header.salt;
	writer->file_bytes = 0;
	writer->file_has_data = false;
	count_queued(writer, sizeof(header));
	error = queue_recording(writer) ?: ktrace_names_start_file(&writer->names);
	error = error ?: add_due_names(writer);
	return error ?: ktrace_output_drain(&writer->output);
}

int ktrace_writer_end(struct ktrace_writer *writer)
{
	const struct ktrace_item item = { KTRACE_ITEM_MARK, sizeof(writer->mark), 0 };
	struct ktrace_item_mark mark = writer->mark;
	int error = 0;

	if (writer->has_unmarked_pieces) {
		ktrace_host_sample(&mark.sample);
		error = add_data(writer, &item, &mark, NULL);
	}
	error = error ?: queue_all(writer);
	error = error ?:
			queue_chunk(writer, (struct ktrace_chunk){ .type = KTRACE_CHUNK_END },
				    &writer->data);
	return error ?: ktrace_output_drain(&writer->output);
}

/* Whether the names that are due fit, and @size bytes of data. */
static bool fits(const struct ktrace_writer *writer, size_t size)
{
	size_t names = 2 * (writer->meta.length + writer->names.due.length);

	return writer->file_bytes + names + writer->data.length + size + CLOSING_BYTES <=
	       writer->config.limit;
}

/*
 * Returns 1 if it has started a new file. A file takes some data even if its names alone pass the
 * limit, or rotation would never end.
 */
static int make_room(struct ktrace_writer *writer, size_t size)
{
	int result;

	if (!writer->config.limit || fits(writer, size) || !writer->file_has_data)
		return 0;
	result = queue_all(writer);
	if (result || fits(writer, size))
		return result;
	if (!writer->config.rotate) {
		writer->is_full = true;
		return KTRACE_WRITER_FULL;
	}
	result = ktrace_writer_end(writer) ?: writer->config.rotate(writer->config.context);
	if (result < 0) {
		writer->output.error = result;
		return result;
	}
	writer->output.fd = result;
	return start_file(writer) ?: 1;
}

/* A piece's @tail is its records, not packed. */
static int need_names(struct ktrace_writer *writer, __u32 tag, const void *head, const void *tail)
{
	if (tag == KTRACE_ITEM_PIECE)
		return ktrace_names_need_piece(&writer->names, head, tail);
	if (ktrace_item_has_events(tag))
		return ktrace_names_need_decoded(&writer->names, &writer->uses);
	if (tag == KTRACE_ITEM_GONE)
		ktrace_names_forget(&writer->names,
				    ((const struct ktrace_item_gone *)head)->producer);
	return 0;
}

/* Puts an item's names into the file that will have room for the item. */
static int prepare_for(struct ktrace_writer *writer, const struct ktrace_item *item,
		       const void *head, const void *tail)
{
	int result = need_names(writer, item->tag, head, tail);

	result = result ?: make_room(writer, ktrace_item_size(item));
	if (result > 0)
		result = need_names(writer, item->tag, head, tail);
	return result ?: add_due_names(writer);
}

static int put_piece(struct ktrace_writer *writer, struct ktrace_item item,
		     struct ktrace_item_piece piece, const void *words)
{
	size_t packed = item.tail ? ktrace_pack(writer->packed, &piece, words) : 0;

	if (packed) {
		item.tail = packed;
		piece.encoding = KTRACE_PIECE_PACKED;
	}
	return prepare_for(writer, &item, &piece, words) ?:
		       add_data(writer, &item, &piece, packed ? writer->packed : words);
}

static int put_name(struct ktrace_writer *writer, const struct ktrace_item *item, const void *head,
		    const void *tail)
{
	int result = ktrace_names_add(&writer->names, item, head, tail);

	if (result || !writer->names.due.length)
		return result;
	result = make_room(writer, 0);
	return result < 0 ? result : add_due_names(writer);
}

static int put(struct ktrace_sink *sink, const struct ktrace_item *item, const void *head,
	       const void *tail)
{
	struct ktrace_writer *writer = (struct ktrace_writer *)sink;

	if (ktrace_item_size(item) > KTRACE_CHUNK_MAX - CHUNK_BYTES - CLOSING_BYTES)
		return -EMSGSIZE;
	if (writer->output.error || writer->is_full)
		return writer->output.error ?: KTRACE_WRITER_FULL;
	if (item->tag < KTRACE_ITEM_FIRST_DATA_)
		return put_name(writer, item, head, tail);
	if (item->tag == KTRACE_ITEM_PIECE)
		return put_piece(writer, *item, *(const struct ktrace_item_piece *)head, tail);
	if (item->tag == KTRACE_ITEM_USES) {
		writer->uses.length = 0;
		return ktrace_buffer_add(&writer->uses, tail, item->tail);
	}
	return prepare_for(writer, item, head, tail) ?: add_data(writer, item, head, tail);
}

int ktrace_writer_new(struct ktrace_writer **result, const struct ktrace_writer_config *config)
{
	struct ktrace_writer *writer = calloc(1, sizeof(*writer));
	int error;

	*result = NULL;
	if (!writer)
		return -ENOMEM;
	writer->sink.put = put;
	writer->config = *config;
	writer->recording = config->recording;
	writer->output.fd = config->fd;
	if (!config->is_in_memory)
		ktrace_output_init(&writer->output, config->fd);
	writer->output.gives_up = config->gives_up;
	writer->output.context = config->context;
	writer->zstd = config->compression ? ZSTD_createCCtx() : NULL;
	error = config->compression && !writer->zstd ? -ENOMEM : start_file(writer);
	if (error)
		ktrace_writer_free(writer);
	else
		*result = writer;
	return error;
}

int ktrace_writer_tick(struct ktrace_writer *writer)
{
	__u64 now = ktrace_host_time(CLOCK_MONOTONIC);

	if (!writer->waiting_since && writer->meta.length + writer->data.length)
		writer->waiting_since = now;
	if (writer->waiting_since && now - writer->waiting_since >= MAX_WAIT_NS)
		return queue_all(writer);
	return ktrace_output_pump(&writer->output);
}

int ktrace_writer_flush(struct ktrace_writer *writer)
{
	return queue_all(writer) ?: ktrace_output_drain(&writer->output);
}

void ktrace_writer_free(struct ktrace_writer *writer)
{
	if (!writer)
		return;
	ktrace_output_clear(&writer->output);
	ZSTD_freeCCtx(writer->zstd);
	ktrace_buffer_clear(&writer->meta);
	ktrace_buffer_clear(&writer->data);
	ktrace_buffer_clear(&writer->uses);
	ktrace_names_clear(&writer->names);
	free(writer);
}

struct ktrace_sink *ktrace_writer_sink(struct ktrace_writer *writer)
{
	return &writer->sink;
}

__u64 ktrace_writer_bytes(const struct ktrace_writer *writer)
{
	return writer->bytes;
}
