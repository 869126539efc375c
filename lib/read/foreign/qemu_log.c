// SPDX-License-Identifier: MIT
/*
 * The source that reads what QEMU's log back end writes with -msg timestamp=on:
 *
 *   167@1798177029.567625:virtio_notify vdev 0x10          up to QEMU 10.0
 *   2026-12-25T05:37:09.567625Z virtio_notify vdev 0x10    from 10.1
 */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "foreign.h"
#include "qemu.h"
#include "read/timeline/timeline.h"

#define SECOND 1000000000ULL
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
	__u64 others; /* lines that are no events */
	__u64 first_other;
};

/* Takes what follows the whole @seconds, if anything does. */
static bool parse_fraction(struct ktrace_slice *text, __u64 seconds, __u64 *ts)
{
	__u64 unit = SECOND;

	*ts = seconds * SECOND;
	if (ktrace_slice_skip(text, ".")) {
		for (; text->at < text->end && *text->at >= '0' && *text->at <= '9'; text->at++) {
			unit /= 10;
			*ts += unit * (*text->at - '0');
		}
	}
	return seconds < INT64_MAX / SECOND;
}

static bool parse_old_stamp(struct ktrace_slice *text, struct line *line)
{
	__u64 seconds;

	return ktrace_slice_number(text, 10, &line->tid) && line->tid <= INT32_MAX &&
	       ktrace_slice_skip(text, "@") && ktrace_slice_number(text, 10, &seconds) &&
	       parse_fraction(text, seconds, &line->ts) && ktrace_slice_skip(text, ":");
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
	return parse_fraction(text, timegm(&time), &line->ts) && ktrace_slice_skip(text, "Z ");
}

static bool parse_event(struct ktrace_slice text, struct line *line)
{
	if (!ktrace_slice_word(&text, &line->name) ||
	    (text.at < text.end && !ktrace_slice_skip(&text, " ")))
		return false;
	line->text = text;
	return true;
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
			return parse_event(iso, line);
	}
	return false;
}

/* QEMU's other messages have ISO stamps too. They start with a word of prose. */
static bool looks_like_event(const struct line *line)
{
	return line->tid || memchr(line->name.at, '_', ktrace_slice_length(line->name));
}

static int finish(struct log *log)
{
	struct ktrace_qemu *qemu = &log->qemu;

	if (log->others)
		ktrace_reader_warn(qemu->reader, "%s:%llu: not an event; lines skipped: %llu",
				   qemu->name, log->first_other, log->others);
	if (qemu->stream.has_no_end)
		ktrace_reader_warn(qemu->reader,
				   "%s:%llu: the line has no end, and may be cut short", qemu->name,
				   qemu->stream.line);
	return 0;
}

static int log_read(struct ktrace_qemu *qemu)
{
	struct log *log = (struct log *)qemu;
	struct ktrace_qemu_entry entry = { 0 };
	struct ktrace_slice text;
	struct line line;

	if (!ktrace_stream_line(&qemu->stream, &text))
		return finish(log);
	if (parse_line(text, &line)) {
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
	if (text.at < text.end && !log->others++)
		log->first_other = qemu->stream.line;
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
	NO_STAMPS,
	STAMPED
};

static enum verdict judge_bytes(const void *bytes, size_t length)
{
	size_t bare = 0, others = 0;
	struct ktrace_stream stream;
	struct ktrace_slice text;
	bool stamped = false;
	struct line line;

	ktrace_stream_start(&stream, -1, bytes, length);
	while (!stamped && ktrace_stream_line(&stream, &text)) {
		stamped = parse_line(text, &line) && looks_like_event(&line);
		line.tid = 0;
		if (parse_event(text, &line) && looks_like_event(&line))
			bare++;
		else
			others += text.at < text.end;
	}
	ktrace_stream_clear(&stream);
	return stamped ? STAMPED : bare > others ? NO_STAMPS : NOT_A_LOG;
}

static enum verdict judge(const struct ktrace_input *input)
{
	enum verdict verdict = judge_bytes(input->head, input->head_length);
	void *bytes = verdict == STAMPED ? NULL : malloc(PROBE_BYTES);
	ssize_t length = bytes ? pread(input->fd, bytes, PROBE_BYTES, 0) : 0;

	/* An archive or a core dump may have a log somewhere inside. */
	if (length > 0 && !memchr(input->head, 0, input->head_length))
		verdict = judge_bytes(bytes, length);
	free(bytes);
	return verdict;
}

static bool log_probe(const struct ktrace_input *input)
{
	return judge(input) != NOT_A_LOG;
}

static int log_open(struct ktrace_reader *reader, const struct ktrace_input *input,
		    struct ktrace_source **source)
{
	struct log *log;
	int error;

	if (judge(input) == NO_STAMPS)
		return ktrace_reader_fail(
			reader, -ENODATA,
			"%s: it looks like a QEMU log without times: run QEMU with -msg timestamp=on",
			input->name);
	log = calloc(1, sizeof(*log));
	if (!log)
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	error = ktrace_qemu_start(&log->qemu, reader, input);
	if (error)
		return error;
	log->qemu.read = log_read;
	log->qemu.decode = log_decode;
	log->qemu.source.clock = KTRACE_TIMELINE_REALTIME;
	*source = &log->qemu.source;
	return 0;
}

const struct ktrace_source_kind ktrace_source_qemu_log = { log_probe, log_open };
