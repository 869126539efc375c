// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <zstd.h>

#include "common/host.h"
#include "output.h"
#include "pack.h"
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

	/* With rotation: the meta items that each new file starts with. */
	struct ktrace_buffer kept;
	struct ktrace_map kept_by_producer;

	__u8 packed[KTRACE_PIECE_MAX_WORDS * 8 + KTRACE_PACK_SLACK];
};

static int add_item(struct ktrace_buffer *bytes, const struct ktrace_item *item, const void *head,
		    const void *tail)
{
	void *to = ktrace_buffer_reserve(bytes, ktrace_item_size(item));

	if (!to)
		return -ENOMEM;
	ktrace_item_write(to, item, head, tail);
	bytes->length += ktrace_item_size(item);
	return 0;
}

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

static int add_meta(struct ktrace_writer *writer, const struct ktrace_item *item, const void *head,
		    const void *tail)
{
	int error = add_item(&writer->meta, item, head, tail);

	if (error || writer->meta.length < CHUNK_BYTES)
		return error;
	return queue_meta(writer) ?: ktrace_output_pump(&writer->output);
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
		    add_item(&writer->data, &mark, &writer->mark, NULL))
			return -ENOMEM;
	}
	if (item->tag == KTRACE_ITEM_MARK) {
		writer->mark = *(const struct ktrace_item_mark *)head;
		writer->last = ktrace_max(writer->last, writer->mark.sample.monotonic);
		writer->has_unmarked_pieces = false;
	} else if (item->tag == KTRACE_ITEM_EVENTS) {
		writer->last = ktrace_max(writer->last,
					  ((const struct ktrace_item_events *)head)->last);
		writer->file_has_data = true;
	} else if (item->tag == KTRACE_ITEM_PIECE) {
		writer->has_pieces = true;
		writer->has_unmarked_pieces = true;
		writer->file_has_data = true;
	}
	if (add_item(&writer->data, item, head, tail))
		return -ENOMEM;
	return writer->data.length < CHUNK_BYTES ? 0 : queue_all(writer);
}

static int add_kept(struct ktrace_writer *writer, const struct ktrace_buffer *kept)
{
	size_t at = 0;
	int error = 0;

	while (!error && kept && at < kept->length) {
		const struct ktrace_item *item = (const struct ktrace_item *)(kept->data + at);

		error = add_meta(writer, item, item + 1, (const char *)(item + 1) + item->head);
		at += ktrace_item_size(item);
	}
	return error;
}

static int start_file(struct ktrace_writer *writer)
{
	struct ktrace_file_header header;
	void *to = ktrace_buffer_reserve(&writer->output.queued, sizeof(header));
	int error;
	size_t i;

	if (!to)
		return -ENOMEM;
	ktrace_file_header_init(&header);
	memcpy(to, &header, sizeof(header));
	writer->salt = header.salt;
	writer->file_bytes = 0;
	writer->file_has_data = false;
	count_queued(writer, sizeof(header));
	error = add_kept(writer, &writer->kept);
	for (i = 0; !error && i < writer->kept_by_producer.room; i++)
		error = add_kept(writer, writer->kept_by_producer.slots[i].value);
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

static bool fits(const struct ktrace_writer *writer, size_t size)
{
	return writer->file_bytes + 2 * writer->meta.length + writer->data.length + size +
		       CLOSING_BYTES <=
	       writer->config.limit;
}

/* A file takes some data even if its names alone pass the limit, or rotation would never end. */
static int make_room(struct ktrace_writer *writer, size_t size)
{
	int result;

	if (!writer->config.limit || fits(writer, size) || !writer->file_has_data)
		return 0;
	result = queue_all(writer);
	if (result || fits(writer, size))
		return result;
	if (!writer->config.rotate)
		return KTRACE_WRITER_FULL;
	result = ktrace_writer_end(writer) ?: writer->config.rotate(writer->config.context);
	if (result < 0) {
		writer->output.error = result;
		return result;
	}
	writer->output.fd = result;
	return start_file(writer);
}

static void free_kept(void *kept)
{
	if (kept)
		ktrace_buffer_clear(kept);
	free(kept);
}

/* The items of one producer start with its number. */
static int keep(struct ktrace_writer *writer, const struct ktrace_item *item, const void *head,
		const void *tail)
{
	struct ktrace_buffer *kept;

	if (item->tag < KTRACE_ITEM_PRODUCER || item->tag > KTRACE_ITEM_BLOB)
		return add_item(&writer->kept, item, head, tail);
	kept = ktrace_map_get(&writer->kept_by_producer, *(const __u32 *)head);
	if (!kept) {
		kept = calloc(1, sizeof(*kept));
		if (!kept ||
		    ktrace_map_set(&writer->kept_by_producer, *(const __u32 *)head, kept)) {
			free(kept);
			return -ENOMEM;
		}
	}
	return add_item(kept, item, head, tail);
}

static int put_item(struct ktrace_writer *writer, const struct ktrace_item *item, const void *head,
		    const void *tail)
{
	bool is_meta = item->tag < KTRACE_ITEM_FIRST_DATA_;
	int error;

	if (ktrace_item_size(item) > KTRACE_CHUNK_MAX - CHUNK_BYTES - CLOSING_BYTES)
		return -EMSGSIZE;
	error = writer->output.error ?: make_room(writer, ktrace_item_size(item) << is_meta);
	if (!error && is_meta && writer->config.rotate)
		error = keep(writer, item, head, tail);
	if (error)
		return error;
	if (item->tag == KTRACE_ITEM_GONE)
		free_kept(ktrace_map_remove(&writer->kept_by_producer, *(const __u32 *)head));
	return is_meta ? add_meta(writer, item, head, tail) : add_data(writer, item, head, tail);
}

static int put(struct ktrace_sink *sink, const struct ktrace_item *item, const void *head,
	       const void *tail)
{
	struct ktrace_writer *writer = (struct ktrace_writer *)sink;
	struct ktrace_item_piece piece;
	struct ktrace_item packed = *item;

	if (item->tag != KTRACE_ITEM_PIECE || !item->tail)
		return put_item(writer, item, head, tail);
	piece = *(const struct ktrace_item_piece *)head;
	packed.tail = piece.encoding == KTRACE_PIECE_RAW ?
			      ktrace_pack(writer->packed, &piece, tail) :
			      0;
	if (!packed.tail)
		return put_item(writer, item, head, tail);
	piece.encoding = KTRACE_PIECE_PACKED;
	return put_item(writer, &packed, &piece, writer->packed);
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
	ktrace_output_init(&writer->output, config->fd);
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
	ktrace_buffer_clear(&writer->kept);
	ktrace_map_clear(&writer->kept_by_producer, free_kept);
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
