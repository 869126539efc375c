// SPDX-License-Identifier: MIT
/* ktrace clear: drops dead producers. */
#include "cli.h"
#include "read/host/family.h"

static int forget_dead(struct ktrace_homes *homes, const struct ktrace_family *family)
{
	struct ktrace_roster roster;
	int err = ktrace_homes_list(homes, &roster), status = 0;
	char size[CLI_SIZE_TEXT];
	size_t i, count = 0;
	uint64_t bytes = 0;

	if (err)
		return cli_error("cannot list the producers: %s", strerror(-err));
	for (i = 0; i < roster.count; i++) {
		const struct ktrace_entry *entry = &roster.entries[i];

		if (!(entry->info.flags & KTRACE_PRODUCER_DEAD) ||
		    !ktrace_family_has(family, entry))
			continue;
		err = ktrace_homes_forget(homes, entry);
		if (!err) {
			count++;
			bytes += entry->info.resident;
		} else if (err != -ENOENT && err != -ESTALE) {
			status = cli_error("cannot drop %s (pid %u): %s", entry->info.comm,
					   entry->info.pid, strerror(-err));
		}
	}
	printf("Dropped %zu dead producer%s (%s).\n", count, count == 1 ? "" : "s",
	       cli_format_size(size, bytes));
	ktrace_roster_free(&roster);
	return status;
}

static int run_clear(int argc, char **argv)
{
	static const struct option options[] = { { "pid", required_argument, NULL, 'p' }, { 0 } };
	struct ktrace_family family = { 0 };
	struct ktrace_homes homes;
	int status;

	while (cli_getopt(argc, argv, "p:", options) != -1)
		ktrace_family_find(&family, cli_parse_pid("-p", optarg));
	cli_no_more_arguments(argc, argv);
	if (cli_open_homes(&homes, NULL))
		return EXIT_FAILURE;
	status = forget_dead(&homes, &family);
	ktrace_homes_close(&homes);
	return status;
}

CLI_COMMAND(clear) = {
	.name = "clear",
	.summary = "drop the records of programs that have ended",
	.usage = "[-p PID]",
	.help = "Drop dead producers and their records. Running programs and rules stay as they are.\n"
		"\n"
		"  -p, --pid PID   only those of this process and its descendants\n",
	.examples = "  ktrace record --snapshot -o crash.ktrace && ktrace clear\n",
	.run = run_clear,
};
