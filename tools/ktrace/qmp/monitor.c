// SPDX-License-Identifier: MIT
/* The human monitor's commands. As in QEMU, a failure is text in a successful reply. */
#include "qmp.h"

#define MAX_WORDS 5
#define BLANKS " \t\r\n"

struct line {
	char *words[MAX_WORDS];
	int count;
	FILE *out;
};

/* Cuts @text into words in place. A word in double quotes may hold blanks, \" and \\. */
static bool split(struct line *line, char *text)
{
	for (text += strspn(text, BLANKS); *text && line->count < MAX_WORDS;
	     text += strspn(text, BLANKS)) {
		bool quoted = *text == '"';
		char *to = text;

		line->words[line->count++] = to;
		for (text += quoted; *text && !strchr(quoted ? "\"" : BLANKS, *text); text++) {
			text += quoted && text[0] == '\\' && text[1];
			*to++ = *text;
		}
		if (quoted && !*text)
			return false;
		text += *text != '\0';
		*to = '\0';
	}
	return true;
}

static bool has_at_most(const struct line *line, int count, const char *command)
{
	if (line->count > count)
		fprintf(line->out,
			"%s: extraneous characters at the end of line\r\n"
			"Try \"help %s\" for more information\r\n",
			command, command);
	return line->count <= count;
}

static bool vcpu_at(struct qmp_call *call, const struct line *line, int at, int *vcpu)
{
	long long index;
	char *end;

	*vcpu = QMP_NO_VCPU;
	if (line->count <= at)
		return true;
	index = strtoll(line->words[at], &end, 0);
	if (*end || end == line->words[at]) {
		qmp_fail(call, "'%s' is not a vCPU index", line->words[at]);
		return false;
	}
	*vcpu = (int)index;
	return qmp_check_vcpu(call, index);
}

static void info_trace_events(struct qmp_call *call, const struct line *line)
{
	json_t *events, *event;
	size_t i;
	int vcpu;

	if (!has_at_most(line, 4, "info trace-events") || !vcpu_at(call, line, 3, &vcpu))
		return;
	events = qmp_get_states(call, line->count > 2 ? line->words[2] : "*", vcpu);
	json_array_foreach(events, i, event) {
		cli_print_column(line->out, json_string_value(json_object_get(event, "name")), 0);
		fprintf(line->out, " : state %d\r\n",
			!strcmp(json_string_value(json_object_get(event, "state")), "enabled"));
	}
	json_decref(events);
}

static void trace_event(struct qmp_call *call, const struct line *line)
{
	const char *state = line->count > 2 ? line->words[2] : "";
	int vcpu;

	if (strcmp(state, "on") != 0 && strcmp(state, "off") != 0)
		fprintf(line->out, "%s\r\nTry \"help trace-event\" for more information\r\n",
			line->count < 2 ? "trace-event: string expected" :
					  "Expected 'on' or 'off'");
	else if (has_at_most(line, 4, "trace-event") && vcpu_at(call, line, 3, &vcpu))
		json_decref(qmp_set_states(call, line->words[1], vcpu, !strcmp(state, "on"), true));
}

static void trace_file(struct qmp_call *call, const struct line *line)
{
	const char *verb = line->count > 1 ? line->words[1] : NULL;

	if (!has_at_most(line, verb && !strcmp(verb, "set") ? 3 : 2, "trace-file"))
		return;
	if (!verb)
		qmp_recording_describe(call, line->out);
	else if (!strcmp(verb, "on") || !strcmp(verb, "off"))
		qmp_recording_switch(call, !strcmp(verb, "on"));
	else if (!strcmp(verb, "flush"))
		qmp_recording_flush(call);
	else if (strcmp(verb, "set") != 0)
		qmp_fail(call, "unexpected argument \"%s\"", verb);
	else if (line->count < 3 || !*line->words[2])
		qmp_fail(call, "trace-file set needs a path");
	else
		qmp_recording_set(call, line->words[2]);
}

static void run(struct qmp_call *call, const struct line *line)
{
	const char *command = line->words[0], *topic = line->count > 1 ? line->words[1] : "";

	if (!strcmp(command, "info") && !strcmp(topic, "trace-events"))
		info_trace_events(call, line);
	else if (!strcmp(command, "trace-event"))
		trace_event(call, line);
	else if (!strcmp(command, "trace-file"))
		trace_file(call, line);
	else if (!strcmp(command, "help") || !strcmp(command, "?"))
		fputs("info trace-events [name] [vcpu] -- show events and their states\r\n"
		      "trace-event name on|off [vcpu] -- switch events\r\n"
		      "trace-file [on|off|flush|set path] -- record to a file\r\n",
		      line->out);
	else if (!strcmp(command, "info") && *topic)
		fprintf(line->out, "unknown command: 'info %s'\r\n", topic);
	else
		fprintf(line->out, "unknown command: '%s'\r\n", command);
}

json_t *qmp_human_command(struct qmp_call *call, const char *command_line)
{
	char *copy = cli_need(strdup(command_line)), *text = NULL;
	size_t length;
	struct line line = { .out = cli_need(open_memstream(&text, &length)) };
	json_t *result;

	if (!split(&line, copy))
		qmp_fail(call, "a quoted word has no end");
	else if (line.count)
		run(call, &line);
	if (*call->error)
		fprintf(line.out, "%s\r\n", call->error);
	fclose(line.out);
	result = cli_json_text(cli_need(text));
	free(text);
	free(copy);
	return result;
}
