// SPDX-License-Identifier: GPL-2.0-only
#include "common/abi/glob.h"
#include "match.h"
#include "producer.h"

/* What it costs to get to an event, before any byte is compared. */
#define VISIT_COST 8

/* The events that a pattern may match: the first of each chain, or NULL. */
struct candidates {
	struct ktrace_event *first[KTRACE_CHAINS];
	bool is_scan;
};

static bool is_literal(struct ktrace_glob glob)
{
	return glob.text && !memchr(glob.text, '*', glob.length) &&
	       !memchr(glob.text, '?', glob.length);
}

/* What events must match, also for a rate cap. */
static const char *target_of(const struct ktrace_rule *rule)
{
	u32 rate;

	return ktrace_rule_cap(rule, &rate) ?: ktrace_rule_pattern(rule);
}

/* False if a look at the first letters rules a match out. */
static bool may_match(const struct ktrace_rule *rule, const struct ktrace_event *event)
{
	return event->aliased || *ktrace_rule_pattern(rule) == *KTRACE_CAP_PREFIX ||
	       ktrace_rule_may_match(rule, event->category->text, event->name->text);
}

static struct candidates find_candidates(struct ktrace_registry *registry,
					 const struct ktrace_pattern *pattern)
{
	bool by_name = is_literal(pattern->name);
	struct ktrace_glob glob = by_name ? pattern->name : pattern->category;
	struct candidates found = { .is_scan = !is_literal(glob) };
	struct ktrace_name *name;

	if (found.is_scan) {
		found.first[KTRACE_CHAIN_ALL] = registry->switched;
		return found;
	}
	name = ktrace_registry_find_name(registry, glob.text, glob.length);
	if (by_name)
		found.first[KTRACE_CHAIN_ALIASED] = registry->aliased;
	if (name && by_name)
		found.first[KTRACE_CHAIN_NAME] = name->namesakes;
	if (name && (!by_name || !pattern->category.text))
		found.first[KTRACE_CHAIN_CATEGORY] = name->members;
	return found;
}

static bool spells(struct ktrace_glob glob, const struct ktrace_name *name)
{
	return glob.length == name->entry.key.size && !memcmp(glob.text, name->text, glob.length);
}

/* Whether find_candidates() leads to @event. */
static bool is_candidate(const struct ktrace_pattern *pattern, const struct ktrace_event *event)
{
	if (is_literal(pattern->name))
		return event->aliased || spells(pattern->name, event->name) ||
		       (!pattern->category.text && spells(pattern->name, event->category));
	return !is_literal(pattern->category) || spells(pattern->category, event->category);
}

/* A star that is not the last character makes the rest start again at each byte of the text. */
static u64 glob_cost(struct ktrace_glob glob, u64 length)
{
	if (!glob.length)
		return 0;
	if (memchr(glob.text, '*', glob.length - 1))
		return (length + 1) * glob.length;
	return length + glob.length;
}

static u64 try_cost(const struct ktrace_pattern *pattern, const struct ktrace_event *event)
{
	u64 name = glob_cost(pattern->name, event->name->entry.key.size);

	return VISIT_COST + (event->aliased ? 4 * name : name) +
	       glob_cost(pattern->category.text ? pattern->category : pattern->name,
			 event->category->entry.key.size) +
	       (event->file_length + 1) * pattern->path.length;
}

struct ktrace_cost ktrace_match_cost(struct ktrace_registry *registry,
				     const struct ktrace_rules *rules)
{
	struct ktrace_cost cost = {};
	const struct ktrace_rule *rule;

	ktrace_rules_for_each(rule, rules) {
		const struct ktrace_event *event;
		struct ktrace_pattern pattern;
		struct candidates found;
		int chain;

		ktrace_pattern_split(&pattern, target_of(rule));
		found = find_candidates(registry, &pattern);
		cost.scans += found.is_scan;
		for (chain = 0; chain < KTRACE_CHAINS; chain++) {
			for (event = found.first[chain]; event; event = event->next[chain])
				cost.steps += try_cost(&pattern, event);
		}
		if (cost.steps > KTRACE_MAX_COST)
			break;
		cond_resched();
	}
	return cost;
}

/* What a new event adds to the cost of @rules, of which @scans are tried on every event. */
u64 ktrace_match_event_cost(const struct ktrace_rules *rules, u32 scans,
			    const struct ktrace_event *event)
{
	u64 steps = (u64)scans * VISIT_COST;
	const struct ktrace_rule *rule;
	struct ktrace_pattern pattern;

	ktrace_rules_for_each(rule, rules) {
		if (!may_match(rule, event))
			continue;
		ktrace_pattern_split(&pattern, target_of(rule));
		if (is_candidate(&pattern, event))
			steps += try_cost(&pattern, event);
	}
	return steps;
}

/* Has the next ktrace_match_publish() store the state of @event. */
void ktrace_match_touch(struct ktrace_registry *registry, struct ktrace_event *event)
{
	if (event->touched)
		return;
	event->touched = true;
	event->next_touched = registry->touched;
	registry->touched = event;
}

void ktrace_match_default(struct ktrace_registry *registry, struct ktrace_event *event)
{
	u32 flags = event->schema.flags & (KTRACE_SCHEMA_UNAVAILABLE | KTRACE_SCHEMA_DEFAULT_ON);

	event->wanted = flags == KTRACE_SCHEMA_DEFAULT_ON;
	event->rate = 0;
	if (event->vcpus)
		memset(event->vcpus, event->wanted ? 0xff : 0, KTRACE_VCPU_MAP_BYTES);
	ktrace_match_touch(registry, event);
}

/* Whether a match would change the event. */
static bool matters(const struct ktrace_rule *rule, const struct ktrace_event *event)
{
	u32 rate;

	if (event->schema.flags & KTRACE_SCHEMA_UNAVAILABLE)
		return false;
	if (ktrace_rule_cap(rule, &rate))
		return event->schema.kind != KTRACE_KIND_GATE && event->rate != rate;
	return event->vcpus || rule->flags == (event->wanted ? 0 : KTRACE_RULE_ENABLE);
}

static void try_rule(struct ktrace_registry *registry, const struct ktrace_rule *rule,
		     const struct ktrace_pattern *pattern, struct ktrace_event *event)
{
	u32 rate;

	if (!ktrace_pattern_match(pattern, event->category->text, event->name->text, event->file))
		return;
	if (ktrace_rule_cap(rule, &rate))
		event->rate = rate;
	else if (event->vcpus)
		ktrace_rule_apply_to_vcpus(rule, event->vcpus);
	else
		event->wanted = rule->flags & KTRACE_RULE_ENABLE;
	ktrace_match_touch(registry, event);
}

void ktrace_match_rule(struct ktrace_registry *registry, const struct ktrace_rule *rule)
{
	struct ktrace_pattern pattern;
	struct ktrace_event *event;
	struct candidates found;
	int chain;

	ktrace_pattern_split(&pattern, target_of(rule));
	found = find_candidates(registry, &pattern);
	for (chain = 0; chain < KTRACE_CHAINS; chain++) {
		for (event = found.first[chain]; event; event = event->next[chain]) {
			if (matters(rule, event))
				try_rule(registry, rule, &pattern, event);
			cond_resched();
		}
	}
}

void ktrace_match_event(struct ktrace_registry *registry, const struct ktrace_rule *rule,
			struct ktrace_event *event)
{
	struct ktrace_pattern pattern;

	if (!matters(rule, event) || !may_match(rule, event))
		return;
	ktrace_pattern_split(&pattern, target_of(rule));
	if (is_candidate(&pattern, event))
		try_rule(registry, rule, &pattern, event);
	cond_resched();
}

static void set_state(struct ktrace_event *event, bool on)
{
	event->on = on;
	/* Pairs with a writer's load of the state, before it looks at the vCPU map or the rate. */
	smp_store_release(event->state, ktrace_state_of(on, event->stored_rate));
}

/* Only a cap costs a page. If there is none to be had, the event goes without, and tools see that. */
static void store_rate(struct ktrace_producer *producer, struct ktrace_event *event)
{
	struct ktrace_cap *cap;

	if (!event->rate && !event->stored_rate)
		return;
	cap = ktrace_memory_at(&producer->memory, ktrace_area(producer, KTRACE_AREA_FILTERS) +
							  event->id * sizeof(*cap));
	if (!cap)
		return;
	WRITE_ONCE(cap->rate, event->rate);
	event->stored_rate = event->rate;
}

/* A gate is on while any event of its category is. In a category without events, rules decide. */
static void settle_gate(struct ktrace_event *gate)
{
	set_state(gate, gate->category->listed ? gate->category->on : gate->wanted);
}

static void settle_gates(struct ktrace_name *category)
{
	enum ktrace_gates now = category->on ? KTRACE_GATES_ON : KTRACE_GATES_OFF;
	struct ktrace_event *gate;

	if (category->gates_are == now)
		return;
	category->gates_are = now;
	for (gate = category->gates; gate; gate = gate->next_gate)
		settle_gate(gate);
}

/* Each state is stored once, and the gates last, so that nothing flickers while rules apply. */
void ktrace_match_publish(struct ktrace_producer *producer)
{
	u64 schemas = ktrace_area(producer, KTRACE_AREA_SCHEMAS);
	struct ktrace_event *event;

	for (event = producer->registry.touched; event; event = event->next_touched) {
		if (event->vcpus) {
			event->wanted = ktrace_any_vcpu(event->vcpus);
			ktrace_memory_write(&producer->memory,
					    schemas + event->offset + event->schema.size,
					    event->vcpus, KTRACE_VCPU_MAP_BYTES);
		}
		if (event->schema.kind != KTRACE_KIND_GATE) {
			event->category->on += event->wanted - event->on;
			store_rate(producer, event);
			set_state(event, event->wanted);
		}
	}
	for (event = producer->registry.touched; event; event = event->next_touched) {
		event->touched = false;
		if (event->schema.kind == KTRACE_KIND_GATE)
			settle_gate(event);
		else
			settle_gates(event->category);
	}
	producer->registry.touched = NULL;
}
