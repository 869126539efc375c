// SPDX-License-Identifier: MIT
/* ktrace reset: takes back what enable and disable did. */
#include "cli/cli.h"
#include "cli/rules.h"

static int run_reset(int argc, char **argv)
{
	static const struct option options[] = { { "pid", required_argument, NULL, 'p' }, { 0 } };
	struct ktrace_stores stores;
	__u32 pid = 0;
	int err;

	while (cli_getopt(argc, argv, "p:", options) != -1)
		pid = cli_parse_pid("-p", optarg);
	cli_no_more_arguments(argc, argv);
	if (cli_open_stores(&stores, NULL))
		return EXIT_FAILURE;
	err = ktrace_stores_reset_rules(&stores, pid);
	if (err)
		cli_rules_error(&stores, pid, err);
	ktrace_stores_close(&stores);
	return err ? EXIT_FAILURE : 0;
}

CLI_COMMAND(reset) = {
	.name = "reset",
	.summary = "take back every enable and disable",
	.usage = "[-p PID]",
	.help = "Drop the rules that 'ktrace enable' and 'ktrace disable' gave. Programs go back to\n"
		"their defaults and their own rules; a running recording keeps its rules.\n"
		"\n"
		"  -p, --pid PID   only the rules that were given with this -p\n",
	.examples = "  ktrace reset\n",
	.run = run_reset,
};
