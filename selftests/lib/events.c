// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define DIGITS "0123456789"

/* The length of the string, number or single character at @text. */
static size_t token_length(const char *text)
{
	size_t length = 1;

	if (*text != '"')
		return strspn(text, DIGITS "+-.eE") ?: 1;
	while (text[length] && text[length] != '"')
		length += text[length] == '\\' && text[length + 1] ? 2 : 1;
	return length + !!text[length];
}

static char *quote_large_integers(const char *line)
{
	size_t length, size;
	char *quoted;
	FILE *out;

	out = open_memstream(&quoted, &size);
	if (!out)
		kt_die("out of memory");
	for (; *line; line += length) {
		length = token_length(line);
		if (strspn(line, DIGITS) == length && strtoull(line, NULL, 10) > INT64_MAX)
			fprintf(out, "\"%.*s\"", (int)length, line);
		else
			fwrite(line, 1, length, out);
	}
	fclose(out);
	return quoted;
}

static json_t *parse_event(const char *line)
{
	char *quoted = quote_large_integers(line);
	json_error_t error;
	json_t *event;

	event = json_loads(quoted, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
	if (!json_is_object(event))
		kt_die("not a JSON object (%s): %s", error.text, line);
	free(quoted);
	return event;
}

json_t *kt_parse_events(const char *lines)
{
	json_t *events = json_array();

	while (*lines) {
		size_t length = strcspn(lines, "\n");
		char *line = kt_format("%.*s", (int)length, lines);

		json_array_append_new(events, parse_event(line));
		free(line);
		lines += length + !!lines[length];
	}
	return events;
}

json_t *kt_dump(const char *format, ...)
{
	return kt_parse_events(
		kt_must_run("ktrace-dump --format json %s", FORMAT_ARGUMENTS(format)));
}

/* Field names have dots too ("args.req.id"), so only the first dot separates. */
json_t *kt_get(const json_t *event, const char *key)
{
	const char *dot = strchr(key, '.');

	if (!dot)
		return json_object_get(event, key);
	return json_object_get(json_object_getn(event, key, dot - key), dot + 1);
}

json_t *kt_select(const json_t *events, const char *key, const char *value)
{
	json_t *selected = json_array(), *event;
	size_t i;

	json_array_foreach(events, i, event) {
		const char *text = json_string_value(kt_get(event, key));

		if (text && !strcmp(text, value))
			json_array_append(selected, event);
	}
	return selected;
}

static json_t *get_typed(const json_t *event, const char *key, json_type type)
{
	json_t *value = kt_get(event, key);

	if (!value || json_typeof(value) != type)
		kt_die("no %s '%s' in %s", type == JSON_STRING ? "string" : "integer", key,
		       json_dumps(event, 0) ?: "a missing event");
	return value;
}

const char *kt_string(const json_t *event, const char *key)
{
	return json_string_value(get_typed(event, key, JSON_STRING));
}

int64_t kt_int(const json_t *event, const char *key)
{
	return json_integer_value(get_typed(event, key, JSON_INTEGER));
}

uint64_t kt_u64(const json_t *event, const char *key)
{
	const char *digits = json_string_value(kt_get(event, key));

	return digits ? strtoull(digits, NULL, 10) : (uint64_t)kt_int(event, key);
}
