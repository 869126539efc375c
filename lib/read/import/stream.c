// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <unistd.h>

#include "common/format/text.h"
#include "stream.h"

#define READ_AHEAD 65536

void ktrace_stream_start(struct ktrace_stream *stream, int fd, const void *head, size_t length)
{
	*stream = (struct ktrace_stream){ .fd = fd, .at_end = fd < 0 };
	if (length)
		stream->error = ktrace_buffer_add(&stream->buffer, head, length);
}

void ktrace_stream_clear(struct ktrace_stream *stream)
{
	ktrace_buffer_clear(&stream->buffer);
	ktrace_buffer_clear(&stream->recoded);
	ktrace_buffer_clear(&stream->joined);
}

static void read_more(struct ktrace_stream *stream)
{
	struct ktrace_buffer *buffer = &stream->buffer;
	ssize_t count;
	void *room;

	if (stream->taken) {
		memmove(buffer->data, buffer->data + stream->taken, ktrace_stream_held(stream));
		buffer->length -= stream->taken;
		stream->taken = 0;
	}
	room = ktrace_buffer_reserve(buffer, READ_AHEAD);
	if (!room) {
		stream->error = -ENOMEM;
		return;
	}
	count = read(stream->fd, room, READ_AHEAD);
	if (count < 0 && errno != EINTR)
		stream->error = -errno;
	stream->at_end = !count;
	buffer->length += count > 0 ? count : 0;
}

bool ktrace_stream_need(struct ktrace_stream *stream, size_t length)
{
	while (ktrace_stream_held(stream) < length && !stream->at_end && !stream->error)
		read_more(stream);
	return ktrace_stream_held(stream) >= length;
}

const void *ktrace_stream_take(struct ktrace_stream *stream, size_t length)
{
	if (!ktrace_stream_need(stream, length))
		return NULL;
	stream->taken += length;
	stream->offset += length;
	return stream->buffer.data + stream->taken - length;
}

static bool take_mark(struct ktrace_stream *stream, const char *mark)
{
	return ktrace_stream_need(stream, strlen(mark)) &&
	       !memcmp(stream->buffer.data + stream->taken, mark, strlen(mark)) &&
	       ktrace_stream_take(stream, strlen(mark));
}

static void find_encoding(struct ktrace_stream *stream)
{
	stream->big_endian = take_mark(stream, "\xfe\xff");
	stream->unit = stream->big_endian || take_mark(stream, "\xff\xfe") ? 2 : 1;
}

/* The code unit @offset bytes ahead, or -1 past the end. */
static int peek(struct ktrace_stream *stream, size_t offset)
{
	const __u8 *at;

	if (ktrace_stream_held(stream) < offset + stream->unit &&
	    !ktrace_stream_need(stream, offset + stream->unit))
		return -1;
	at = stream->buffer.data + stream->taken + offset;
	return stream->unit == 1 ? *at : at[stream->big_endian] | at[!stream->big_endian] << 8;
}

static void recode(struct ktrace_stream *stream, size_t length, struct ktrace_slice *line)
{
	char *to = ktrace_buffer_reserve(&stream->recoded, 2 * length + 4);
	size_t at;

	line->at = line->end = to ?: "";
	if (!to) {
		stream->error = -ENOMEM;
		return;
	}
	for (at = 0; at < length; at += 2) {
		__u32 code = peek(stream, at), low = at + 2 < length ? peek(stream, at + 2) : 0;

		if (code >> 10 == 0x36 && low >> 10 == 0x37) {
			code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
			at += 2;
		}
		to += ktrace_utf8_encode(to, code);
	}
	line->end = to;
}

/* Returns the length of the line, or of as much as is kept, and of its end in @ending. */
static size_t measure(struct ktrace_stream *stream, size_t *ending)
{
	size_t length = 0;
	int unit;

	while ((unit = peek(stream, length)) >= 0 && unit != '\n' && unit != '\r' &&
	       length < KTRACE_STREAM_MAX_LINE)
		length += stream->unit;
	stream->has_no_end = unit < 0;
	stream->is_cut = unit >= 0 && unit != '\n' && unit != '\r';
	*ending = stream->has_no_end || stream->is_cut ? 0 : stream->unit;
	if (unit == '\r' && peek(stream, length + stream->unit) == '\n')
		*ending += stream->unit;
	return length;
}

/* The length of the terminal's colour code at @at, or 0. */
static size_t colour_at(const char *at, const char *end)
{
	const char *next = at + 2;

	if (end - at < 3 || at[0] != '\033' || at[1] != '[')
		return 0;
	while (next < end - 1 && (isdigit((__u8)*next) || *next == ';'))
		next++;
	return *next == 'm' ? next + 1 - at : 0;
}

/* Viewers of logs colour whole lines. A code within a plain line is traced text, and stays. */
static void strip_colour(struct ktrace_slice *line)
{
	const char *last;

	if (!colour_at(line->at, line->end))
		return;
	while (colour_at(line->at, line->end))
		line->at += colour_at(line->at, line->end);
	last = memrchr(line->at, '\033', ktrace_slice_length(*line));
	if (last && last + colour_at(last, line->end) == line->end)
		line->end = last;
}

bool ktrace_stream_line(struct ktrace_stream *stream, struct ktrace_slice *line)
{
	size_t length, ending;

	if (!stream->unit)
		find_encoding(stream);
	while (stream->is_cut) {
		length = measure(stream, &ending);
		ktrace_stream_take(stream, length + ending);
	}
	if (peek(stream, 0) < 0)
		return false;
	length = measure(stream, &ending);
	line->at = (const char *)stream->buffer.data + stream->taken;
	line->end = line->at + length;
	if (stream->unit == 2)
		recode(stream, length, line);
	ktrace_stream_take(stream, length + ending);
	/* Files that were joined have a mark each. */
	ktrace_slice_skip(line, "\xef\xbb\xbf");
	strip_colour(line);
	stream->line++;
	return true;
}

void ktrace_stream_skip_line(struct ktrace_stream *stream)
{
	if (!stream->skipped++)
		stream->first_skipped = stream->line;
}

void ktrace_stream_sum_up(const struct ktrace_stream *stream, struct ktrace_reader *reader,
			  const char *name)
{
	if (stream->skipped)
		ktrace_reader_warn(reader, "%s:%llu: not an event; lines skipped: %llu", name,
				   stream->first_skipped, stream->skipped);
	if (stream->has_no_end)
		ktrace_reader_warn_of_damage(reader,
					     "%s:%llu: the line has no end, and may be cut short",
					     name, stream->line);
}
