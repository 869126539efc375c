// SPDX-License-Identifier: MIT
/* The command line of ktrace watch. */
#include "cli/triggers.h"
#include "watch.h"

#define DAY (24 * 60 * WATCH_MINUTE)
#define MIN_SIZE (256U << 10)
#define OPTION_CREATE 0x400
#define OPTION_PUSH (OPTION_CREATE + 1)

/* These are passed on to ktrace push, the server's address first. */
static const char *const push_options[] = { "clickhouse", "cluster",	   "database", "host",
					    "user",	  "password-file", "ca-file" };

#define PUSH_OPTION(i)                                                      \
	{                                                                   \
		push_options[i], required_argument, NULL, OPTION_PUSH + (i) \
	}

static void add_trigger(struct watch_options *options, const char *text)
{
	if (options->nr_triggers == WATCH_MAX_TRIGGERS)
		cli_usage_error("--trigger is given more than %d times", WATCH_MAX_TRIGGERS);
	options->triggers[options->nr_triggers++] = cli_parse_trigger(text);
}

static void take_option(struct watch_options *options, int option)
{
	switch (option) {
	case 'D':
		options->dir = optarg;
		break;
	case 'S':
		options->max_size = cli_parse_size("--max-size", optarg);
		break;
	case 'A':
		options->max_age = cli_parse_period("--max-age", optarg);
		break;
	case 'R':
		options->max_rate = cli_parse_number("--max-rate", optarg, 1, 60000);
		break;
	case 'T':
		add_trigger(options, optarg);
		break;
	case 'W':
		cli_parse_where(&options->where, optarg);
		break;
	case 'b':
		options->before = cli_parse_period("--before", optarg);
		break;
	case 'a':
		options->after = cli_parse_period("--after", optarg);
		break;
	case 'E':
		cli_rules_add(&options->rules, optarg, true);
		break;
	case 'M':
		options->metrics = optarg;
		break;
	case 'I':
		options->interval = cli_parse_period("--interval", optarg);
		break;
	case 'X':
		options->command = optarg;
		break;
	case 'K':
		options->without_kernel = true;
		break;
	case 'P':
		options->without_probes = true;
		break;
	default:
		options->quiet = true;
	}
}

void watch_parse_options(struct watch_options *options, int argc, char **argv)
{
	const struct option longs[] = {
		{ "dir", required_argument, NULL, 'D' },
		{ "max-size", required_argument, NULL, 'S' },
		{ "max-age", required_argument, NULL, 'A' },
		{ "max-rate", required_argument, NULL, 'R' },
		{ "trigger", required_argument, NULL, 'T' },
		{ "where", required_argument, NULL, 'W' },
		{ "before", required_argument, NULL, 'b' },
		{ "after", required_argument, NULL, 'a' },
		{ "enable", required_argument, NULL, 'E' },
		{ "metrics", required_argument, NULL, 'M' },
		{ "interval", required_argument, NULL, 'I' },
		{ "exec", required_argument, NULL, 'X' },
		{ "no-kernel", no_argument, NULL, 'K' },
		{ "no-probes", no_argument, NULL, 'P' },
		{ "create", no_argument, NULL, OPTION_CREATE },
		PUSH_OPTION(0),
		PUSH_OPTION(1),
		PUSH_OPTION(2),
		PUSH_OPTION(3),
		PUSH_OPTION(4),
		PUSH_OPTION(5),
		PUSH_OPTION(6),
		{ "quiet", no_argument, NULL, 'q' },
		{ 0 },
	};
	bool has_server = false;
	int option;

	*options = (struct watch_options){
		.max_size = 1ULL << 30,
		.max_age = 14 * DAY,
		.max_rate = 10,
		.before = CLI_DEFAULT_BEFORE,
		.after = CLI_DEFAULT_AFTER,
		.interval = WATCH_SECOND,
	};
	while ((option = cli_getopt(argc, argv, "q", longs)) != -1) {
		has_server |= option == OPTION_PUSH;
		if (option == OPTION_CREATE)
			analysis_array_add(&options->push, cli_format("--create"));
		else if (option >= OPTION_PUSH)
			analysis_array_add(&options->push,
					   cli_format("--%s=%s", push_options[option - OPTION_PUSH],
						      optarg));
		else
			take_option(options, option);
	}
	cli_no_more_arguments(argc, argv);
	if (options->push.count && !has_server)
		cli_usage_error("the options for pushing need --clickhouse URL");
	if (!options->dir)
		cli_usage_error("give --dir, the folder for the incidents");
	if (options->max_size < MIN_SIZE)
		cli_usage_error("--max-size must be at least %uK", MIN_SIZE >> 10);
	if (!options->max_age)
		cli_usage_error("--max-age must be more than 0");
	if (!options->nr_triggers) {
		add_trigger(options, "request>100ms");
		add_trigger(options, "death");
	}
}

void watch_free_options(struct watch_options *options)
{
	size_t i;

	for (i = 0; i < options->nr_triggers; i++)
		free((void *)options->triggers[i].rules);
	ktrace_where_free(options->where);
	ktrace_array_clear(&options->push, free);
	cli_rules_free(&options->rules);
}
