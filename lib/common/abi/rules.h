/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Lists of packed rules, and the states that they give to events. */
#ifndef KTRACE_COMMON_ABI_RULES_H
#define KTRACE_COMMON_ABI_RULES_H

#include "schema.h"

/* Rules in private, 8-byte aligned memory: made by these functions, or checked. */
struct ktrace_rules {
	void *data;
	__u32 bytes;
	__u32 room;
};

static inline const char *ktrace_rule_pattern(const struct ktrace_rule *rule)
{
	return (const char *)(rule + 1);
}

static inline bool ktrace_rule_matches_all(const struct ktrace_rule *rule)
{
	const char *text = ktrace_rule_pattern(rule);

	return text[0] == '*' && !text[1];
}

/* For a rate cap, the pattern that it applies to, and its @rate. NULL for any other rule. */
const char *ktrace_pattern_cap(const char *pattern, __u32 *rate);

static inline const char *ktrace_rule_cap(const struct ktrace_rule *rule, __u32 *rate)
{
	const char *pattern = ktrace_rule_pattern(rule);

	return *pattern == *KTRACE_CAP_PREFIX ? ktrace_pattern_cap(pattern, rate) : NULL;
}

static inline __u8 ktrace_state_of(bool on, __u32 rate)
{
	if (!on)
		return 0;
	return rate ? KTRACE_STATE_CAPPED : KTRACE_STATE_ON;
}

/* A quick first test: long lists are of plain names, and nearly all of those differ at once. */
static inline bool ktrace_rule_may_match(const struct ktrace_rule *rule, const char *category,
					 const char *name)
{
	char first = *ktrace_rule_pattern(rule);

	return first == *name || first == *category || first == '*' || first == '?' ||
	       first == '@' || first == ':';
}

/* The rule after @rule, the first for NULL, or NULL at the end. */
static inline struct ktrace_rule *ktrace_rules_next(const struct ktrace_rules *rules,
						    const struct ktrace_rule *rule)
{
	size_t at = rule ? (size_t)((const char *)rule - (char *)rules->data) + rule->size : 0;

	return at < rules->bytes ? (struct ktrace_rule *)((char *)rules->data + at) : NULL;
}

#define ktrace_rules_for_each(rule, rules)                    \
	for ((rule) = ktrace_rules_next(rules, NULL); (rule); \
	     (rule) = ktrace_rules_next(rules, rule))

int ktrace_rules_check(const struct ktrace_rules *rules);
int ktrace_rules_append(struct ktrace_rules *rules, const struct ktrace_rule *head,
			const char *pattern, size_t length);
__u32 ktrace_rules_surviving(const struct ktrace_rules *rules, const struct ktrace_rules *newer);
void ktrace_rules_prune(struct ktrace_rules *rules, const struct ktrace_rules *newer);
int ktrace_rules_merge(struct ktrace_rules *rules, const struct ktrace_rules *more, __u64 stamp);
void ktrace_rule_apply_to_vcpus(const struct ktrace_rule *rule, __u8 *vcpus);
bool ktrace_any_vcpu(const __u8 *vcpus);
bool ktrace_rules_decide(const struct ktrace_rules *own, const struct ktrace_rules *tool,
			 const struct ktrace_desc *desc, __u8 *vcpus);
__u32 ktrace_rules_count_caps(const struct ktrace_rules *rules);
__u32 ktrace_rules_rate(const struct ktrace_rules *tool, const struct ktrace_desc *desc);

/* A producer's events, as ktrace_rules_switch() reaches them. */
struct ktrace_switchboard {
	__u32 end; /* one past the last ID */
	/* False for an ID that has no schema. @desc need only last until the next call. */
	bool (*describe)(struct ktrace_switchboard *board, __u32 id, struct ktrace_desc *desc);
	/* Comes before .set(), which marks the state of an event that has a rate. */
	void (*set_rate)(struct ktrace_switchboard *board, __u32 id, __u32 rate);
	/* @vcpus is the map of a KTRACE_SCHEMA_VCPU event, and else NULL. */
	void (*set)(struct ktrace_switchboard *board, __u32 id, bool on, const __u8 *vcpus);
	bool (*get)(struct ktrace_switchboard *board, __u32 id);
};

void ktrace_rules_switch(struct ktrace_switchboard *board, const struct ktrace_rules *own,
			 const struct ktrace_rules *tool, __u32 first);
void ktrace_rules_switch_gate(struct ktrace_switchboard *board, const struct ktrace_rules *own,
			      const struct ktrace_rules *tool, __u32 id);

#endif
