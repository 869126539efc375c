// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "glob.h"
#include "rules.h"

static bool head_is_valid(const struct ktrace_rule *rule)
{
	if (rule->flags & ~(KTRACE_RULE_ENABLE | KTRACE_RULE_VCPU))
		return false;
	return rule->flags & KTRACE_RULE_VCPU ? rule->vcpu < KTRACE_MAX_VCPUS : !rule->vcpu;
}

static size_t rule_size(size_t length)
{
	return sizeof(struct ktrace_rule) + ktrace_round_up(length + 1, 8);
}

/* For a private copy of rules that anyone may have written. */
int ktrace_rules_check(const struct ktrace_rules *rules)
{
	__u32 at = 0;

	if (rules->bytes > KTRACE_MAX_RULE_BYTES)
		return -E2BIG;
	while (at < rules->bytes) {
		const struct ktrace_rule *rule = (const void *)((char *)rules->data + at);
		size_t length;

		if (rules->bytes - at < rule_size(1) || rule->size < rule_size(1) ||
		    rule->size > rules->bytes - at || !head_is_valid(rule))
			return -EINVAL;
		length = strnlen(ktrace_rule_pattern(rule), rule->size - sizeof(*rule));
		if (length > KTRACE_MAX_PATTERN)
			return -ENAMETOOLONG;
		if (!length || rule->size != rule_size(length))
			return -EINVAL;
		at += rule->size;
	}
	return 0;
}

/* @head gives the flags, the vCPU and the stamp. -E2BIG says that the list is full. */
int ktrace_rules_append(struct ktrace_rules *rules, const struct ktrace_rule *head,
			const char *pattern, size_t length)
{
	size_t size = rule_size(length);
	struct ktrace_rule *rule;

	if (length > KTRACE_MAX_PATTERN)
		return -ENAMETOOLONG;
	if (!length || memchr(pattern, 0, length) || !head_is_valid(head))
		return -EINVAL;
	if (rules->bytes + size > ktrace_min(rules->room, KTRACE_MAX_RULE_BYTES))
		return -E2BIG;
	rule = (void *)((char *)rules->data + rules->bytes);
	memset(rule, 0, size);
	*rule = *head;
	rule->size = size;
	memcpy((char *)rule + sizeof(*rule), pattern, length);
	rules->bytes += size;
	return 0;
}

const char *ktrace_pattern_cap(const char *pattern, __u32 *rate)
{
	const size_t prefix = sizeof(KTRACE_CAP_PREFIX) - 1;
	__u64 number = 0;

	if (strncmp(pattern, KTRACE_CAP_PREFIX, prefix) != 0)
		return NULL;
	for (pattern += prefix; *pattern >= '0' && *pattern <= '9'; pattern++) {
		number = number * 10 + (*pattern - '0');
		if (number > KTRACE_MAX_RATE)
			return NULL;
	}
	if (*pattern != ':' || !pattern[1])
		return NULL;
	*rate = number;
	return pattern + 1;
}

/* Whether one of @newer leaves nothing for @old to decide. */
static inline bool is_superseded(const struct ktrace_rule *old, const struct ktrace_rules *newer)
{
	__u32 rate;
	const char *capped = ktrace_rule_cap(old, &rate);
	const struct ktrace_rule *rule;

	ktrace_relax();
	ktrace_rules_for_each(rule, newer) {
		if (rule->flags & KTRACE_RULE_VCPU &&
		    !(old->flags & KTRACE_RULE_VCPU && old->vcpu == rule->vcpu))
			continue;
		if (capped && !strcmp(ktrace_rule_pattern(rule), capped))
			return true;
		if (ktrace_rule_matches_all(rule) ||
		    (rule->size == old->size &&
		     !strcmp(ktrace_rule_pattern(rule), ktrace_rule_pattern(old))))
			return true;
	}
	return false;
}

/* The bytes that ktrace_rules_prune() would leave. */
__u32 ktrace_rules_surviving(const struct ktrace_rules *rules, const struct ktrace_rules *newer)
{
	const struct ktrace_rule *rule;
	__u32 kept = 0;

	ktrace_rules_for_each(rule, rules)
		kept += is_superseded(rule, newer) ? 0 : rule->size;
	return kept;
}

/* Drops the rules that @newer supersede. */
void ktrace_rules_prune(struct ktrace_rules *rules, const struct ktrace_rules *newer)
{
	char *data = rules->data;
	__u32 at, size, kept = 0;

	for (at = 0; at < rules->bytes; at += size) {
		const struct ktrace_rule *rule = (void *)(data + at);

		size = rule->size;
		if (is_superseded(rule, newer))
			continue;
		if (kept != at)
			memmove(data + kept, rule, size);
		kept += size;
	}
	rules->bytes = kept;
}

/*
 * Adds @more with @stamp, and drops the rules that they supersede, so that switching to and fro
 * never fills a list. On -E2BIG nothing has changed.
 */
int ktrace_rules_merge(struct ktrace_rules *rules, const struct ktrace_rules *more, __u64 stamp)
{
	__u32 at, kept = ktrace_rules_surviving(rules, more);
	struct ktrace_rule *rule;
	char *data = rules->data;

	if (kept + more->bytes > ktrace_min(rules->room, KTRACE_MAX_RULE_BYTES))
		return -E2BIG;

	if (kept != rules->bytes)
		ktrace_rules_prune(rules, more);
	if (more->bytes)
		memcpy(data + kept, more->data, more->bytes);
	rules->bytes = kept + more->bytes;
	for (at = kept; at < rules->bytes; at += rule->size) {
		rule = (void *)(data + at);
		rule->stamp = stamp;
	}
	return 0;
}

static bool rule_matches(const struct ktrace_rule *rule, const struct ktrace_desc *desc)
{
	struct ktrace_pattern pattern;

	if (!ktrace_rule_may_match(rule, desc->category, desc->name))
		return false;
	ktrace_relax();
	ktrace_pattern_split(&pattern, ktrace_rule_pattern(rule));
	return ktrace_pattern_match(&pattern, desc->category, desc->name, desc->file);
}

/* Changes the map of a KTRACE_SCHEMA_VCPU event that @rule matches. */
void ktrace_rule_apply_to_vcpus(const struct ktrace_rule *rule, __u8 *vcpus)
{
	bool on = rule->flags & KTRACE_RULE_ENABLE;

	if (!(rule->flags & KTRACE_RULE_VCPU))
		memset(vcpus, on ? 0xff : 0, KTRACE_VCPU_MAP_BYTES);
	else if (on)
		vcpus[rule->vcpu / 8] |= 1U << rule->vcpu % 8;
	else
		vcpus[rule->vcpu / 8] &= ~(1U << rule->vcpu % 8);
}

bool ktrace_any_vcpu(const __u8 *vcpus)
{
	int i;

	for (i = 0; i < KTRACE_VCPU_MAP_BYTES; i++) {
		if (vcpus[i])
			return true;
	}
	return false;
}

/*
 * Whether an event is on. For a KTRACE_SCHEMA_VCPU event, that is for any vCPU, and @vcpus gets the
 * whole map. With @vcpus NULL, rules for single vCPUs are passed over.
 */
bool ktrace_rules_decide(const struct ktrace_rules *own, const struct ktrace_rules *tool,
			 const struct ktrace_desc *desc, __u8 *vcpus)
{
	const struct ktrace_rule *a = ktrace_rules_next(own, NULL);
	const struct ktrace_rule *b = ktrace_rules_next(tool, NULL);
	bool available = !(desc->flags & KTRACE_SCHEMA_UNAVAILABLE);
	bool on = available && desc->flags & KTRACE_SCHEMA_DEFAULT_ON;

	if (!(desc->flags & KTRACE_SCHEMA_VCPU))
		vcpus = NULL;
	if (vcpus)
		memset(vcpus, on ? 0xff : 0, KTRACE_VCPU_MAP_BYTES);
	while (available && (a || b)) {
		const struct ktrace_rule *rule = a && (!b || a->stamp <= b->stamp) ? a : b;

		if (rule == a)
			a = ktrace_rules_next(own, a);
		else
			b = ktrace_rules_next(tool, b);
		if (vcpus) {
			if (rule_matches(rule, desc))
				ktrace_rule_apply_to_vcpus(rule, vcpus);
		} else if (rule->flags == (on ? 0 : KTRACE_RULE_ENABLE)) {
			on ^= rule_matches(rule, desc);
		}
	}
	return vcpus ? ktrace_any_vcpu(vcpus) : on;
}

__u32 ktrace_rules_count_caps(const struct ktrace_rules *rules)
{
	const struct ktrace_rule *rule;
	__u32 count = 0, rate;

	ktrace_rules_for_each(rule, rules)
		count += ktrace_rule_cap(rule, &rate) != NULL;
	return count;
}

/* The rate of the last cap that matches an event, or 0. */
__u32 ktrace_rules_rate(const struct ktrace_rules *tool, const struct ktrace_desc *desc)
{
	const struct ktrace_rule *rule;
	__u32 last = 0, rate;

	ktrace_rules_for_each(rule, tool) {
		const char *capped = ktrace_rule_cap(rule, &rate);
		struct ktrace_pattern pattern;

		if (!capped)
			continue;
		ktrace_pattern_split(&pattern, capped);
		if (ktrace_pattern_match(&pattern, desc->category, desc->name, desc->file))
			last = rate;
	}
	return last;
}

/* Sets gate @id. In a category without events, it follows the rules as an event would. */
void ktrace_rules_switch_gate(struct ktrace_switchboard *board, const struct ktrace_rules *own,
			      const struct ktrace_rules *tool, __u32 id)
{
	char category[KTRACE_MAX_NAME + 1] = "";
	struct ktrace_desc desc;
	bool on;
	__u32 i;

	if (!board->describe(board, id, &desc) || desc.kind != KTRACE_KIND_GATE)
		return;
	on = ktrace_rules_decide(own, tool, &desc, NULL);
	memcpy(category, desc.category, strnlen(desc.category, KTRACE_MAX_NAME));
	for (i = KTRACE_ID_FIRST; i < board->end; i++) {
		if (!board->describe(board, i, &desc) || !ktrace_kind_is_listed(desc.kind) ||
		    strcmp(desc.category, category) != 0)
			continue;
		on = board->get(board, i);
		if (on)
			break;
	}
	board->set(board, id, on, NULL);
}

/*
 * Sets the state of each event from ID @first on. With @first at KTRACE_ID_FIRST, that settles all
 * gates too; after a later one, the caller passes the older gates to ktrace_rules_switch_gate().
 */
void ktrace_rules_switch(struct ktrace_switchboard *board, const struct ktrace_rules *own,
			 const struct ktrace_rules *tool, __u32 first)
{
	__u32 id, first_gate = board->end, last_gate = 0;
	bool has_caps = ktrace_rules_count_caps(tool);
	__u8 vcpus[KTRACE_VCPU_MAP_BYTES];
	struct ktrace_desc desc;

	for (id = first; id < board->end; id++) {
		if (!board->describe(board, id, &desc))
			continue;
		if (desc.kind == KTRACE_KIND_GATE) {
			first_gate = ktrace_min(first_gate, id);
			last_gate = id;
		} else if (ktrace_kind_is_listed(desc.kind)) {
			bool on = ktrace_rules_decide(own, tool, &desc, vcpus);

			board->set_rate(board, id, has_caps ? ktrace_rules_rate(tool, &desc) : 0);
			board->set(board, id, on, desc.flags & KTRACE_SCHEMA_VCPU ? vcpus : NULL);
		}
	}
	for (id = first_gate; id <= last_gate; id++)
		ktrace_rules_switch_gate(board, own, tool, id);
}
