// SPDX-License-Identifier: MIT
#include <ctype.h>

#include "wrapping.h"

#define STREAM_LENGTH strlen("stderr ")

/* A line of Kubernetes is "DATE stderr F TEXT", with a P for the F if more follows. NULL for none. */
static const char *find_tag(struct ktrace_slice line)
{
	if (ktrace_slice_length(line) <= strlen("2026") || line.at[strlen("2026")] != '-')
		return NULL;
	ktrace_slice_split(&line, " ");
	if (!ktrace_slice_skip(&line, "stderr ") && !ktrace_slice_skip(&line, "stdout "))
		return NULL;
	return ktrace_slice_length(line) && (*line.at == 'P' || *line.at == 'F') ? line.at : NULL;
}

static bool take_joined(struct ktrace_buffer *joined, struct ktrace_slice *line)
{
	line->at = (const char *)joined->data;
	line->end = line->at + joined->length;
	joined->data[find_tag(*line) - line->at] = 'F';
	joined->length = 0;
	return true;
}

bool ktrace_wrapping_line(struct ktrace_stream *stream, struct ktrace_slice *line)
{
	struct ktrace_buffer *joined = &stream->joined;

	while (!stream->error && ktrace_stream_line(stream, line)) {
		const char *tag = find_tag(*line), *begun = (const char *)joined->data;

		if (!tag || (*tag == 'F' && !joined->length))
			return true;
		if (joined->length) {
			begun = find_tag((struct ktrace_slice){ begun, begun + joined->length });
			/* The other stream's lines come in between. */
			if (memcmp(tag - STREAM_LENGTH, begun - STREAM_LENGTH, STREAM_LENGTH))
				return true;
			line->at = tag + 1;
			ktrace_slice_skip(line, " ");
		}
		if (joined->length < KTRACE_STREAM_MAX_LINE)
			stream->error = ktrace_buffer_add(joined, line->at,
							  ktrace_slice_length(*line));
		if (*tag == 'F')
			return take_joined(joined, line);
	}
	if (!joined->length)
		return false;
	stream->has_no_end = true;
	return take_joined(joined, line);
}

/* "[pod/vm/compute] " from kubectl, or "vm_1  | " from docker compose, whose colour ends there. */
static void skip_container_name(struct ktrace_slice *line)
{
	struct ktrace_slice rest = *line, first = ktrace_slice_split(&rest, " ");

	ktrace_slice_trim(&rest);
	if (ktrace_slice_skip(&first, "[pod/") || ktrace_slice_skip(&rest, "| \033[0m") ||
	    ktrace_slice_skip(&rest, "|\033[0m ") || ktrace_slice_skip(&rest, "| "))
		*line = rest;
}

/* Steps over the word at the start if it begins like @shape, in which 0 stands for any digit. */
static bool skip_word_like(struct ktrace_slice *line, const char *shape)
{
	const char *at = line->at;

	for (; *shape; shape++, at++) {
		if (at == line->end || (*shape == '0' ? !isdigit((__u8)*at) : *at != *shape))
			return false;
	}
	ktrace_slice_split(line, " ");
	return true;
}

/* "2026-01-02T03:04:05+01:00 ", or syslog's "Jan  2 03:04:05 ". */
static bool skip_date(struct ktrace_slice *line)
{
	struct ktrace_slice rest = *line, month;

	if (skip_word_like(line, "0000-00-00T00:00:00"))
		return true;
	if (!ktrace_slice_word(&rest, &month) || ktrace_slice_length(month) != strlen("Jan"))
		return false;
	ktrace_slice_trim(&rest);
	if (!skip_word_like(&rest, "0") || !skip_word_like(&rest, "00:00:00"))
		return false;
	*line = rest;
	return true;
}

void ktrace_wrapping_skip_prefix(struct ktrace_slice *line)
{
	struct ktrace_slice rest, host, program;

	skip_container_name(line);
	if (!skip_date(line) || ktrace_slice_skip(line, "stderr F ") ||
	    ktrace_slice_skip(line, "stdout F "))
		return;
	rest = *line;
	host = ktrace_slice_split(&rest, " ");
	program = ktrace_slice_split(&rest, " ");
	/* An event's name has an underscore, and its first word may end in a colon too. */
	if (ktrace_slice_has(program, ":") && program.end[-1] == ':' &&
	    !ktrace_slice_has(host, "_") && !ktrace_slice_has(host, ":"))
		*line = rest;
}

bool ktrace_wrapping_skip_logfmt(struct ktrace_slice *line)
{
	struct ktrace_slice rest = *line, before = ktrace_slice_split(&rest, "msg=\"");

	if (rest.at == rest.end || (before.at < before.end && !ktrace_slice_has(before, "=")))
		return false;
	*line = rest;
	return true;
}
