// SPDX-License-Identifier: MIT
/* Setting the events' states from rules, without the module. local_rules.c keeps the rules. */
#include "event_index.h"
#include "local.h"

static bool describe(struct ktrace_switchboard *board, __u32 id, struct ktrace_desc *desc)
{
	(void)board;
	return ktrace_peek_id(id, desc);
}

static bool get(struct ktrace_switchboard *board, __u32 id)
{
	(void)board;
	return ktrace_id_is_on(id);
}

static void set_rate(struct ktrace_switchboard *board, __u32 id, __u32 rate)
{
	(void)board;
	if (ktrace_load(&ktrace_cap_of(id)->rate) != rate)
		ktrace_store(&ktrace_cap_of(id)->rate, rate);
}

static void set(struct ktrace_switchboard *board, __u32 id, bool on, const __u8 *vcpus)
{
	__u8 *map = vcpus ? ktrace_vcpu_map(id) : NULL;
	__u8 state = ktrace_state_of(on, ktrace_load(&ktrace_cap_of(id)->rate));

	(void)board;
	if (map)
		memcpy(map, vcpus, KTRACE_VCPU_MAP_BYTES);
	__atomic_store_n((__u8 *)ktrace_area(KTRACE_AREA_STATES) + id, state, __ATOMIC_RELEASE);
}

/* The gates below ID .seen, remembered so that adding sites one by one is not quadratic. */
static struct {
	__u64 producer;
	__u32 seen;
	__u32 count;
	struct {
		__u16 id;
		__u8 category; /* from category_bit() */
	} all[KTRACE_MAX_EVENTS];
} gates;

/* For a set of categories in one word, which may hold a few too many. */
static __u8 category_bit(const char *category)
{
	return ktrace_name_hash(category, strlen(category)) % 64;
}

static void note_gates(__u32 end)
{
	if (gates.producer != ktrace_producer.id) {
		gates.producer = ktrace_producer.id;
		gates.seen = KTRACE_ID_FIRST;
		gates.count = 0;
	}
	for (; gates.seen < end; gates.seen++) {
		struct ktrace_desc desc;

		if (gates.count < KTRACE_MAX_EVENTS && ktrace_peek_id(gates.seen, &desc) &&
		    desc.kind == KTRACE_KIND_GATE) {
			gates.all[gates.count].id = gates.seen;
			gates.all[gates.count++].category = category_bit(desc.category);
		}
	}
}

/* Whether an event from ID @first on is in gate @id's category, and not in the gate's state. */
static bool upsets_gate(__u32 id, __u32 first)
{
	struct ktrace_desc gate, desc;

	if (!ktrace_peek_id(id, &gate))
		return false;
	for (; first < ktrace_end_of_ids(); first++) {
		if (ktrace_id_is_on(first) != ktrace_id_is_on(id) && ktrace_peek_id(first, &desc) &&
		    !strcmp(desc.category, gate.category))
			return true;
	}
	return false;
}

void ktrace_local_set_states(__u32 first, const struct ktrace_rules *own,
			     const struct ktrace_rules *tool)
{
	struct ktrace_switchboard board = { .end = ktrace_end_of_ids(),
					    .describe = describe,
					    .set_rate = set_rate,
					    .set = set,
					    .get = get };
	__u32 i;

	ktrace_rules_switch(&board, own, tool, first);
	note_gates(first);
	for (i = 0; i < gates.count && gates.all[i].id < first; i++) {
		if (upsets_gate(gates.all[i].id, first))
			ktrace_rules_switch_gate(&board, own, tool, gates.all[i].id);
	}
}

static bool has_event(const char *category, bool only_on)
{
	struct ktrace_matches matches;

	ktrace_matches_start_category(&matches, category);
	matches.only_on = only_on;
	while (ktrace_matches_next(&matches)) {
		if (ktrace_kind_is_listed(matches.desc.kind))
			return true;
	}
	return false;
}

/* A gate follows its category's events. Only where there are none does it follow the rules. */
static void settle_gates(__u64 categories)
{
	const char *known = "";
	bool has_any = false, on = false;
	struct ktrace_desc desc;
	__u32 i;

	note_gates(ktrace_end_of_ids());
	for (i = 0; i < gates.count; i++) {
		if (!(categories >> gates.all[i].category & 1) ||
		    !ktrace_peek_id(gates.all[i].id, &desc))
			continue;
		if (strcmp(desc.category, known) != 0) {
			known = desc.category;
			on = has_event(known, true);
			has_any = on || has_event(known, false);
		}
		if (has_any)
			set(NULL, gates.all[i].id, on, NULL);
	}
}

static void apply_to_event(const struct ktrace_rule *rule, __u32 id, __u32 flags)
{
	static const __u8 none[KTRACE_VCPU_MAP_BYTES];
	__u8 *map = flags & KTRACE_SCHEMA_VCPU ? ktrace_vcpu_map(id) : NULL;
	bool on = rule->flags & KTRACE_RULE_ENABLE;

	if (rule->flags & KTRACE_RULE_VCPU) {
		if (!map)
			return;
		map[rule->vcpu / 8] &= ~(1U << rule->vcpu % 8);
		map[rule->vcpu / 8] |= on << rule->vcpu % 8;
		on = memcmp(map, none, sizeof(none)) != 0;
	} else if (map) {
		memset(map, on ? 0xff : 0, KTRACE_VCPU_MAP_BYTES);
	}
	set(NULL, id, on, NULL);
}

void ktrace_local_apply_newest(const struct ktrace_rules *rules)
{
	const struct ktrace_rule *rule;
	struct ktrace_matches matches;
	__u64 categories = 0;

	ktrace_rules_for_each(rule, rules) {
		ktrace_matches_start(&matches, ktrace_rule_pattern(rule));
		while (ktrace_matches_next(&matches)) {
			const struct ktrace_desc *desc = &matches.desc;
			bool follows_rules = desc->kind == KTRACE_KIND_GATE ?
						     !has_event(desc->category, false) :
						     ktrace_kind_is_listed(desc->kind);

			if (!follows_rules || desc->flags & KTRACE_SCHEMA_UNAVAILABLE)
				continue;
			apply_to_event(rule, matches.id, desc->flags);
			categories |= 1ULL << category_bit(desc->category);
		}
	}
	settle_gates(categories);
}
