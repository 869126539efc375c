// SPDX-License-Identifier: MIT
/*
 * The source that reads what QEMU's log back end writes, with -msg timestamp=on or without:
 *
 *   167@1798177029.567625:virtio_notify vdev 0x10          up to QEMU 10.0
 *   2026-12-25T05:37:09.567625Z virtio_notify vdev 0x10    from 10.1
 *   virtio_notify vdev 0x10                                the default
 *
 * A container's runtime or the journal may have put a prefix of its own before each line.
 */
#include <stdlib.h>
#include <time.h>

#include "import.h"
#include "qemu.h"
#include "read/sources.h"
#include "read/timeline.h"
#include "wrapping.h"

/* A guest's console, or QEMU's other messages, may come long before the first event. */
#define PROBE_BYTES (1U << 20)

struct line {
	__u64 ts;
	__u64 tid;
	struct ktrace_slice name;
	struct ktrace_slice text;
};

struct log {
	struct ktrace_qemu qemu;
	bool has_times;
};

static bool parse_old_stamp(struct ktrace_slice *text, struct line *line)
{
	__u64 seconds;

	return ktrace_slice_number(text, 10, &line->tid) && line->tid <= INT32_MAX &&
	       ktrace_slice_skip(text, "@") && ktrace_slice_number(text, 10, &seconds) &&
	       ktrace_slice_fraction(text, seconds, &line->ts) && ktrace_slice_skip(text, ":");
}

static bool parse_part(struct ktrace_slice *text, int *part, int least, int most, const char *after)
{
	__u64 number;

	if (!ktrace_slice_number(text, 10, &number) || number < (__u64)least ||
	    number > (__u64)most)
		return false;
	*part = (int)number;
	return ktrace_slice_skip(text, after);
}

static bool parse_iso_stamp(struct ktrace_slice *text, struct line *line)
{
	struct tm time = { 0 };

	line->tid = 0;
	if (!parse_part(text, &time.tm_year, 1970, 9999, "-") ||
	    !parse_part(text, &time.tm_mon, 1, 12, "-") ||
	    !parse_part(text, &time.tm_mday, 1, 31, "T") ||
	    !parse_part(text, &time.tm_hour, 0, 23, ":") ||
	    !parse_part(text, &time.tm_min, 0, 59, ":") ||
	    !parse_part(text, &time.tm_sec, 0, 60, ""))
		return false;
	time.tm_year -= 1900;
	time.tm_mon--;
	return ktrace_slice_fraction(text, timegm(&time), &line->ts) &&
	       ktrace_slice_skip(text, "Z ");
}

static bool parse_event(struct ktrace_slice text, struct line *line)
{
	if (!ktrace_slice_word(&text, &line->name) ||
	    (text.at < text.end && !ktrace_slice_skip(&text, " ")))
		return false;
	line->text = text;
	return true;
}

/* After the stamp of docker or Kubernetes may come the stream's name, and then QEMU's own stamp. */
static bool parse_wrapped(struct ktrace_slice text, struct line *line)
{
	struct ktrace_slice old, iso;
	struct line inner;

	if (!ktrace_slice_skip(&text, "stderr F "))
		ktrace_slice_skip(&text, "stdout F ");
	old = iso = text;
	if (parse_old_stamp(&old, &inner))
		text = old;
	else if (parse_iso_stamp(&iso, &inner))
		text = iso;
	else
		return parse_event(text, line);
	*line = inner;
	return parse_event(text, line);
}

/* A console that shares the file may have left half a line before the stamp. */
static bool parse_line(struct ktrace_slice text, struct line *line)
{
	const char *start = text.at;

	for (ktrace_slice_trim(&text); text.at < text.end; text.at++) {
		struct ktrace_slice old = text, iso = text;

		if (*text.at < '0' || *text.at > '9' ||
		    (text.at > start && text.at[-1] >= '0' && text.at[-1] <= '9'))
			continue;
		if (parse_old_stamp(&old, line))
			return parse_event(old, line);
		if (parse_iso_stamp(&iso, line))
			return parse_wrapped(iso, line);
	}
	return false;
}

/* QEMU's other messages have ISO stamps too. They start with a word of prose. */
static bool looks_like_event(const struct line *line)
{
	return line->tid || memchr(line->name.at, '_', ktrace_slice_length(line->name));
}

/* With no stamp to look for, a prefix whose date is of an unknown form is told by its end. */
static bool parse_bare_line(struct ktrace_slice text, struct line *line)
{
	static const char *const prefix_ends[] = { " stderr F ", " stdout F ", "]: " };
	struct line inner = { 0 };
	bool is_plain;
	size_t i;

	*line = inner;
	ktrace_slice_trim(&text);
	ktrace_wrapping_skip_prefix(&text);
	is_plain = parse_event(text, line);
	if (is_plain && looks_like_event(line))
		return true;
	for (i = 0; i < KTRACE_ARRAY_SIZE(prefix_ends); i++) {
		struct ktrace_slice rest = text;

		ktrace_slice_split(&rest, prefix_ends[i]);
		if (parse_event(rest, &inner) && looks_like_event(&inner)) {
			*line = inner;
			return true;
		}
	}
	return is_plain;
}

static int log_read(struct ktrace_qemu *qemu)
{
	struct log *log = (struct log *)qemu;
	struct ktrace_qemu_entry entry = { 0 };
	struct ktrace_slice text;
	struct line line;

	if (!ktrace_wrapping_line(&qemu->stream, &text)) {
		ktrace_stream_sum_up(&qemu->stream, qemu->reader, qemu->name);
		return 0;
	}
	if (log->has_times ? parse_line(text, &line) : parse_bare_line(text, &line)) {
		entry.ts = line.ts;
		entry.place = qemu->stream.line;
		entry.name = ktrace_catalog_string(qemu->catalog, line.name.at,
						   ktrace_min(ktrace_slice_length(line.name),
							      KTRACE_MAX_NAME));
		entry.tid = line.tid;
		entry.flags = qemu->stream.is_cut ? KTRACE_READ_TRUNCATED : 0;
		entry.length = ktrace_slice_length(line.text);
		if (looks_like_event(&line) ||
		    ktrace_map_get(&qemu->declarations, (uintptr_t)entry.name))
			return ktrace_qemu_add(qemu, &entry, line.text.at);
	}
	ktrace_slice_trim(&text);
	if (text.at < text.end)
		ktrace_stream_skip_line(&qemu->stream);
	return 1;
}

static void log_decode(struct ktrace_qemu *qemu, const struct ktrace_qemu_entry *entry)
{
	struct ktrace_declaration *declaration = ktrace_qemu_declaration(qemu, entry->name);
	const struct ktrace_slice text = { entry->data, entry->data + entry->length };

	qemu->event.realtime = entry->ts;
	qemu->event.text = entry->data;
	qemu->event.text_length = entry->length;
	if (declaration && ktrace_declaration_scan(declaration, text, &qemu->fields)) {
		declaration->type = declaration->type ?: ktrace_qemu_type(qemu, entry->name);
		qemu->event.type = declaration->type;
		return;
	}
	if (declaration)
		ktrace_qemu_warn_misfit(qemu, declaration, "line", entry->place);
	ktrace_fields_guess(&qemu->fields, text);
	qemu->event.type = ktrace_qemu_type(qemu, entry->name);
}

enum verdict {
	NOT_A_LOG,
	LOGFMT,
	NO_STAMPS,
	STAMPED
};

/* Its message is quoted and escaped, and so would be misread. */
static bool is_event_in_logfmt(struct ktrace_slice text)
{
	struct line line;

	return ktrace_wrapping_skip_logfmt(&text) &&
	       (parse_line(text, &line) || parse_bare_line(text, &line)) && looks_like_event(&line);
}

static enum verdict judge_bytes(const void *bytes, size_t length)
{
	size_t bare = 0, quoted = 0, others = 0;
	struct ktrace_stream stream;
	struct ktrace_slice text;
	bool stamped = false;
	struct line line;

	ktrace_stream_start(&stream, -1, bytes, length);
	while (!stamped && ktrace_wrapping_line(&stream, &text)) {
		if (is_event_in_logfmt(text)) {
			quoted++;
			continue;
		}
		stamped = parse_line(text, &line) && looks_like_event(&line);
		if (parse_bare_line(text, &line) && looks_like_event(&line))
			bare++;
		else
			others += text.at < text.end;
	}
	ktrace_stream_clear(&stream);
	if (stamped)
		return STAMPED;
	if (bare > others)
		return NO_STAMPS;
	return quoted ? LOGFMT : NOT_A_LOG;
}

static enum verdict judge(struct ktrace_stream *stream, const struct ktrace_input *input)
{
	enum verdict verdict = judge_bytes(input->head, input->head_length);

	/* An archive or a core dump may have a log somewhere inside. */
	if (verdict == STAMPED || memchr(input->head, 0, input->head_length))
		return verdict;
	ktrace_stream_need(stream, PROBE_BYTES);
	return judge_bytes(stream->buffer.data,
			   ktrace_min(ktrace_stream_held(stream), PROBE_BYTES));
}

/* A pipe can be read only once, so the verdict is left to log_open(). No other kind comes later. */
static bool log_probe(const struct ktrace_input *input)
{
	return input->head_length;
}

static int refuse(struct ktrace_reader *reader, const struct ktrace_input *input,
		  enum verdict verdict)
{
	if (verdict == NOT_A_LOG)
		return ktrace_input_refuse(reader, input);
	return ktrace_reader_fail(
		reader, -EMEDIUMTYPE,
		"%s: not a trace that ktrace can read: it is logfmt text. If it wraps a log, unwrap that: grep -oP 'msg=\\K\"(\\\\.|[^\"])*\"' | jq -r .",
		input->name);
}

static int log_open(struct ktrace_reader *reader, const struct ktrace_input *input,
		    struct ktrace_source **source)
{
	enum verdict verdict;
	struct log *log;
	int error;

	log = calloc(1, sizeof(*log));
	if (!log)
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	error = ktrace_qemu_start(&log->qemu, reader, input);
	if (error)
		return error;
	verdict = judge(&log->qemu.stream, input);
	if (verdict == NOT_A_LOG || verdict == LOGFMT) {
		ktrace_qemu_close(&log->qemu.source);
		return refuse(reader, input, verdict);
	}
	log->qemu.read = log_read;
	log->qemu.decode = log_decode;
	log->has_times = verdict == STAMPED;
	log->qemu.source.clock = log->has_times ? KTRACE_TIMELINE_REALTIME : KTRACE_TIMELINE_NONE;
	*source = &log->qemu.source;
	return 0;
}

const struct ktrace_source_kind ktrace_source_qemu_log = { log_probe, log_open };
