// SPDX-License-Identifier: MIT
/* The command line of ktrace record. */
#include "record.h"
#include "cli/triggers.h"

#define DEFAULT_PATH "trace.ktrace"

enum {
	OPTION_AFTER = 256,
	OPTION_BEFORE,
	OPTION_BUFFER,
	OPTION_DISABLE,
	OPTION_ENABLE,
	OPTION_ENABLE_FILE,
	OPTION_FORCE,
	OPTION_FROM,
	OPTION_KEEP,
	OPTION_KEY,
	OPTION_MAX_SIZE,
	OPTION_ROTATE,
	OPTION_SNAPSHOT,
	OPTION_TO,
	OPTION_TRIGGER,
	OPTION_WHERE,
	OPTION_WINDOWS,
};

static const struct option options[] = {
	{ "after", required_argument, NULL, OPTION_AFTER },
	{ "before", required_argument, NULL, OPTION_BEFORE },
	{ "buffer", required_argument, NULL, OPTION_BUFFER },
	{ "compress", optional_argument, NULL, 'z' },
	{ "disable", required_argument, NULL, OPTION_DISABLE },
	{ "duration", required_argument, NULL, 'd' },
	{ "enable", required_argument, NULL, OPTION_ENABLE },
	{ "enable-file", required_argument, NULL, OPTION_ENABLE_FILE },
	RECORD_KERNEL_OPTIONS,
	{ "force", no_argument, NULL, OPTION_FORCE },
	{ "from", required_argument, NULL, OPTION_FROM },
	{ "keep", required_argument, NULL, OPTION_KEEP },
	{ "key", required_argument, NULL, OPTION_KEY },
	{ "max-events", required_argument, NULL, 'n' },
	{ "max-size", required_argument, NULL, OPTION_MAX_SIZE },
	{ "output", required_argument, NULL, 'o' },
	{ "pid", required_argument, NULL, 'p' },
	{ "quiet", no_argument, NULL, 'q' },
	{ "rotate", required_argument, NULL, OPTION_ROTATE },
	{ "snapshot", no_argument, NULL, OPTION_SNAPSHOT },
	{ "to", required_argument, NULL, OPTION_TO },
	{ "trigger", required_argument, NULL, OPTION_TRIGGER },
	{ "where", required_argument, NULL, OPTION_WHERE },
	{ "windows", required_argument, NULL, OPTION_WINDOWS },
	{ 0 },
};

static void append(struct ktrace_buffer *bytes, const void *data, size_t size)
{
	if (ktrace_buffer_add(bytes, data, size))
		cli_need(NULL);
}

static void add_trigger(struct record *record, const char *text)
{
	struct ktrace_trigger trigger = cli_parse_trigger(text);

	if (trigger.percentile > 0)
		cli_usage_error("--trigger '%s': give a time; percentiles are for ktrace watch",
				text);
	append(&record->triggers, &trigger, sizeof(trigger));
	record->config.selection.triggers = (const struct ktrace_trigger *)record->triggers.data;
	record->config.selection.nr_triggers++;
}

static void add_pid(struct record *record, const char *text)
{
	append(&record->pids, &(uint32_t){ cli_parse_pid("-p", text) }, sizeof(uint32_t));
	record->config.collector.pids = (const uint32_t *)record->pids.data;
	record->config.collector.nr_pids++;
}

static void set_limit(struct record *record, const char *option, const char *text, bool rotates)
{
	if (record->config.writer.limit && record->rotates != rotates)
		cli_usage_error("give --max-size or --rotate, not both; --keep bounds the parts");
	record->config.writer.limit = cli_parse_size(option, text);
	record->rotates = rotates;
	if (record->config.writer.limit < KTRACE_WRITER_MIN_LIMIT)
		cli_usage_error("%s must be at least %uK", option, KTRACE_WRITER_MIN_LIMIT >> 10);
}

static bool take_window_option(struct ktrace_selection *selection, int option)
{
	if (option == OPTION_BEFORE)
		selection->before = cli_parse_period("--before", optarg);
	else if (option == OPTION_AFTER)
		selection->after = cli_parse_period("--after", optarg);
	else if (option == OPTION_WHERE)
		cli_parse_where(&selection->where, optarg);
	else if (option != OPTION_WINDOWS)
		return false;
	else if (!strcmp(optarg, "all"))
		selection->max_windows = 0;
	else
		selection->max_windows = cli_parse_number("--windows", optarg, 1, INT64_MAX);
	return true;
}

static bool take_pairing_option(struct analysis_pairing *pairing, int option)
{
	if (option == OPTION_FROM)
		pairing->from = optarg;
	else if (option == OPTION_TO)
		pairing->to = optarg;
	else if (option != OPTION_KEY)
		return false;
	else if (pairing->nr_keys == ANALYSIS_MAX_KEYS)
		cli_usage_error("--key is given more than %d times", ANALYSIS_MAX_KEYS);
	else
		pairing->keys[pairing->nr_keys++] = optarg;
	return true;
}

static void check_pairing(const struct ktrace_selection *selection)
{
	const struct analysis_pairing *pairing = &selection->pairing;
	bool has_slow_trigger = false;
	size_t i;

	for (i = 0; i < selection->nr_triggers; i++)
		has_slow_trigger |= selection->triggers[i].is_slow;
	if (!pairing->from != !pairing->to || (pairing->nr_keys && !pairing->from))
		cli_usage_error("--from and --to go together, and --key needs both");
	if (pairing->from && !has_slow_trigger)
		cli_usage_error("--from and --to need a trigger such as --trigger 'request>5ms'");
}

static void take_file_option(struct record *record, int option)
{
	switch (option) {
	case 'o':
		record->path = optarg;
		break;
	case 'z':
		record->config.writer.compression =
			optarg ? (int)cli_parse_number("--compress", optarg, 1, 19) : 1;
		break;
	case OPTION_FORCE:
		record->force = true;
		break;
	case OPTION_MAX_SIZE:
		set_limit(record, "--max-size", optarg, false);
		break;
	case OPTION_ROTATE:
		set_limit(record, "--rotate", optarg, true);
		break;
	case OPTION_KEEP:
		record->keep = cli_parse_number("--keep", optarg, 1, INT64_MAX);
		break;
	default:
		break;
	}
}

static void take_option(struct record *record, int option)
{
	switch (option) {
	case 'd':
		record->duration = cli_parse_period("--duration", optarg) ?: 1;
		break;
	case 'n':
		record->config.selection.max_events = cli_parse_number("--max-events", optarg, 1,
								       INT64_MAX);
		break;
	case 'p':
		add_pid(record, optarg);
		break;
	case 'q':
		record->quiet = true;
		break;
	case OPTION_BUFFER:
		record->buffer = cli_parse_size("--buffer", optarg);
		if (!record->buffer || record->buffer > KTRACE_MAX_BUDGET)
			cli_usage_error("--buffer must be more than 0, and at most 4G");
		break;
	case OPTION_ENABLE:
	case OPTION_DISABLE:
		cli_rules_add(&record->rules, optarg, option == OPTION_ENABLE);
		break;
	case OPTION_ENABLE_FILE:
		if (cli_rules_add_file(&record->rules, optarg, true))
			exit(EXIT_FAILURE);
		break;
	case OPTION_SNAPSHOT:
		record->config.collector.once = true;
		break;
	case OPTION_TRIGGER:
		add_trigger(record, optarg);
		break;
	default:
		take_file_option(record, option);
	}
}

static void check_options(const struct record *record)
{
	const struct ktrace_recorder_config *config = &record->config;

	if (record->command.argv && config->collector.nr_pids)
		cli_usage_error("give a command or -p, not both");
	if (config->collector.once &&
	    (record->command.argv || record->duration || record->rules.count))
		cli_usage_error(
			"--snapshot saves the past: it takes no command, duration or rules");
	record_check_kernel_options(record);
	check_pairing(&config->selection);
	if (record->buffer && !record->command.argv)
		cli_usage_error(
			"--buffer is for a command; start other programs with KTRACE_BUFFER");
	if (record->keep && !record->rotates)
		cli_usage_error("--keep needs --rotate");
	if (record->rotates && !strcmp(record->path, "-"))
		cli_usage_error("--rotate needs a file, not the standard output");
}

void record_parse_options(struct record *record, int argc, char **argv)
{
	struct ktrace_selection *selection = &record->config.selection;
	bool shapes_window = false;
	int option;

	record->path = DEFAULT_PATH;
	selection->before = CLI_DEFAULT_BEFORE;
	selection->after = CLI_DEFAULT_AFTER;
	selection->max_windows = 1;
	while ((option = cli_getopt(argc, argv, "+d:e:n:o:p:qz", options)) != -1) {
		if (take_window_option(selection, option))
			shapes_window = true;
		else if (!take_pairing_option(&selection->pairing, option) &&
			 !record_kernel_option(&record->kernel, option))
			take_option(record, option);
	}
	if (shapes_window && !selection->nr_triggers)
		cli_usage_error("--before, --after, --where and --windows need a --trigger");
	record->command.argv = optind < argc ? argv + optind : NULL;
	record->config.collector.new_only = !record->config.collector.once;
	check_options(record);
}

void record_free_options(struct record *record)
{
	size_t i;

	for (i = 0; i < record->config.selection.nr_triggers; i++)
		free((void *)record->config.selection.triggers[i].rules);
	ktrace_where_free(record->config.selection.where);
	ktrace_buffer_clear(&record->triggers);
	ktrace_buffer_clear(&record->pids);
	cli_rules_free(&record->rules);
}
