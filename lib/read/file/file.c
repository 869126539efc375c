// SPDX-License-Identifier: MIT
/*
 * The source that reads a trace file, from a disk or a pipe, a chunk at a time. It hands the chunks'
 * items to a decoder, which gives back events in time order. The first part of a rotated recording
 * goes on with the chunks of the later parts, so one decoder serves them all (file_set.h).
 */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#include "decoder.h"
#include "file_set.h"
#include "read/sources.h"

#define READ_AHEAD (256U << 10)
#define PEEK_AHEAD 4096 /* while chunks are being skipped */
#define MAX_WARNINGS 10

/* What the items of files may take of memory: so much, and so many times what has been read. */
#define MEMORY_MIB 64
#define MEMORY_PER_BYTE 32

struct file {
	struct ktrace_source source; /* .done is the offset of the first byte not yet taken */
	struct ktrace_reader *reader;
	const struct ktrace_input *input;
	struct ktrace_set_member *member;
	struct ktrace_decoder *decoder; /* the first part's */
	struct file *part; /* in the first part: the one that is being read */
	struct ktrace_read_event gap; /* the break after its last event */
	__u32 salt;
	struct ktrace_buffer buffer;
	size_t taken; /* from .buffer */
	bool at_end;
	bool closed; /* the last chunk was an end */
	bool skipping;
	bool searching; /* for a sound chunk, since .damage_at */
	__u64 damage_at;
	bool last_was_whole;
	unsigned int warnings;
	bool warned_of_items;
	bool finished;
	ZSTD_DCtx *zstd;
	struct ktrace_buffer payload;
};

static bool is_seekable(const struct file *file)
{
	return S_ISREG(file->input->stat.st_mode);
}

static size_t available(const struct file *file)
{
	return file->buffer.length - file->taken;
}

static void take(struct file *file, size_t length)
{
	file->taken += length;
	file->source.done += length;
}

static int fail(const struct file *file, int error)
{
	return ktrace_reader_fail(file->reader, error, "%s: %s", file->input->name,
				  strerror(-error));
}

/* Returns 1 once @length bytes are there, 0 if the file ends first, or a negative errno. */
static int need(struct file *file, size_t length)
{
	struct pollfd input = { .fd = file->input->fd, .events = POLLIN };

	while (available(file) < length && !file->at_end) {
		size_t wanted = ktrace_max(length - available(file),
					   file->skipping ? PEEK_AHEAD : READ_AHEAD);
		void *to;
		ssize_t n;

		if (!is_seekable(file) && poll(&input, 1, 0) <= 0)
			return ktrace_reader_is_stopped(file->reader) ? 0 : -EAGAIN;
		memmove(file->buffer.data, file->buffer.data + file->taken, available(file));
		file->buffer.length -= file->taken;
		file->taken = 0;
		to = ktrace_buffer_reserve(&file->buffer, wanted);
		if (!to)
			return fail(file, -ENOMEM);
		n = read(input.fd, to, wanted);
		if (n < 0 && errno != EINTR && errno != EAGAIN)
			return fail(file, -errno);
		file->at_end = !n;
		file->buffer.length += n > 0 ? n : 0;
	}
	return available(file) >= length;
}

static void warn_of_damage(struct file *file, __u64 from, __u64 to)
{
	ktrace_decoder_note_damage(file->decoder);
	file->last_was_whole = false;
	if (++file->warnings <= MAX_WARNINGS)
		ktrace_reader_warn_of_damage(file->reader,
					     "%s: %llu damaged bytes at offset %llu are skipped%s",
					     file->input->name, to - from, from,
					     file->warnings < MAX_WARNINGS ? "" :
									     "; more may follow");
}

/* Returns as need() does, with a sound header at the start of what is available. */
static int find_chunk(struct file *file, struct ktrace_chunk *chunk)
{
	int result;

	while ((result = need(file, sizeof(*chunk))) > 0) {
		const __u8 *at = file->buffer.data + file->taken, *next;

		memcpy(chunk, at, sizeof(*chunk));
		if (ktrace_chunk_is_sound(chunk, file->salt))
			break;
		if (!file->searching)
			file->damage_at = file->source.done;
		file->searching = true;
		next = memchr(at + 1, KTRACE_CHUNK_SYNC & 0xff, available(file) - 1);
		take(file, next ? (size_t)(next - at) : available(file));
	}
	if (file->searching && result >= 0) {
		warn_of_damage(file, file->damage_at,
			       file->source.done + (result ? 0 : available(file)));
		file->searching = false;
	}
	return result;
}

/* Leaves the payload, expanded and aligned, in .payload. */
static int expand(struct file *file, const struct ktrace_chunk *chunk, const __u8 *stored)
{
	void *to;

	file->payload.length = 0;
	if (!(chunk->flags & KTRACE_CHUNK_ZSTD))
		return ktrace_buffer_add(&file->payload, stored, chunk->stored);
	to = ktrace_buffer_reserve(&file->payload, chunk->expanded);
	file->zstd = file->zstd ?: ZSTD_createDCtx();
	if (!to || !file->zstd)
		return -ENOMEM;
	if (ZSTD_decompressDCtx(file->zstd, to, chunk->expanded, stored, chunk->stored) !=
	    chunk->expanded)
		return -EBADMSG;
	file->payload.length = chunk->expanded;
	return 0;
}

static bool takes_too_much(const struct ktrace_catalog *catalog)
{
	return catalog->charged > ((__u64)MEMORY_MIB << 20) + MEMORY_PER_BYTE * catalog->file_bytes;
}

static void warn_of_notes(struct ktrace_reader *reader, const char *name, size_t from)
{
	const struct ktrace_read_note *note;

	while ((note = ktrace_reader_note(reader, from++))) {
		if (note->kind == KTRACE_READ_NOTE_MISSING)
			ktrace_reader_warn(reader, "%s: %s", name, note->text);
		else if (note->kind == KTRACE_READ_NOTE_DAMAGED)
			ktrace_reader_warn_of_damage(reader, "%s: %s", name, note->text);
	}
}

/* Returns -EBADMSG if some item was, after the others have been taken. */
static int take_items(const struct file *file)
{
	const struct ktrace_catalog *catalog = ktrace_reader_catalog(file->reader);
	struct ktrace_sink *sink = ktrace_decoder_sink(file->decoder);
	const __u8 *at = file->payload.data, *end = at + file->payload.length;
	int result = 0;

	while (at < end) {
		const struct ktrace_item *item = (const struct ktrace_item *)at;
		size_t left = end - at;
		int error;

		if (left < sizeof(*item) || item->head % 8 || ktrace_item_size(item) > left)
			return -EBADMSG;
		error = sink->put(sink, item, item + 1, at + sizeof(*item) + item->head);
		if (error && error != -EBADMSG)
			return error;
		if (takes_too_much(catalog))
			return -EFBIG;
		result = result ?: error;
		at += ktrace_item_size(item);
	}
	return result;
}

static int take_chunk(struct file *file, const struct ktrace_chunk *chunk)
{
	const __u8 *stored = file->buffer.data + file->taken + sizeof(*chunk);
	bool is_copy = chunk->flags & KTRACE_CHUNK_REPEAT && file->last_was_whole;
	struct ktrace_catalog *catalog = ktrace_reader_catalog(file->reader);
	size_t notes = catalog->notes.count;
	__u64 offset = file->source.done;
	int error;

	/* Bytes may have been lost, not changed: then the next chunk starts inside this one. */
	if (ktrace_crc32c(0, stored, chunk->stored) != chunk->payload_crc) {
		file->searching = true;
		file->damage_at = offset;
		take(file, sizeof(*chunk));
		return 0;
	}
	take(file, sizeof(*chunk) + chunk->stored);
	catalog->file_bytes += sizeof(*chunk) + chunk->stored;
	file->last_was_whole = true;
	if (is_copy || (chunk->type != KTRACE_CHUNK_META && chunk->type != KTRACE_CHUNK_DATA))
		return 0;
	error = expand(file, chunk, stored) ?: take_items(file);
	warn_of_notes(file->reader, file->input->name, notes);
	if (error == -EFBIG)
		return ktrace_reader_fail(
			file->reader, error,
			"%s: its names need more memory than the limit, which is %d MiB and %d times the bytes read",
			file->input->name, MEMORY_MIB, MEMORY_PER_BYTE);
	if (error != -EBADMSG)
		return error ? fail(file, error) : 0;
	if (!file->warned_of_items)
		ktrace_reader_warn_of_damage(
			file->reader,
			"%s: from offset %llu on, some items make no sense, and are skipped",
			file->input->name, offset);
	file->warned_of_items = true;
	return 0;
}

/* Passes over a chunk that ends before the events that are wanted, without reading it. */
static bool skip_chunk(struct file *file, const struct ktrace_chunk *chunk)
{
	size_t size = sizeof(*chunk) + chunk->stored, buffered = ktrace_min(size, available(file));

	if (chunk->type != KTRACE_CHUNK_DATA || !is_seekable(file))
		return false;
	file->skipping = !file->source.clock &&
			 chunk->last < ktrace_reader_options(file->reader)->since &&
			 file->source.done + size <= file->source.total &&
			 lseek(file->input->fd, (off_t)(size - buffered), SEEK_CUR) >= 0;
	if (file->skipping) {
		take(file, buffered);
		file->source.done += size - buffered;
	}
	return file->skipping;
}

static void finish(struct file *file)
{
	file->finished = true;
	if (file->closed && !available(file))
		return;
	ktrace_decoder_note_damage(file->decoder);
	if (!ktrace_reader_is_stopped(file->reader))
		ktrace_reader_warn_of_damage(
			file->reader,
			"%s: the trace is incomplete (cut short, or still being recorded), and is read up to its last whole chunk",
			file->input->name);
}

/* Returns as need() does, with 1 if what follows an end is the start of another file. */
static int starts_another(struct file *file)
{
	int result = file->closed ? need(file, strlen(KTRACE_FILE_MAGIC)) : 0;

	if (result <= 0)
		return result;
	if (memcmp(file->buffer.data + file->taken, KTRACE_FILE_MAGIC, strlen(KTRACE_FILE_MAGIC)) !=
	    0)
		return 0;
	ktrace_reader_warn(
		file->reader,
		"%s: a second trace at offset %llu is ignored; join traces with 'ktrace merge'",
		file->input->name, file->source.done);
	file->finished = true;
	return 1;
}

/* A writer may take up a file again after its end. */
static int read_chunk(struct file *file)
{
	struct ktrace_chunk chunk;
	int result = starts_another(file);

	if (result)
		return result < 0 ? result : 0;
	result = find_chunk(file, &chunk);
	if (result > 0) {
		file->closed = chunk.type == KTRACE_CHUNK_END;
		if (skip_chunk(file, &chunk))
			return 0;
		result = need(file, sizeof(chunk) + chunk.stored);
	}
	if (!result)
		finish(file);
	return result > 0 ? take_chunk(file, &chunk) : result;
}

static void free_buffers(struct file *file)
{
	ktrace_buffer_clear(&file->buffer);
	ktrace_buffer_clear(&file->payload);
	ZSTD_freeDCtx(file->zstd);
	file->zstd = NULL;
	file->taken = 0;
}

static void leave_part(struct file *first)
{
	const struct ktrace_set_member *left = first->part->member, *next = left->next_part;

	free_buffers(first->part);
	if (!next) {
		ktrace_decoder_finish(first->decoder);
		return;
	}
	ktrace_decoder_start_part(first->decoder, next->name,
				  next->recording.part != left->recording.part + 1);
	first->part = (struct file *)next->source;
	first->part->decoder = first->decoder;
}

static int next_after_end(struct ktrace_source *source, struct ktrace_read_event **event)
{
	(void)source, (void)event;
	return 0;
}

static int end_chain(struct file *file, struct ktrace_read_event **event)
{
	struct ktrace_set_member *member = file->member;
	__u64 last_event = ktrace_event_order(*event);
	int result;

	member->end = ktrace_max(last_event, ktrace_decoder_horizon(file->decoder) |
						     (last_event & KTRACE_ORDER_THIS_BOOT));
	file->source.next = next_after_end;
	*event = &file->gap;
	result = ktrace_file_set_end(file->reader, member, last_event, &file->gap);
	return result < 0 ? fail(file, result) : result;
}

/* Goes on from a @result of the decoder that is not an event. */
__attribute__((noinline)) static int read_on(struct file *file, struct ktrace_read_event **event,
					     int result)
{
	while (result == -EAGAIN) {
		result = read_chunk(file->part);
		ktrace_decoder_tell_clocks(file->decoder, &file->source);
		if (result)
			return result;
		if (file->part->finished)
			leave_part(file);
		result = ktrace_decoder_next(file->decoder, event);
	}
	return result ?: end_chain(file, event);
}

static int file_next(struct ktrace_source *source, struct ktrace_read_event **event)
{
	struct file *file = (struct file *)source;
	int result = ktrace_decoder_next(file->decoder, event);

	return result > 0 ? result : read_on(file, event, result);
}

static __u32 file_next_calls(struct ktrace_source *source, __u64 since,
			     struct ktrace_read_event *events, __u32 room)
{
	return ktrace_decoder_next_calls(((struct file *)source)->decoder, since, events, room);
}

static int next_of_other_boot(struct ktrace_source *source, struct ktrace_read_event **event)
{
	int result = file_next(source, event);

	if (result > 0 && *event != &((struct file *)source)->gap)
		(*event)->flags |= KTRACE_READ_OTHER_BOOT;
	return result;
}

static int start_chain(struct file *file)
{
	file->part = file;
	file->decoder = ktrace_decoder_new(file->reader, file->input->name);
	if (!file->decoder)
		return fail(file, -ENOMEM);
	ktrace_decoder_list_producers(file->decoder, &file->member->producers);
	return 0;
}

/* The first call of all comes when the reader has all its inputs. */
static int first_next(struct ktrace_source *source, struct ktrace_read_event **event)
{
	struct file *file = (struct file *)source;
	struct ktrace_set_member *member = file->member;
	int (*next)(struct ktrace_source * source, struct ktrace_read_event * *event);
	int result;

	if (!member->is_arranged)
		ktrace_file_set_arrange(file->reader);
	if (member->is_follower)
		return 0;
	if (!file->part && start_chain(file))
		return -ENOMEM;
	next = member->is_other_boot ? next_of_other_boot : file_next;
	result = next(source, event);
	if (result > 0) {
		member->first_event = ktrace_event_order(*event);
		source->next = next;
		source->next_calls = member->is_other_boot ? NULL : file_next_calls;
	}
	return result;
}

/* Another thread may stop the reader meanwhile. */
static void file_wait(struct ktrace_source *source)
{
	poll(&(struct pollfd){ .fd = ((struct file *)source)->input->fd, .events = POLLIN }, 1,
	     100);
}

static void file_close(struct ktrace_source *source)
{
	struct file *file = (struct file *)source;

	if (file->part)
		ktrace_decoder_free(file->decoder);
	if (file->member)
		ktrace_map_clear(&file->member->producers, NULL);
	free_buffers(file);
	free(file);
}

static bool file_probe(const struct ktrace_input *input)
{
	return input->head_length >= sizeof(struct ktrace_file_header) &&
	       !memcmp(input->head, KTRACE_FILE_MAGIC, strlen(KTRACE_FILE_MAGIC));
}

/* Files that a program wrote itself, and those of the first release, start with their machine. */
static void identify_by(struct ktrace_item_recording *recording,
			const struct ktrace_buffer *payload)
{
	const struct ktrace_item *item = (const struct ktrace_item *)payload->data;
	const struct ktrace_item_machine *machine = (const void *)(item + 1);

	if (item->tag == KTRACE_ITEM_RECORDING) {
		memcpy(recording, item + 1, ktrace_min(item->head, sizeof(*recording)));
	} else if (item->tag == KTRACE_ITEM_MACHINE && item->head >= sizeof(*machine)) {
		memcpy(recording->boot_id, machine->boot_id, sizeof(recording->boot_id));
		recording->began = machine->samples[1];
	}
}

/* Looks at the first item, without taking it. Damage is left for the reading to report. */
static void identify(struct file *file)
{
	const struct ktrace_item *item;
	struct ktrace_chunk chunk;
	const __u8 *stored;

	if (need(file, sizeof(chunk)) <= 0)
		return;
	memcpy(&chunk, file->buffer.data + file->taken, sizeof(chunk));
	if (!ktrace_chunk_is_sound(&chunk, file->salt) ||
	    need(file, sizeof(chunk) + chunk.stored) <= 0)
		return;
	stored = file->buffer.data + file->taken + sizeof(chunk);
	if (ktrace_crc32c(0, stored, chunk.stored) == chunk.payload_crc &&
	    !expand(file, &chunk, stored) && file->payload.length >= sizeof(*item)) {
		item = (const struct ktrace_item *)file->payload.data;
		if (ktrace_item_size(item) <= file->payload.length)
			identify_by(&file->member->recording, &file->payload);
	}
	ktrace_buffer_clear(&file->payload);
	ZSTD_freeDCtx(file->zstd);
	file->zstd = NULL;
}

static int file_open(struct ktrace_reader *reader, const struct ktrace_input *input,
		     struct ktrace_source **source)
{
	struct ktrace_file_header header;
	struct file *file;

	memcpy(&header, input->head, sizeof(header));
	if (header.version != KTRACE_FILE_VERSION)
		return ktrace_reader_fail(
			reader, -EPROTONOSUPPORT,
			"%s: a ktrace file of format version %u; this release reads version %u: use a newer ktrace",
			input->name, header.version, KTRACE_FILE_VERSION);
	file = calloc(1, sizeof(*file));
	if (!file)
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	file->source = (struct ktrace_source){ .next = first_next,
					       .wait = file_wait,
					       .close = file_close };
	file->reader = reader;
	file->input = input;
	file->salt = header.salt;
	file->source.total = is_seekable(file) ? input->stat.st_size : 0;
	if (!ktrace_buffer_add(&file->buffer, input->head, input->head_length))
		file->member = ktrace_file_set_add(reader, input);
	if (!file->member) {
		file_close(&file->source);
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	}
	take(file, sizeof(header));
	file->member->source = &file->source;
	if (is_seekable(file))
		identify(file);
	*source = &file->source;
	return 0;
}

const struct ktrace_source_kind ktrace_source_file = { file_probe, file_open };
