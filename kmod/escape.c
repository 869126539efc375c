// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kernel.h>
#include <linux/string.h>

#include "common/abi/unicode.h"
#include "escape.h"

/* The bytes of a printable character in well-formed UTF-8 at @text, or else 0. */
static size_t printable_length(const u8 *text, size_t length)
{
	static const u32 least[] = { [2] = 0x80, 0x800, 0x10000 };
	size_t size, i;
	u32 code;

	if (*text < 0x80)
		return !ktrace_char_is_dangerous(*text);
	size = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
	if (*text < 0xc0 || *text > 0xf4 || size > length)
		return 0;
	code = *text & (0x7f >> size);
	for (i = 1; i < size; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < least[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return ktrace_char_is_dangerous(code) ? 0 : size;
}

static size_t escape_byte(char escape[5], u8 byte)
{
	switch (byte) {
	case '\n':
		return sprintf(escape, "\\n");
	case '\r':
		return sprintf(escape, "\\r");
	case '\t':
		return sprintf(escape, "\\t");
	default:
		return sprintf(escape, "\\x%02x", byte);
	}
}

/* Fills at most @room bytes, the NUL included, and never half a character. Returns the length. */
size_t ktrace_escape(char *to, size_t room, const char *from, size_t length)
{
	size_t used = 0, at = 0;
	char escape[5];

	while (at < length) {
		size_t size = printable_length((const u8 *)from + at, length - at);
		const char *piece = size ? from + at : escape;

		if (size)
			at += size;
		else
			size = escape_byte(escape, from[at++]);
		if (used + size >= room)
			break;
		while (size--)
			to[used++] = *piece++;
	}
	to[used] = '\0';
	return used;
}
