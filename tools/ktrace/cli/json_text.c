// SPDX-License-Identifier: MIT
#include "common/format/format.h"
#include "json_text.h"
#include "read/catalog.h"

static bool is_plain(__u8 byte)
{
	return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

/* Controls, line separators, and what reverses the direction of text. */
static bool is_unsafe(__u32 code)
{
	return code < 0xa0 || code == 0x61c || code == 0x200e || code == 0x200f ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static void add_escape(struct ktrace_text *out, __u32 code)
{
	static const char named[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
	const char *name = code < 0x80 ? memchr(named, (int)code, sizeof(named) - 1) : NULL;
	const __u8 bytes[] = { code >> 8, code };

	ktrace_text_char(out, '\\');
	if (name) {
		ktrace_text_char(out, letters[name - named]);
	} else {
		ktrace_text_char(out, 'u');
		ktrace_text_bytes(out, bytes, sizeof(bytes));
	}
}

bool ktrace_json_string(struct ktrace_text *out, const void *data, size_t length)
{
	const __u8 *bytes = data;
	bool exact = true;
	size_t at = 0;

	ktrace_text_char(out, '"');
	while (at < length) {
		size_t run = 0;
		__u32 code;

		while (at + run < length && is_plain(bytes[at + run]))
			run++;
		if (run) {
			ktrace_text_add(out, bytes + at, run);
			at += run;
			continue;
		}
		run = ktrace_utf8_decode(bytes + at, length - at, &code);
		if (!run) {
			ktrace_text_string(out, "\\\\x");
			ktrace_text_bytes(out, bytes + at, 1);
			exact = false;
		} else if (is_unsafe(code)) {
			add_escape(out, code);
		} else {
			ktrace_text_add(out, bytes + at, run);
		}
		at += run ?: 1;
	}
	ktrace_text_char(out, '"');
	return exact;
}

static void add_real(struct ktrace_text *out, __u32 type, const struct ktrace_read_value *value)
{
	const struct ktrace_datum datum = ktrace_value_datum(type, value);
	size_t start = out->length;

	if (!ktrace_format_real(out, type, &datum)) {
		ktrace_text_insert(out, start, "\"", 1, 1);
		ktrace_text_char(out, '"');
	}
}

bool ktrace_json_value(struct ktrace_text *out, __u32 type, const struct ktrace_read_value *value)
{
	if (ktrace_type_is_variable(type) && value->flags & KTRACE_READ_VALUE_NULL) {
		ktrace_text_string(out, "null");
	} else if (type == KTRACE_TYPE_STRING) {
		return ktrace_json_string(out, value->data, value->length);
	} else if (type == KTRACE_TYPE_BYTES) {
		ktrace_text_char(out, '"');
		ktrace_text_bytes(out, value->data, value->length);
		ktrace_text_char(out, '"');
	} else if (ktrace_type_is_real(type)) {
		add_real(out, type, value);
	} else if (type == KTRACE_TYPE_BOOL) {
		ktrace_text_string(out, value->u ? "true" : "false");
	} else if (type == KTRACE_TYPE_SIGNED || type == KTRACE_TYPE_ERRNO) {
		ktrace_text_signed(out, value->i);
	} else {
		ktrace_text_unsigned(out, value->u);
	}
	return true;
}
