// SPDX-License-Identifier: MIT
/* ktrace enable and ktrace disable, which differ in one bit. */
#include "cli.h"
#include "rules.h"

struct request {
	struct cli_rules rules;
	bool has_file;
	__u32 pid;
	int vcpu;
};

/* A rule may start with a dash, so the short options are just -h, -p and -p with digits. */
static bool is_option(const char *word)
{
	if (!strncmp(word, "-p", 2))
		return !word[2 + strspn(word + 2, "0123456789")];
	return !strcmp(word, "-h") || !strncmp(word, "--", 2);
}

static int parse(struct request *request, int argc, char **argv, bool enable)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "vcpu", required_argument, NULL, 'v' },
		{ "file", required_argument, NULL, 'f' },
		{ 0 },
	};
	bool only_rules = false;

	while (optind < argc) {
		if (only_rules || !is_option(argv[optind])) {
			cli_rules_add(&request->rules, argv[optind++], enable);
			continue;
		}
		switch (cli_getopt(argc, argv, "+p:", options)) {
		case 'p':
			if (request->pid)
				cli_usage_error("-p may be given only once");
			request->pid = cli_parse_pid("-p", optarg);
			break;
		case 'v':
			if (request->vcpu >= 0)
				cli_usage_error("--vcpu may be given only once");
			request->vcpu = cli_parse_number("--vcpu", optarg, 0, KTRACE_MAX_VCPUS - 1);
			break;
		case 'f':
			request->has_file = true;
			if (cli_rules_add_file(&request->rules, optarg, enable))
				return EXIT_FAILURE;
			break;
		default:
			only_rules = true;
		}
	}
	if (!request->rules.count && !request->has_file)
		cli_usage_error("name the events, or '*' for all of them");
	return 0;
}

static void restrict_to_vcpu(struct ktrace_rules *rules, __u32 vcpu)
{
	struct ktrace_rule *rule;

	ktrace_rules_for_each(rule, rules) {
		rule->flags |= KTRACE_RULE_VCPU;
		rule->vcpu = vcpu;
	}
}

static int report_nobody(const struct ktrace_homes *homes, __u32 pid)
{
	if (cli_device_is_denied(homes))
		return cli_error("no running program was switched");
	if (pid)
		cli_note("process %u is not traced; the rules wait for programs that it starts",
			 pid);
	else
		cli_note("no traced program is running; the rules wait for later ones");
	if (homes->device < 0 && !homes->dir_is_named)
		cli_note("without the module, start a program with KTRACE_DIR=%s to trace it",
			 homes->dir_path);
	return 0;
}

/* Programs that have ended still know the names, for someone who is about to run one again. */
static int report_reach(struct ktrace_homes *homes, const struct request *request)
{
	struct ktrace_inventory inventory;
	struct ktrace_family family;
	bool anybody = false;
	size_t i;

	ktrace_family_find(&family, request->pid);
	if (ktrace_inventory_take(&inventory, homes, &family, true))
		return 0;
	for (i = 0; i < inventory.count; i++)
		anybody |= ktrace_holding_is_alive(&inventory.producers[i]);
	if (inventory.count)
		cli_rules_warn_unmatched(&request->rules, &inventory);
	ktrace_inventory_free(&inventory);
	return anybody ? 0 : report_nobody(homes, request->pid);
}

static int carry_out(struct request *request)
{
	struct ktrace_homes homes;
	int err, status;

	if (!request->rules.count) {
		cli_warn("the file holds no rules, so nothing was switched");
		return 0;
	}
	if (request->vcpu >= 0)
		restrict_to_vcpu(&request->rules.list, request->vcpu);
	if (cli_open_homes(&homes, NULL))
		return EXIT_FAILURE;
	err = ktrace_homes_add_rules(&homes, &request->rules.list, request->pid);
	status = err ? cli_rules_error(&homes, request->pid, err) : report_reach(&homes, request);
	ktrace_homes_close(&homes);
	return status;
}

static int run_switch(int argc, char **argv)
{
	struct request request = { .vcpu = -1 };
	int status = parse(&request, argc, argv, !strcmp(argv[0], "enable"));

	if (!status)
		status = carry_out(&request);
	cli_rules_free(&request.rules);
	return status;
}

#define USAGE "[-p PID] [--vcpu N] [--file RULES] RULE..."
#define DETAILS                                                                              \
	"in running programs and in later ones, until 'ktrace reset'.\n"                     \
	"\n"                                                                                 \
	"A rule is NAME, CATEGORY, CATEGORY:NAME or @SOURCE-PATH, with the globs * and ?.\n" \
	"Commas separate rules, a leading '-' does the opposite, and the last match wins.\n" \
	"\n"                                                                                 \
	"  -p, --pid PID    only this process and its descendants\n"                         \
	"      --vcpu N     only this vCPU, of the events that are switched for each vCPU\n" \
	"      --file FILE  rules from a file, one a line, with # comments; - reads stdin\n"

CLI_COMMAND(enable) = {
	.name = "enable",
	.summary = "switch events on",
	.usage = USAGE,
	.help = "Switch events on, " DETAILS,
	.examples = "  ktrace enable 'virtio_blk*' -virtio_blk_notify\n"
		    "  ktrace enable -p 4242 '@hw/virtio/*'\n",
	.run = run_switch,
};

CLI_COMMAND(disable) = {
	.name = "disable",
	.summary = "switch events off",
	.usage = USAGE,
	.help = "Switch events off, " DETAILS,
	.examples = "  ktrace disable VirtioFs:kick\n"
		    "  ktrace disable -p 4242 '*'\n",
	.run = run_switch,
};
