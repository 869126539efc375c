// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "instrument.h"

static void add_items(struct ktrace_array *list, char *text)
{
	for (char *item; (item = strsep(&text, ","));) {
		size_t length;

		item += strspn(item, " \t");
		for (length = strlen(item); length && strchr(" \t/", item[length - 1]); length--)
			item[length - 1] = '\0';
		if (length)
			list_add(list, item);
	}
}

/* Takes what follows "--" off the end, and returns how many arguments are left. */
static int take_flags(struct job *job, int argc, char **argv)
{
	int ours = 1;

	while (ours < argc && strcmp(argv[ours], "--"))
		ours++;
	for (int i = ours + 1; i < argc; i++)
		list_add(&job->flags, argv[i]);
	return ours;
}

static void parse_options(struct job *job, int argc, char **argv)
{
	static const char *const actions[] = { "fix", "check", "strip", NULL };
	static const struct option options[] = {
		{ "action", required_argument, NULL, 'a' },
		{ "path", required_argument, NULL, 'P' },
		{ "exclude", required_argument, NULL, 'x' },
		{ "exclude-function", required_argument, NULL, 'X' },
		{ "compile-commands", required_argument, NULL, 'c' },
		{ "jobs", required_argument, NULL, 'j' },
		{ "verbose", no_argument, NULL, 'v' },
		{ 0 },
	};
	int option, action = -1;

	argc = take_flags(job, argc, argv);
	while ((option = cli_getopt(argc, argv, "j:v", options)) != -1) {
		if (option == 'a')
			action = cli_parse_choice("--action", optarg, actions);
		else if (option == 'P')
			list_add(&job->paths, optarg);
		else if (option == 'x')
			add_items(&job->excludes, optarg);
		else if (option == 'X')
			add_items(&job->excluded_functions, optarg);
		else if (option == 'c')
			job->database_path = optarg;
		else if (option == 'j')
			job->workers = cli_parse_number("--jobs", optarg, 1, 1024);
		else
			job->verbose = true;
	}
	if (action < 0)
		cli_usage_error("say what to do: --action fix, check or strip");
	job->action = action;
	while (optind < argc)
		list_add(&job->paths, argv[optind++]);
	if (!job->paths.count)
		list_add(&job->paths, ".");
}

static int run_instrument(int argc, char **argv)
{
	/* It lasts until the program ends. */
	static struct job job;

	job.workers = ktrace_max(sysconf(_SC_NPROCESSORS_ONLN), 1);
	parse_options(&job, argc, argv);
	if (files_collect(&job) || libclang_load() || flags_prepare(&job) || workers_run(&job))
		return EXIT_FAILURE;
	return edits_finish(&job);
}

CLI_COMMAND(instrument) = {
	.name = "instrument",
	.summary = "add, check or remove KTRACE_FUNCTION() in C and C++ files",
	.usage = "--action fix|check|strip [--path PATH]... [OPTION...] [-- COMPILER-FLAG...]",
	.help = "Put a KTRACE_FUNCTION(); line at the start of each function, list the functions that\n"
		"lack one, or take the lines out again. A file that does not parse is named and left\n"
		"alone. The status is 1 after such a file, or if check finds a line missing.\n"
		"\n"
		"      --action ACTION           fix, check or strip\n"
		"      --path PATH               a folder or a file (.); may be repeated\n"
		"      --exclude A,B             not these folders and files: names, paths or globs\n"
		"      --exclude-function A,B    not these functions: names or globs\n"
		"      --compile-commands PATH   compile_commands.json, or its folder (the nearest\n"
		"                                one from the path upwards, also in build/)\n"
		"  -j, --jobs N                  parse N files at once (one a CPU)\n"
		"  -v, --verbose                 name each function that is passed over, and why\n",
	.examples = "  ktrace instrument --action fix --path hw/virtio --exclude 'vhost*,tests'\n"
		    "  ktrace instrument --action strip --path src -- -Iinclude -DCONFIG_KVM\n",
	.run = run_instrument,
};
