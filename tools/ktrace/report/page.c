// SPDX-License-Identifier: MIT
/* The report as one HTML page, which draws itself from the document inside it. */
#include "document.h"

/* A longer string is written once, however often the document has it. */
#define LONGEST_IN_PLACE 12
/* Then this and its index stand for it. */
#define REFERENCE '^'

/* From assets.c. */
extern const char report_page_html[], report_page_css[], report_page_js[];

/* With no '<' in it, nothing that was traced can end the script element or open a comment. */
static int write_data(const char *text, size_t length, void *out)
{
	size_t i;

	for (i = 0; i < length; i++) {
		if (text[i] == '<')
			fputs("\\u003c", out);
		else
			fputc(text[i], out);
	}
	return 0;
}

/* @indexes has the place of each of @strings, by its text. */
static json_t *pack_string(json_t *string, json_t *strings, json_t *indexes)
{
	const char *text = json_string_value(string);
	json_t *reference;

	if (json_string_length(string) <= LONGEST_IN_PLACE && *text != REFERENCE)
		return json_incref(string);
	reference = json_object_get(indexes, text);
	if (!reference) {
		reference = json_sprintf("%c%zu", REFERENCE, json_array_size(strings));
		cli_set(indexes, text, reference);
		cli_append(strings, json_incref(string));
	}
	return json_incref(reference);
}

/* A copy of @value, whose long strings have moved to @strings. */
// NOLINTNEXTLINE(misc-no-recursion): the document is only a few levels deep.
static json_t *pack(json_t *value, json_t *strings, json_t *indexes)
{
	json_t *copy, *member;
	const char *key;
	size_t i;

	if (json_is_string(value))
		return pack_string(value, strings, indexes);
	if (!json_is_array(value) && !json_is_object(value))
		return json_incref(value);
	copy = cli_need(json_is_array(value) ? json_array() : json_object());
	json_array_foreach(value, i, member)
		cli_append(copy, pack(member, strings, indexes));
	json_object_foreach(value, key, member)
		cli_set(copy, key, pack(member, strings, indexes));
	return copy;
}

/* Writes the template from @at up to @slot, and returns what follows that. */
static const char *write_up_to(FILE *out, const char *at, const char *slot)
{
	const char *end = strstr(at, slot);

	fwrite(at, 1, end - at, out);
	return end + strlen(slot);
}

void report_write_page(FILE *out, const json_t *document)
{
	const char *at = write_up_to(out, report_page_html, "@STYLE@");
	json_t *strings = cli_need(json_array()), *indexes = cli_need(json_object());
	json_t *packed = pack((json_t *)document, strings, indexes);

	fputs(report_page_css, out);
	at = write_up_to(out, at, "@DATA@");
	json_dump_callback(packed, write_data, out, JSON_COMPACT | JSON_ENSURE_ASCII);
	at = write_up_to(out, at, "@STRINGS@");
	json_dump_callback(strings, write_data, out, JSON_COMPACT | JSON_ENSURE_ASCII);
	at = write_up_to(out, at, "@SCRIPT@");
	fputs(report_page_js, out);
	fputs(at, out);
	json_decref(packed);
	json_decref(indexes);
	json_decref(strings);
}
