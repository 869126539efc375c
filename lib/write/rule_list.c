// SPDX-License-Identifier: MIT
/*
 * Adding to the program's own list of rules in constant time, for one that gives thousands singly.
 *
 * Merging a rule looks through the whole list for those that it supersedes. Leaving them in changes no
 * state, so a long list just takes the rule at its end, and is cleared of repeats when it is full.
 */
#include "event_index.h"
#include "local.h"

/* A list up to this size is always kept exact. */
#define SHORT_LIST_BYTES 4096

/* More than a list can hold rules. */
#define SLOTS 16384

static bool is_repeat(const struct ktrace_rule *a, const struct ktrace_rule *b)
{
	return !((a->flags ^ b->flags) & KTRACE_RULE_VCPU) && a->vcpu == b->vcpu &&
	       !strcmp(ktrace_rule_pattern(a), ktrace_rule_pattern(b));
}

/* Keeps only the last rule for each pattern and vCPU. */
static void drop_repeats(struct ktrace_rules *rules)
{
	static struct ktrace_rule *latest[SLOTS];
	struct ktrace_rule *rule;
	char *data = rules->data;
	__u32 at, size, kept = 0;

	memset(latest, 0, sizeof(latest));
	ktrace_rules_for_each(rule, rules) {
		const char *pattern = ktrace_rule_pattern(rule);
		__u32 slot = (ktrace_name_hash(pattern, strlen(pattern)) + rule->vcpu * 3) % SLOTS;

		while (latest[slot] && !is_repeat(latest[slot], rule))
			slot = (slot + 1) % SLOTS;
		/* No pattern is empty, so that can mark a rule to drop. */
		if (latest[slot])
			*(char *)(latest[slot] + 1) = '\0';
		latest[slot] = rule;
	}
	for (at = 0; at < rules->bytes; at += size) {
		rule = (void *)(data + at);
		size = rule->size;
		if (*ktrace_rule_pattern(rule)) {
			memmove(data + kept, rule, size);
			kept += size;
		}
	}
	rules->bytes = kept;
}

int ktrace_rule_list_add(struct ktrace_rules *rules, const struct ktrace_rules *more, __u64 stamp)
{
	const struct ktrace_rule *rule = ktrace_rules_next(more, NULL);
	__u32 unchanged = rules->bytes;
	struct ktrace_rule head;

	if (rules->bytes + more->bytes > rules->room) {
		drop_repeats(rules);
		return ktrace_rules_merge(rules, more, stamp);
	}
	if (rules->bytes <= SHORT_LIST_BYTES || !rule || rule->size != more->bytes ||
	    !strcmp(ktrace_rule_pattern(rule), "*"))
		return ktrace_rules_merge(rules, more, stamp);
	head = *rule;
	head.stamp = stamp;
	return ktrace_rules_append(rules, &head, ktrace_rule_pattern(rule), strlen(ktrace_rule_pattern(rule))) ?:
		       (int)unchanged;
}
