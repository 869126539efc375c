// SPDX-License-Identifier: MIT
#include "tables.h"

void cli_csv_text(struct ktrace_text *out, const char *text, size_t length)
{
	const char *end = text + length, *first = text, *quote;

	while (first < end && *first == ' ')
		first++;
	ktrace_text_char(out, '"');
	if (first < end && *first && strchr("=+-@", *first))
		ktrace_text_char(out, '\'');
	for (; (quote = memchr(text, '"', end - text)); text = quote + 1) {
		ktrace_text_escaped(out, text, quote - text);
		ktrace_text_string(out, "\"\"");
	}
	ktrace_text_escaped(out, text, end - text);
	ktrace_text_char(out, '"');
}
