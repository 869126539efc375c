// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "common/abi/glob.h"
#include "common/rules_text.h"
#include "filter.h"

/* Verdicts are these two addresses. One that cannot be stored is worked out again. */
static char yes, no;

int ktrace_filter_set_rules(struct ktrace_filter *filter, const char *rules)
{
	const struct ktrace_rule head = { .flags = KTRACE_RULE_ENABLE };
	struct ktrace_rules_scanner scanner;

	filter->rules.data = malloc(KTRACE_MAX_RULE_BYTES);
	if (!filter->rules.data)
		return -ENOMEM;
	filter->rules.room = KTRACE_MAX_RULE_BYTES;
	ktrace_rules_scan_start(&scanner, rules, strlen(rules), false);
	return ktrace_rules_parse(&filter->rules, &scanner, &head);
}

static bool rule_matches(const struct ktrace_rule *rule, const struct ktrace_read_type *type)
{
	struct ktrace_pattern pattern;

	ktrace_pattern_split(&pattern, ktrace_rule_pattern(rule));
	return ktrace_pattern_match(&pattern, type->category, type->name, type->file);
}

bool ktrace_filter_rule_is_used(const struct ktrace_rule *rule,
				const struct ktrace_catalog *catalog)
{
	size_t i;

	for (i = 0; i < catalog->types.count; i++) {
		if (rule_matches(rule, catalog->types.items[i]))
			return true;
	}
	return false;
}

bool ktrace_filter_rules_pass(const struct ktrace_filter *filter,
			      const struct ktrace_read_type *type)
{
	const struct ktrace_rules *rules = &filter->rules;
	const struct ktrace_rule *rule = rules->data;
	bool passes = !rules->bytes || !(rule->flags & KTRACE_RULE_ENABLE);

	ktrace_rules_for_each(rule, rules) {
		if (rule_matches(rule, type))
			passes = rule->flags & KTRACE_RULE_ENABLE;
	}
	return passes || type->kind == KTRACE_READ_LOST;
}

static bool type_passes(struct ktrace_filter *filter, const struct ktrace_read_type *type)
{
	char *verdict = ktrace_array_get(&filter->types, type->index);

	if (!verdict) {
		verdict = ktrace_filter_rules_pass(filter, type) ? &yes : &no;
		ktrace_array_set(&filter->types, type->index, verdict);
	}
	return verdict == &yes;
}

static bool descends(const struct ktrace_filter *filter,
		     const struct ktrace_read_producer *producer)
{
	__u32 i;

	for (i = 0; i < producer->nr_ancestors; i++) {
		if (ktrace_pids_have(filter->pids, filter->nr_pids, producer->ancestors[i]))
			return true;
	}
	return ktrace_pids_have(filter->pids, filter->nr_pids, producer->pid);
}

static bool process_passes(struct ktrace_filter *filter, const struct ktrace_read_event *event)
{
	const struct ktrace_read_producer *producer = event->producer;
	char *verdict;

	if (!producer)
		return event->type->kind == KTRACE_READ_LOST ||
		       ktrace_pids_have(filter->pids, filter->nr_pids, event->pid) ||
		       ktrace_map_get(&filter->descendants, event->pid);

	verdict = ktrace_array_get(&filter->producers, producer->index);
	if (!verdict) {
		verdict = descends(filter, producer) ? &yes : &no;
		ktrace_array_set(&filter->producers, producer->index, verdict);
		if (verdict == &yes)
			ktrace_map_set(&filter->descendants, producer->pid, verdict);
	}
	if (event->type->source == KTRACE_READ_GUEST)
		return verdict == &yes || ktrace_map_get(&filter->descendants, producer->pid);
	return verdict == &yes || ktrace_pids_have(filter->pids, filter->nr_pids, event->pid);
}

bool ktrace_filter_judge(struct ktrace_filter *filter, const struct ktrace_read_event *event)
{
	return (!filter->nr_pids || process_passes(filter, event)) &&
	       (!filter->rules.bytes || type_passes(filter, event->type));
}

void ktrace_filter_clear(struct ktrace_filter *filter)
{
	free(filter->rules.data);
	ktrace_array_clear(&filter->types, NULL);
	ktrace_array_clear(&filter->producers, NULL);
	ktrace_map_clear(&filter->descendants, NULL);
	memset(filter, 0, sizeof(*filter));
}
