// SPDX-License-Identifier: MIT
#include "cli.h"
#include "common/abi/glob.h"
#include "common/function_rules.h"
#include "common/nearest.h"
#include "common/rules_text.h"
#include "rules.h"

#define MAX_FILE_BYTES (4 << 20)
#define MAX_WARNINGS 20

/* Returns 0, or an error and in @line where it is. */
static int add_text(struct cli_rules *rules, const struct ktrace_rules_scanner *start,
		    const char *file, bool enable, unsigned int *line)
{
	const struct ktrace_rule head = { .flags = enable ? KTRACE_RULE_ENABLE : 0 };
	struct ktrace_rules_scanner scanner = *start;
	int err;

	if (!rules->list.data) {
		rules->list.room = KTRACE_MAX_RULE_BYTES;
		rules->list.data = cli_need(malloc(KTRACE_MAX_RULE_BYTES));
		rules->origins = cli_need(
			calloc(KTRACE_MAX_RULE_BYTES / sizeof(head), sizeof(*rules->origins)));
	}
	err = ktrace_rules_parse(&rules->list, &scanner, &head);
	*line = scanner.line;
	for (scanner = *start; !err && ktrace_rules_scan(&scanner);)
		rules->origins[rules->count++] = (struct cli_rule_origin){ file, scanner.line };
	return err;
}

static const char *explain(int error)
{
	return error == -EINVAL ? "a '-' has no pattern after it" : ktrace_rules_strerror(error);
}

static void check_depths(const struct cli_rules *rules)
{
	const struct ktrace_rule *rule;
	__u32 depth;

	ktrace_rules_for_each(rule, &rules->list) {
		if (ktrace_function_depth(ktrace_rule_pattern(rule), &depth) < 0)
			cli_usage_error("'%s' needs a number of calls, as in func:depth=3",
					ktrace_rule_pattern(rule));
	}
}

void cli_rules_add(struct cli_rules *rules, const char *text, bool enable)
{
	struct ktrace_rules_scanner scanner;
	size_t before = rules->count;
	unsigned int line;
	int err;

	ktrace_rules_scan_start(&scanner, text, strlen(text), false);
	err = add_text(rules, &scanner, NULL, enable, &line);
	if (err)
		cli_usage_error("%s", explain(err));
	if (rules->count == before)
		cli_usage_error("'%s' holds no rule", text);
	check_depths(rules);
}

static int add_stream(struct cli_rules *rules, FILE *in, const char *name, bool enable)
{
	char *text = cli_need(malloc(MAX_FILE_BYTES + 1));
	size_t length = fread(text, 1, MAX_FILE_BYTES + 1, in);
	struct ktrace_rules_scanner scanner;
	unsigned int line;
	int status = 0, err;

	if (ferror(in)) {
		status = cli_error("%s: %s", name, strerror(errno));
	} else if (length > MAX_FILE_BYTES) {
		status = cli_error("%s: a file of rules may be at most 4 MiB", name);
	} else {
		ktrace_rules_scan_start(&scanner, text, length, true);
		err = add_text(rules, &scanner, name, enable, &line);
		if (err)
			status = cli_error("%s:%u: %s", name, line, explain(err));
	}
	free(text);
	return status;
}

int cli_rules_add_file(struct cli_rules *rules, const char *path, bool enable)
{
	FILE *in;
	int status;

	if (!strcmp(path, "-"))
		return add_stream(rules, stdin, "standard input", enable);
	in = fopen(path, "re");
	if (!in)
		return cli_error("%s: %s", path, strerror(errno));
	status = add_stream(rules, in, path, enable);
	fclose(in);
	return status;
}

void cli_rules_free(struct cli_rules *rules)
{
	free(rules->list.data);
	free(rules->origins);
	*rules = (struct cli_rules){ 0 };
}

/* Each is better than the one before. */
enum reach {
	REACHES_NOTHING,
	REACHES_UNAVAILABLE,
	REACHES_NO_VCPU,
	REACHES_EVENT
};

/* A gate counts too: a category may have no events, and be used only in KTRACE_ENABLED(). */
static const struct ktrace_desc *switchable(const struct ktrace_stock *stock, __u32 id)
{
	const struct ktrace_schema_copy *event = ktrace_schemas_get(&stock->schemas, id);

	if (event && event->desc.kind == KTRACE_KIND_GATE)
		return &event->desc;
	return ktrace_stock_event(stock, id);
}

static enum reach reach_in(const struct ktrace_rule *rule, const struct ktrace_stock *stock)
{
	enum reach reach = REACHES_NOTHING;
	struct ktrace_pattern pattern;
	__u32 id;

	ktrace_pattern_split(&pattern, ktrace_rule_pattern(rule));
	for (id = 0; id < stock->schemas.end; id++) {
		const struct ktrace_desc *desc = switchable(stock, id);

		/* One site stands for all functions, whose names only the program knows. */
		if (desc && desc->kind == KTRACE_KIND_CALL &&
		    ktrace_is_function_rule(ktrace_rule_pattern(rule)))
			return REACHES_EVENT;
		if (!desc ||
		    !ktrace_pattern_match(&pattern, desc->category, desc->name, desc->file))
			continue;
		if (desc->flags & KTRACE_SCHEMA_UNAVAILABLE && rule->flags & KTRACE_RULE_ENABLE)
			reach = ktrace_max(reach, REACHES_UNAVAILABLE);
		else if (rule->flags & KTRACE_RULE_VCPU && !(desc->flags & KTRACE_SCHEMA_VCPU))
			reach = REACHES_NO_VCPU;
		else
			return REACHES_EVENT;
	}
	return reach;
}

static const char *suggest(char *text, const char *pattern,
			   const struct ktrace_inventory *inventory)
{
	struct ktrace_nearest nearest;
	size_t i;
	__u32 id;

	ktrace_nearest_start(&nearest, pattern);
	for (i = 0; i < inventory->count; i++) {
		const struct ktrace_stock *stock = &inventory->producers[i].stock;

		for (id = 0; id < stock->schemas.end; id++) {
			const struct ktrace_desc *desc = switchable(stock, id);

			if (desc)
				ktrace_nearest_offer(&nearest, desc->category, desc->name);
		}
	}
	return ktrace_nearest_text(&nearest, text);
}

bool cli_rule_is_stray(const struct ktrace_rule *rule, const struct ktrace_holding *holding,
		       char *text)
{
	struct ktrace_holding only = *holding;

	if (reach_in(rule, &holding->stock) != REACHES_NOTHING)
		return false;
	suggest(text, ktrace_rule_pattern(rule), &(struct ktrace_inventory){ &only, 1, 0 });
	return true;
}

static void warn_about(const char *pattern, const struct cli_rule_origin *origin, enum reach reach,
		       const struct ktrace_inventory *inventory)
{
	char place[1024] = "", text[KTRACE_NEAREST_TEXT];

	if (origin->file)
		snprintf(place, sizeof(place), "%s:%u: ", origin->file, origin->line);
	if (reach == REACHES_UNAVAILABLE)
		cli_warn("%s'%s' matches only events that are compiled out", place, pattern);
	else if (reach == REACHES_NO_VCPU)
		cli_warn("%s'%s' matches no event that is switched for each vCPU", place, pattern);
	else
		cli_warn("%s'%s' matches no event so far%s", place, pattern,
			 suggest(text, pattern, inventory));
}

void cli_rules_warn_unmatched(const struct cli_rules *rules,
			      const struct ktrace_inventory *inventory)
{
	const struct cli_rule_origin *origin = rules->origins;
	const struct ktrace_rule *rule;
	size_t unmatched = 0, i;

	ktrace_rules_for_each(rule, &rules->list) {
		enum reach reach = REACHES_NOTHING;

		for (i = 0; i < inventory->count && reach != REACHES_EVENT; i++)
			reach = ktrace_max(reach, reach_in(rule, &inventory->producers[i].stock));
		if (reach != REACHES_EVENT && ++unmatched <= MAX_WARNINGS)
			warn_about(ktrace_rule_pattern(rule), origin, reach, inventory);
		origin++;
	}
	if (unmatched > MAX_WARNINGS)
		cli_warn("%zu more rules match no event", unmatched - MAX_WARNINGS);
}

int cli_rules_error(const struct ktrace_stores *stores, __u32 pid, int error)
{
	if (error == -ESRCH)
		return cli_error("there is no process %u", pid);
	if (error == -E2BIG)
		return cli_error(
			"the rules would take more than 256 KiB; use globs, or 'ktrace reset'");
	if (stores->device >= 0 && (error == -EPERM || error == -EACCES))
		return cli_error(
			"only root, or CAP_PERFMON, may switch another user's or a privileged program");
	if (stores->device >= 0)
		return cli_error("the module refused the rules: %s", strerror(-error));
	if (error == -EBADMSG)
		return cli_error("%s/rules is damaged; 'ktrace reset' removes it",
				 stores->dir_path);
	if (error == -EBUSY)
		return cli_error("%s: another tool keeps it locked; is one stopped?",
				 stores->dir_path);
	return cli_error("%s: %s", stores->dir_path, cli_dir_problem(error));
}
