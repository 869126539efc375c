// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"

void calls_start(void)
{
	setenv("KTRACE_DIR", kt_temp_dir(), 1);
}

char *calls_subject(const char *name)
{
	return kt_build_path(kt_format("selftests/func/%s", name));
}

static void add_thread(FILE *out, const json_t *calls, int64_t tid)
{
	json_t *open = json_array(), *event;
	bool is_first = true;
	size_t i;

	json_array_foreach(calls, i, event) {
		const char *kind = kt_string(event, "kind");
		size_t depth = json_array_size(open);

		if (kt_int(event, "tid") != tid)
			continue;
		if (strcmp(kind, "end") != 0) {
			fprintf(out, "%s%s",
				!is_first ? " " :
				depth	  ? "(" :
					    "",
				kt_string(event, "name"));
			is_first = !strcmp(kind, "begin");
			if (is_first)
				json_array_append(open, event);
			else
				fputc('!', out);
			continue;
		}
		if (!depth ||
		    kt_int(json_array_get(open, depth - 1), "span") != kt_int(event, "span"))
			kt_die("a return from %s out of turn", kt_string(event, "name"));
		json_array_remove(open, depth - 1);
		fputs(is_first ? "" : ")", out);
		is_first = false;
	}
	fputs(is_first ? "(" : "", out);
}

char *calls_shape(const json_t *events)
{
	json_t *calls = kt_select(events, "category", "func"), *seen = json_object(), *event;
	size_t i, size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	json_array_foreach(calls, i, event) {
		char key[24];

		snprintf(key, sizeof(key), "%lld", (long long)kt_int(event, "tid"));
		if (json_object_get(seen, key))
			continue;
		fputs(i ? " | " : "", out);
		json_object_set(seen, key, event);
		add_thread(out, calls, kt_int(event, "tid"));
	}
	fclose(out);
	return text;
}

char *calls_traced(void)
{
	return calls_shape(kt_dump("%s", ""));
}

char *calls_of(const char *prefix, const char *subject, const char *arguments)
{
	calls_start();
	kt_must_run("%s %s %s", prefix, calls_subject(subject), arguments);
	return calls_traced();
}

size_t calls_count(const json_t *events, const char *name)
{
	return json_array_size(kt_select(kt_select(events, "name", name), "kind", "begin"));
}
