// SPDX-License-Identifier: MIT
/*
 * Finds where a request ends, since QMP has no separator. Jansson does the parsing; the one thing
 * rewritten for it is QEMU's extension of strings in single quotes.
 */
#include "qmp.h"

static void keep(struct qmp_framer *framer, char c)
{
	framer->text[framer->length++] = c;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

static enum qmp_frame take_quoted(struct qmp_framer *framer, char c)
{
	if (framer->escaped) {
		framer->escaped = false;
		if (c == '\'')
			framer->length--;
	} else if (c == framer->quote) {
		framer->quote = 0;
		keep(framer, '"');
		return framer->depth ? QMP_FRAME_MORE : QMP_FRAME_WHOLE;
	} else if (c == '"') {
		keep(framer, '\\');
	} else {
		framer->escaped = c == '\\';
	}
	keep(framer, c);
	return QMP_FRAME_MORE;
}

static enum qmp_frame take_plain(struct qmp_framer *framer, char c)
{
	if (is_blank(c) && !framer->depth)
		return QMP_FRAME_MORE;
	if (c == '"' || c == '\'')
		framer->quote = c;
	keep(framer, framer->quote ? '"' : c);
	if (c == '{' || c == '[')
		framer->depth++;
	if ((c == '}' || c == ']') && (!framer->depth || !--framer->depth))
		return QMP_FRAME_WHOLE;
	return QMP_FRAME_MORE;
}

/* Clients send 0xff or a control character to get a parser back to a known state. */
static bool is_reset(const struct qmp_framer *framer, char c)
{
	return c == '\xff' || ((unsigned char)c < ' ' && (framer->quote || !is_blank(c)));
}

/* A word outside any brackets ends where something else starts. */
static bool ends_word(const struct qmp_framer *framer, char c)
{
	return framer->length && !framer->depth && !framer->quote &&
	       (is_blank(c) || c == '{' || c == '[');
}

enum qmp_frame qmp_framer_feed(struct qmp_framer *framer, const char **at, const char *end)
{
	enum qmp_frame frame = QMP_FRAME_MORE;

	while (frame == QMP_FRAME_MORE && *at < end) {
		char c = **at;

		if (ends_word(framer, c))
			return QMP_FRAME_WHOLE;
		(*at)++;
		if (is_reset(framer, c))
			return QMP_FRAME_BROKEN;
		if (framer->length >= QMP_MAX_REQUEST)
			return QMP_FRAME_TOO_LONG;
		frame = framer->quote ? take_quoted(framer, c) : take_plain(framer, c);
	}
	return frame;
}

void qmp_framer_reset(struct qmp_framer *framer)
{
	memset(framer, 0, offsetof(struct qmp_framer, text));
}
