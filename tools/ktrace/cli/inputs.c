// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "inputs.h"
#include "output.h"
#include "util/map.h"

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
	add_setting(inputs, "offset.", clock, clock_length, ns);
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
		cli_output_spare(argument);
		return true;
	case CLI_INPUT_REALTIME_OFFSET:
		add_offset(inputs, "--realtime-offset", "realtime", strlen("realtime"), argument);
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
		inputs->guest_pid = argument;
		return true;
	case CLI_INPUT_GUEST_TRACE:
		if (inputs->nr_guests == KTRACE_ARRAY_SIZE(inputs->guests))
			cli_usage_error("--guest-trace is given more than %u times",
					inputs->nr_guests);
		inputs->guests[inputs->nr_guests].path = argument;
		inputs->guests[inputs->nr_guests++].pid = inputs->guest_pid;
		cli_output_spare(argument);
		return true;
	case CLI_INPUT_GUEST_ELF:
		add_setting(inputs, "guest.elf", "", 0, argument);
		cli_output_spare(argument);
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
	error = ktrace_reader_set(reader, "events", (const char *)list.data);
	ktrace_buffer_clear(&list);
	return error;
}

/* @pid names the VMM, in case that the input is a guest's. */
static int add_input(struct ktrace_reader *reader, const char *path, const char *pid, bool is_guest)
{
	if (!strcmp(path, "-") && isatty(STDIN_FILENO))
		return cli_error("the standard input is a terminal, not a trace");
	if (ktrace_reader_set(reader, "guest.pid", pid) ||
	    ktrace_reader_set(reader, "guest.trace", is_guest ? "1" : NULL) ||
	    ktrace_reader_add(reader, path))
		return cli_error("%s", ktrace_reader_error(reader));
	return 0;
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
	if (error)
		return cli_error("%s", ktrace_reader_error(reader));
	for (i = 0; !error && i < count; i++)
		error = add_input(reader, paths[i], inputs->guest_pid, false);
	for (i = 0; !error && i < (int)inputs->nr_guests; i++)
		error = add_input(reader, inputs->guests[i].path,
				  inputs->guests[i].pid ?: inputs->guest_pid, true);
	return error;
}
