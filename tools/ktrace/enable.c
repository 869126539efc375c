// SPDX-License-Identifier: MIT
/* ktrace enable and ktrace disable, which differ in one bit. */
#include "cli/cli.h"
#include "cli/rules.h"
#include "common/function_rules.h"
#include "common/rules_text.h"

struct request {
	struct cli_rules rules;
	bool has_file;
	__u32 pid;
	int vcpu;
	int rate; /* 0 lifts a cap, and -1 leaves it alone */
	struct ktrace_rules capped; /* with a rate: .rules, and their caps among them */
};

/* A rule may start with a dash, so the short options are just -h, -p and -p with digits. */
static bool is_option(const char *word)
{
	if (!strncmp(word, "-p", 2))
		return !word[2 + strspn(word + 2, "0123456789")];
	return !strcmp(word, "-h") || !strncmp(word, "--", 2);
}

static int parse_rate(const char *text)
{
	char *end;
	unsigned long long rate = strtoull(text, &end, 10);

	if (!strcmp(text, "off"))
		return 0;
	if (*text < '0' || *text > '9' || strcmp(end, "/s") != 0 || !rate || rate > KTRACE_MAX_RATE)
		cli_usage_error("--rate takes 1/s to %d/s, or off, not '%s'", KTRACE_MAX_RATE,
				text);
	return (int)rate;
}

static int parse(struct request *request, int argc, char **argv, bool enable)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "vcpu", required_argument, NULL, 'v' },
		{ "file", required_argument, NULL, 'f' },
		{ "rate", required_argument, NULL, 'r' },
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
		case 'r':
			if (!enable)
				cli_usage_error(
					"--rate belongs to 'ktrace enable'; '--rate off' there lifts a cap");
			if (request->rate >= 0)
				cli_usage_error("--rate may be given only once");
			request->rate = parse_rate(optarg);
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
	if (request->rate >= 0 && request->vcpu >= 0)
		cli_usage_error("--rate caps a site for all vCPUs together, so it takes no --vcpu");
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

/* Puts a cap after each rule that switches events on. */
static int add_caps(struct request *request)
{
	struct ktrace_rules *capped = &request->capped;
	const struct ktrace_rule *rule;

	capped->room = KTRACE_MAX_RULE_BYTES;
	capped->data = cli_need(malloc(capped->room));
	ktrace_rules_for_each(rule, &request->rules.list) {
		const char *pattern = ktrace_rule_pattern(rule);
		char cap[KTRACE_MAX_PATTERN + 32];
		int length = snprintf(cap, sizeof(cap), KTRACE_CAP_PREFIX "%d:%s", request->rate,
				      pattern);
		int err = ktrace_rules_append(capped, rule, pattern, strlen(pattern));

		if (!err && rule->flags & KTRACE_RULE_ENABLE)
			err = ktrace_rules_append(capped, rule, cap, length);
		if (err)
			return cli_error("with the rate added, %s", ktrace_rules_strerror(err));
	}
	return 0;
}

static bool names_functions(const struct ktrace_rules *rules)
{
	const struct ktrace_rule *rule;

	ktrace_rules_for_each(rule, rules) {
		if (rule->flags & KTRACE_RULE_ENABLE &&
		    ktrace_is_function_rule(ktrace_rule_pattern(rule)))
			return true;
	}
	return false;
}

/* Why the new caps do not all hold in a program, or NULL if they do. */
static const char *cap_problem(const struct ktrace_rules *capped,
			       const struct ktrace_holding *holding)
{
	const char *problem = NULL;
	__u32 id;

	for (id = 0; id < holding->stock.schemas.end; id++) {
		const struct ktrace_desc *desc = ktrace_stock_event(&holding->stock, id);

		if (!desc || desc->flags & KTRACE_SCHEMA_UNAVAILABLE ||
		    ktrace_holding_rate(holding, id))
			continue;
		if (desc->kind == KTRACE_KIND_CALL) {
			if (ktrace_rules_rate(capped, desc) || names_functions(capped))
				problem =
					"traces calls through compiler hooks, which no cap holds back";
		} else if (ktrace_rules_rate(capped, desc)) {
			return holding->header.notices & KTRACE_NOTICE_HEEDS_CAPS ?
				       "is not capped: the module is older than this tool, or memory ran out" :
				       "is not capped: its libktrace is older than caps, so it records every event";
		}
	}
	return problem;
}

static void warn_uncapped(const struct ktrace_rules *capped, const struct ktrace_holding *holding)
{
	const char *problem = cap_problem(capped, holding);

	if (problem)
		cli_warn("%s (pid %u) %s", holding->header.info.comm, holding->header.info.pid,
			 problem);
}

static int report_nobody(const struct ktrace_stores *stores, __u32 pid)
{
	if (cli_device_is_denied(stores))
		return cli_error("no running program was switched");
	if (pid)
		cli_note("process %u is not traced; the rules wait for programs that it starts",
			 pid);
	else
		cli_note("no traced program is running; the rules wait for later ones");
	if (stores->device < 0 && !stores->dir_is_named)
		cli_note("without the module, start a program with KTRACE_DIR=%s to trace it",
			 stores->dir_path);
	return 0;
}

/* Programs that have ended still know the names, for someone who is about to run one again. */
static int report_reach(struct ktrace_stores *stores, const struct request *request)
{
	struct ktrace_inventory inventory;
	struct ktrace_family family;
	bool anybody = false;
	size_t i;

	ktrace_family_find(&family, request->pid);
	if (ktrace_inventory_take(&inventory, stores, &family, true))
		return 0;
	for (i = 0; i < inventory.count; i++) {
		if (!ktrace_holding_is_alive(&inventory.producers[i]))
			continue;
		anybody = true;
		if (request->rate > 0)
			warn_uncapped(&request->capped, &inventory.producers[i]);
	}
	if (inventory.count)
		cli_rules_warn_unmatched(&request->rules, &inventory);
	ktrace_inventory_free(&inventory);
	return anybody ? 0 : report_nobody(stores, request->pid);
}

static int carry_out(struct request *request)
{
	const struct ktrace_rules *rules = request->rate < 0 ? &request->rules.list :
							       &request->capped;
	struct ktrace_stores stores;
	int err, status;

	if (!request->rules.count) {
		cli_warn("the file holds no rules, so nothing was switched");
		return 0;
	}
	if (request->vcpu >= 0)
		restrict_to_vcpu(&request->rules.list, request->vcpu);
	if (request->rate >= 0 && add_caps(request))
		return EXIT_FAILURE;
	if (cli_open_stores(&stores, NULL))
		return EXIT_FAILURE;
	err = ktrace_stores_add_rules(&stores, rules, request->pid);
	status = err ? cli_rules_error(&stores, request->pid, err) : report_reach(&stores, request);
	ktrace_stores_close(&stores);
	return status;
}

static int run_switch(int argc, char **argv)
{
	struct request request = { .vcpu = -1, .rate = -1 };
	int status = parse(&request, argc, argv, !strcmp(argv[0], "enable"));

	if (!status)
		status = carry_out(&request);
	cli_rules_free(&request.rules);
	free(request.capped.data);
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
	.usage = "[--rate N/s] " USAGE,
	.help = "Switch events on, " DETAILS
		"      --rate N/s   let each site record at most N events a second, and count the\n"
		"                   rest as lost; 'off' lifts the cap\n",
	.examples = "  ktrace enable 'virtio_blk*' -virtio_blk_notify\n"
		    "  ktrace enable --rate 1000/s virtio_queue_notify\n"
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
