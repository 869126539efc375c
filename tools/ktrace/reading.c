// SPDX-License-Identifier: MIT
#include "common/host.h"
#include "read/trace/live.h"
#include "reading.h"
#include "rules.h"

static void append(struct ktrace_buffer *bytes, const void *data, size_t size)
{
	if (ktrace_buffer_add(bytes, data, size))
		cli_need(NULL);
}

/* A plain number is in seconds. */
static uint64_t parse_time(const char *option, const char *text, bool *is_relative)
{
	const char *number = text + (*text == '+' || *text == '-');
	uint64_t ns, now = ktrace_host_time(CLOCK_MONOTONIC);
	char with_unit[64];

	snprintf(with_unit, sizeof(with_unit), "%ss", number);
	if (cli_scan_duration(number, &ns) && cli_scan_duration(with_unit, &ns))
		cli_usage_error("%s takes a time such as 8123.5, +200ms or -10s, not '%s'", option,
				text);
	*is_relative = *text == '+';
	return *text == '-' ? now - ktrace_min(ns, now) : ktrace_min(ns, INT64_MAX);
}

static void add_rules(struct cli_reading *reading, const char *text)
{
	struct cli_rules checked = { 0 };

	cli_rules_add(&checked, text, true);
	cli_rules_free(&checked);
	if (reading->rules.length)
		reading->rules.data[reading->rules.length - 1] = ',';
	append(&reading->rules, text, strlen(text) + 1);
	reading->options.rules = (const char *)reading->rules.data;
}

bool cli_reading_option(struct cli_reading *reading, int option, const char *argument)
{
	struct ktrace_read_options *options = &reading->options;

	switch (option) {
	case 'p':
		append(&reading->pids, &(uint32_t){ cli_parse_pid("-p", argument) },
		       sizeof(uint32_t));
		options->pids = (const uint32_t *)reading->pids.data;
		options->nr_pids++;
		return true;
	case 'e':
		add_rules(reading, argument);
		return true;
	case CLI_OPTION_SINCE:
		options->since = parse_time("--since", argument, &reading->since_is_relative);
		return true;
	case CLI_OPTION_UNTIL:
		options->until = parse_time("--until", argument, &reading->until_is_relative);
		options->until += !options->until && !reading->until_is_relative;
		return true;
	case CLI_OPTION_MIN_DURATION:
		options->min_duration = cli_parse_duration("--min-duration", argument);
		return true;
	default:
		return cli_inputs_option(&reading->inputs, option, argument);
	}
}

static int add_live(struct cli_reading *reading)
{
	const struct ktrace_collector_config config = { .homes = &reading->homes };

	if (cli_open_homes(&reading->homes, NULL))
		return EXIT_FAILURE;
	reading->has_homes = true;
	if (ktrace_live_add(reading->reader, &config, &reading->collector))
		return cli_error("%s", ktrace_reader_error(reading->reader));
	return 0;
}

int cli_reading_open(struct cli_reading *reading, int count, char *const *paths)
{
	struct ktrace_read_options options = reading->options;
	int error;

	if (options.until && options.since > options.until &&
	    reading->since_is_relative == reading->until_is_relative)
		cli_usage_error("--until is earlier than --since");
	options.size = sizeof(options);
	options.warn = options.warn ?: cli_warn_callback;
	options.flags |= (reading->since_is_relative ? KTRACE_READ_SINCE_RELATIVE : 0) |
			 (reading->until_is_relative ? KTRACE_READ_UNTIL_RELATIVE : 0);
	error = ktrace_reader_new(&reading->reader, &options);
	if (error)
		return cli_error("%s", error == -EINVAL ? "the rules take more than 256 KiB" :
							  strerror(-error));
	return count ? cli_inputs_add(&reading->inputs, reading->reader, count, paths) :
		       add_live(reading);
}

void cli_reading_close(struct cli_reading *reading)
{
	ktrace_reader_free(reading->reader);
	if (reading->has_homes)
		ktrace_homes_close(&reading->homes);
	ktrace_buffer_clear(&reading->pids);
	ktrace_buffer_clear(&reading->rules);
}
