// SPDX-License-Identifier: MIT
/* ktrace clear: drops dead producers. */
#include "cli/cli.h"
#include "store/family.h"

static int forget_dead(struct ktrace_stores *stores, const struct ktrace_family *family)
{
	struct ktrace_listing listing;
	int err = ktrace_stores_list(stores, &listing), status = 0;
	char size[CLI_SIZE_TEXT];
	size_t i, count = 0;
	uint64_t bytes = 0;

	if (err)
		return cli_error("cannot list the producers: %s", strerror(-err));
	for (i = 0; i < listing.count; i++) {
		const struct ktrace_entry *entry = &listing.entries[i];

		if (!(entry->info.flags & KTRACE_PRODUCER_DEAD) ||
		    !ktrace_family_has(family, entry))
			continue;
		err = ktrace_stores_forget(stores, entry);
		if (!err) {
			count++;
			bytes += entry->info.resident;
		} else if (err != -ENOENT && err != -ESTALE) {
			status = cli_error("cannot drop %s (pid %u): %s", entry->info.comm,
					   entry->info.pid, strerror(-err));
		}
	}
	ktrace_stores_forget_refusals(stores, family->pid);
	printf("Dropped %zu dead producer%s (%s).\n", count, count == 1 ? "" : "s",
	       cli_format_size(size, bytes));
	ktrace_listing_free(&listing);
	return status;
}

static int run_clear(int argc, char **argv)
{
	static const struct option options[] = { { "pid", required_argument, NULL, 'p' }, { 0 } };
	struct ktrace_family family = { 0 };
	struct ktrace_stores stores;
	int status;

	while (cli_getopt(argc, argv, "p:", options) != -1)
		ktrace_family_find(&family, cli_parse_pid("-p", optarg));
	cli_no_more_arguments(argc, argv);
	if (cli_open_stores(&stores, NULL))
		return EXIT_FAILURE;
	status = forget_dead(&stores, &family);
	ktrace_stores_close(&stores);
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
