// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "common/host.h"
#include "inputs.h"
#include "read/foreign/declarations.h"
#include "read/timeline/guest.h"
#include "read/timeline/timeline.h"

#define SECOND 1000000000ULL

static void add_setting(struct cli_inputs *inputs, const char *prefix, const char *name,
			int name_length, const char *value)
{
	unsigned int i = inputs->nr_settings++;

	if (i == KTRACE_ARRAY_SIZE(inputs->settings))
		cli_usage_error("there are more than %u options about clocks", i);
	snprintf(inputs->settings[i].key, sizeof(inputs->settings[i].key), "%s%.*s", prefix,
		 name_length, name);
	inputs->settings[i].value = value;
}

static void add_offset(struct cli_inputs *inputs, const char *option, const char *clock,
		       int clock_length, const char *ns)
{
	char *end;

	errno = 0;
	(void)strtoll(ns, &end, 10);
	if (errno || end == ns || *end)
		cli_usage_error("%s takes a whole number of ns, not '%s'", option, ns);
	add_setting(inputs, KTRACE_SETTING_OFFSET, clock, clock_length, ns);
}

bool cli_inputs_option(struct cli_inputs *inputs, int option, const char *argument)
{
	const char *equals;

	switch (option) {
	case CLI_INPUT_EVENTS:
		if (inputs->nr_events == KTRACE_ARRAY_SIZE(inputs->events))
			cli_usage_error("--events is given more than %u times: join the files",
					inputs->nr_events);
		inputs->events[inputs->nr_events++] = argument;
		return true;
	case CLI_INPUT_REALTIME_OFFSET:
		add_offset(inputs, "--realtime-offset", KTRACE_TIMELINE_REALTIME,
			   strlen(KTRACE_TIMELINE_REALTIME), argument);
		return true;
	case CLI_INPUT_CLOCK_OFFSET:
		equals = strchr(argument, '=');
		if (!equals || equals == argument)
			cli_usage_error("--clock-offset takes CLOCK=NS, such as boot=0, not '%s'",
					argument);
		add_offset(inputs, "--clock-offset", argument, equals - argument, equals + 1);
		return true;
	case CLI_INPUT_GUEST_PID:
		cli_parse_pid("--guest-pid", argument);
		add_setting(inputs, KTRACE_SETTING_GUEST_PID, "", 0, argument);
		return true;
	case CLI_INPUT_GUEST_ELF:
		add_setting(inputs, KTRACE_SETTING_GUEST_ELF, "", 0, argument);
		return true;
	default:
		return false;
	}
}

static int set_events(const struct cli_inputs *inputs, struct ktrace_reader *reader)
{
	struct ktrace_buffer list = { 0 };
	unsigned int i;
	int error;

	for (i = 0; i < inputs->nr_events; i++) {
		if (ktrace_buffer_add(&list, inputs->events[i], strlen(inputs->events[i])) ||
		    ktrace_buffer_add(&list, i + 1 < inputs->nr_events ? "\n" : "", 1))
			cli_need(NULL);
	}
	error = ktrace_reader_set(reader, KTRACE_SETTING_EVENTS, (const char *)list.data);
	ktrace_buffer_clear(&list);
	return error;
}

int cli_inputs_add(const struct cli_inputs *inputs, struct ktrace_reader *reader, int count,
		   char *const *paths)
{
	int error, i;

	for (i = 0; i < (int)inputs->nr_events; i++) {
		if (access(inputs->events[i], R_OK))
			return cli_error("--events: %s: %m", inputs->events[i]);
	}
	error = set_events(inputs, reader);
	for (i = 0; !error && i < (int)inputs->nr_settings; i++)
		error = ktrace_reader_set(reader, inputs->settings[i].key,
					  inputs->settings[i].value);
	for (i = 0; !error && i < count; i++) {
		if (!strcmp(paths[i], "-") && isatty(STDIN_FILENO))
			return cli_error("the standard input is a terminal, not a trace");
		error = ktrace_reader_add(reader, paths[i]);
	}
	return error ? cli_error("%s", ktrace_reader_error(reader)) : 0;
}

/* A terminal gets one line that changes; a log gets a new one now and then. */
void cli_progress_show(struct cli_progress *progress, const struct ktrace_reader *reader)
{
	uint64_t now = ktrace_host_time(CLOCK_MONOTONIC);
	double part = ktrace_reader_progress(reader);
	bool is_terminal;

	if (!progress->due)
		progress->due = now + SECOND;
	if (now < progress->due)
		return;
	is_terminal = isatty(STDERR_FILENO);
	if (!is_terminal && !progress->is_long) {
		progress->is_long = true;
		progress->due = now + 4 * SECOND;
		return;
	}
	fprintf(stderr, "%s%s: %llu events", is_terminal ? "\r" : "", cli_name(),
		(unsigned long long)progress->events - 1);
	if (part >= 0)
		fprintf(stderr, ", %.0f%%", 100 * part);
	fputs(is_terminal ? "\033[K\r" : "\n", stderr);
	progress->shown = is_terminal;
	progress->due = now + (is_terminal ? SECOND / 5 : 5 * SECOND);
}

void cli_progress_end(struct cli_progress *progress)
{
	if (progress->shown)
		fputs("\033[K", stderr);
	progress->shown = false;
}
