// SPDX-License-Identifier: MIT
#include "cli.h"
#include "rules.h"
#include "triggers.h"

#define MAX_DURATION (1ULL << 60)
#define MAX_PERCENTILE 99.9999

__u64 cli_parse_period(const char *option, const char *text)
{
	return ktrace_min(cli_parse_duration(option, text), MAX_DURATION);
}

static double parse_percentile(const char *text)
{
	char *end;
	double percentile = strtod(text + 1, &end);

	if (*end || !(percentile >= 1 && percentile <= MAX_PERCENTILE))
		cli_usage_error("--trigger: '%s' is no percentile from p1 to p%g", text,
				MAX_PERCENTILE);
	return percentile;
}

struct ktrace_trigger cli_parse_trigger(const char *text)
{
	const char *sign = strrchr(text, '>'), *limit;
	struct ktrace_trigger trigger = { .text = text, .is_slow = sign };
	size_t length = sign ? (size_t)(sign - text) : strlen(text);
	struct cli_rules checked = { 0 };

	if (!strcmp(text, "death"))
		return trigger;
	while (length && text[length - 1] == ' ')
		length--;
	trigger.rules = cli_need(strndup(text, length));
	cli_rules_add(&checked, trigger.rules, true);
	cli_rules_free(&checked);
	if (!sign)
		return trigger;
	limit = sign + 1 + strspn(sign + 1, " \t");
	if (*limit == 'p')
		trigger.percentile = parse_percentile(limit);
	else
		trigger.threshold = cli_parse_period("--trigger", limit);
	return trigger;
}

void cli_parse_where(struct ktrace_where **where, const char *text)
{
	char problem[KTRACE_WHERE_PROBLEM] = "out of memory";

	if (*where)
		cli_usage_error("--where is given twice; join the conditions with && or ||");
	if (ktrace_where_parse(where, text, problem))
		cli_usage_error("--where: %s", problem);
}
