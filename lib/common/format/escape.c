// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* UTF-8, and the escapes that keep traced text from being anything but text. */
#include "common/abi/unicode.h"
#include "text.h"

#define MAX_ESCAPE sizeof("\\u{10ffff}")

struct range {
	__u32 first, last;
};

/* Quoted text also spells out odd blanks, common combining marks and private characters. */
static const struct range invisible[] = {
	{ 0xa0, 0xa0 },	    { 0xad, 0xad },	{ 0x300, 0x36f },   { 0x1680, 0x1680 },
	{ 0x180b, 0x180f }, { 0x1ab0, 0x1aff }, { 0x1dc0, 0x1dff }, { 0x2000, 0x200d },
	{ 0x202f, 0x202f }, { 0x205f, 0x206f }, { 0x20d0, 0x20ff }, { 0x3000, 0x3000 },
	{ 0xe000, 0xf8ff }, { 0xfdd0, 0xfdef }, { 0xfe00, 0xfe0f }, { 0xfe20, 0xfe2f },
	{ 0xfeff, 0xfeff }, { 0xfff0, 0xfffb }, { 0xfffe, 0xffff }, { 0x40000, 0x10ffff },
};

static bool is_among(__u32 code, const struct range *ranges, size_t count)
{
	size_t i;

	for (i = 0; i < count && code >= ranges[i].first; i++) {
		if (code <= ranges[i].last)
			return true;
	}
	return false;
}

static bool is_character(__u32 code)
{
	return code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
}

static unsigned int encoded_length(__u32 code)
{
	return 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
}

unsigned int ktrace_utf8_decode(const void *data, size_t length, __u32 *code)
{
	const __u8 *bytes = data;
	unsigned int size = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0), i;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > length)
		return 0;
	*code &= 0x7f >> size;
	for (i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	return is_character(*code) && encoded_length(*code) == size ? size : 0;
}

unsigned int ktrace_utf8_encode(char *at, __u32 code)
{
	unsigned int size, i;

	if (!is_character(code))
		code = 0xfffd;
	size = encoded_length(code);
	for (i = size - 1; i; i--, code >>= 6)
		at[i] = (char)(0x80 | (code & 0x3f));
	at[0] = (char)(size == 1 ? code : 0xff00U >> size | code);
	return size;
}

/* How many bytes at the start are printable ASCII. */
static size_t plain_length(const char *data, size_t length)
{
	const __u64 ones = 0x0101010101010101ULL;
	size_t at = 0;

	for (; length - at >= 8; at += 8) {
		__u64 word;

		/* Only a byte that is out of range itself can borrow or carry. */
		memcpy(&word, data + at, 8);
		if ((word | (word + ones) | (word - ones * ' ')) & ones * 0x80)
			break;
	}
	while (at < length && data[at] >= ' ' && data[at] <= '~')
		at++;
	return at;
}

/* What follows the backslash of a two-character escape, or 0. */
static char short_escape(__u32 code, char quote)
{
	switch (code) {
	case '\n':
		return 'n';
	case '\r':
		return 'r';
	case '\t':
		return 't';
	case '\0':
		return quote ? '0' : 0;
	default:
		return (char)(quote && (code == '\\' || code == (__u8)quote) ? code : 0);
	}
}

static bool needs_escape(__u32 code, char quote)
{
	return ktrace_char_is_dangerous(code) ||
	       (quote && is_among(code, invisible, KTRACE_ARRAY_SIZE(invisible)));
}

/* Spells the character at @data into @out. Returns that length; *@taken is the character's. */
static size_t spell(char out[MAX_ESCAPE], const char *data, size_t length, char quote,
		    size_t *taken)
{
	struct ktrace_text text = { .data = out, .room = MAX_ESCAPE };
	__u32 code;
	unsigned int size = ktrace_utf8_decode(data, length, &code);

	*taken = size ? size : 1;
	if (size && short_escape(code, quote)) {
		ktrace_text_char(&text, '\\');
		ktrace_text_char(&text, short_escape(code, quote));
	} else if (size && !needs_escape(code, quote)) {
		ktrace_text_add(&text, data, size);
	} else if (!size || (size == 1 && !quote)) {
		ktrace_text_string(&text, "\\x");
		ktrace_text_bytes(&text, data, 1);
	} else {
		ktrace_text_string(&text, "\\u{");
		ktrace_text_add_number(&text, code, true);
		ktrace_text_char(&text, '}');
	}
	return text.length;
}

/* Half a character or half an escape would mislead, so dots take up the room that is left. */
static bool add_whole(struct ktrace_text *text, const char *data, size_t length)
{
	if (length <= ktrace_text_left(text)) {
		ktrace_text_add(text, data, length);
		return true;
	}
	ktrace_text_fill(text, '.', length);
	return false;
}

static size_t unquoted_length(const char *data, size_t length, char quote)
{
	size_t at = 0;

	while (at < length && data[at] != quote && data[at] != '\\' && data[at] >= ' ' &&
	       data[at] <= '~')
		at++;
	return at;
}

static void add_escaped(struct ktrace_text *text, const char *data, size_t length, char quote)
{
	while (length) {
		size_t taken = quote ? unquoted_length(data, length, quote) :
				       plain_length(data, length);
		char out[MAX_ESCAPE];

		if (taken)
			ktrace_text_add(text, data, taken);
		else if (!add_whole(text, out, spell(out, data, length, quote, &taken)))
			return;
		data += taken;
		length -= taken;
	}
}

void ktrace_text_escaped(struct ktrace_text *text, const void *data, size_t length)
{
	add_escaped(text, data, length, 0);
}

void ktrace_text_quoted(struct ktrace_text *text, const void *data, size_t length, char quote)
{
	ktrace_text_char(text, quote);
	add_escaped(text, data, length, quote);
	ktrace_text_char(text, quote);
}

/* How many of @length bytes fit into @room once they are escaped. */
static size_t escaped_fit(const char *data, size_t length, size_t room)
{
	size_t at = 0;

	while (at < length) {
		char out[MAX_ESCAPE];
		size_t taken, size = spell(out, data + at, length - at, 0, &taken);

		if (size > room)
			break;
		room -= size;
		at += taken;
	}
	return at;
}

void ktrace_text_escape_from(struct ktrace_text *text, size_t start)
{
	size_t length, kept, at;

	if (start == text->length)
		return;
	start += plain_length(text->data + start, text->length - start);
	length = text->length - start;
	if (!length)
		return;

	/* Escaping never shortens, so from the buffer's end the source stays ahead of the result. */
	kept = escaped_fit(text->data + start, length, text->room - start);
	at = text->room - kept;
	memmove(text->data + at, text->data + start, kept);
	text->length = start;
	while (at < text->room) {
		char out[MAX_ESCAPE];
		size_t taken, size = spell(out, text->data + at, text->room - at, 0, &taken);

		ktrace_text_add(text, out, size);
		at += taken;
	}
	if (kept < length)
		ktrace_text_fill(text, '.', ktrace_text_left(text) + 1);
}
