// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sizes.h>
#include <linux/sort.h>

#include "producer.h"

/* Marks a rule in compact()'s private list. */
#define RULE_SUPERSEDED (1U << 15)

/* A walk by stamp through the lists from one source on. */
struct merge {
	const struct ktrace_switch_list *lists;
	const struct ktrace_rule *at[KTRACE_SOURCES];
};

static struct merge merge_start(const struct ktrace_producer *producer, enum ktrace_source first)
{
	struct merge merge = { producer->rules.lists };
	int i;

	for (i = first; i < KTRACE_SOURCES; i++)
		merge.at[i] = ktrace_rules_next(&merge.lists[i].rules, NULL);
	return merge;
}

static const struct ktrace_rule *merge_next(struct merge *merge)
{
	const struct ktrace_rule *rule = NULL;
	int i, from = 0;

	for (i = 0; i < KTRACE_SOURCES; i++) {
		if (merge->at[i] && (!rule || merge->at[i]->stamp < rule->stamp)) {
			rule = merge->at[i];
			from = i;
		}
	}
	if (rule)
		merge->at[from] = ktrace_rules_next(&merge->lists[from].rules, rule);
	return rule;
}

/* Returns -ETIME if the rules would become too slow with one more event. */
int ktrace_switch_charge_event(struct ktrace_producer *producer, const struct ktrace_event *event)
{
	struct ktrace_switch_list *lists = producer->rules.lists;
	u64 steps[KTRACE_SOURCE_PERFMON];
	int i;

	for (i = 0; i < ARRAY_SIZE(steps); i++) {
		steps[i] = lists[i].cost.steps +
			   ktrace_match_event_cost(&lists[i].rules, lists[i].cost.scans, event);
		if (steps[i] > KTRACE_MAX_COST)
			return -ETIME;
	}
	for (i = 0; i < ARRAY_SIZE(steps); i++)
		lists[i].cost.steps = steps[i];
	return 0;
}

void ktrace_switch_new_event(struct ktrace_producer *producer, struct ktrace_event *event)
{
	struct merge merge = merge_start(producer, KTRACE_SOURCE_OWN);
	const struct ktrace_rule *rule;

	ktrace_match_default(&producer->registry, event);
	while ((rule = merge_next(&merge)))
		ktrace_match_event(&producer->registry, rule, event);
	ktrace_match_publish(producer);
}

static bool is_newest(const struct ktrace_producer *producer, enum ktrace_source source, u64 stamp)
{
	const struct ktrace_switch_list *lists = producer->rules.lists;
	int i;

	for (i = 0; i < KTRACE_SOURCES; i++) {
		if (i != source && lists[i].rules.bytes && lists[i].last_stamp >= stamp)
			return false;
	}
	return true;
}

/* Sets the states, once @added have joined the list of @source. With none, it starts over. */
static void apply(struct ktrace_producer *producer, enum ktrace_source source,
		  const struct ktrace_rules *added)
{
	const struct ktrace_rule *rule = ktrace_rules_next(added, NULL);
	struct ktrace_registry *registry = &producer->registry;
	struct merge merge = merge_start(producer, KTRACE_SOURCE_OWN);
	struct ktrace_event *event;

	if (rule && is_newest(producer, source, rule->stamp)) {
		ktrace_rules_for_each(rule, added)
			ktrace_match_rule(registry, rule);
	} else {
		for (event = registry->switched; event; event = event->next[KTRACE_CHAIN_ALL])
			ktrace_match_default(registry, event);
		while ((rule = merge_next(&merge)))
			ktrace_match_rule(registry, rule);
	}
	ktrace_match_publish(producer);
}

/* Counts @added into the cost of @list, whose rules are to be @all. On -ETIME nothing has changed. */
static int charge(struct ktrace_producer *producer, struct ktrace_switch_list *list,
		  const struct ktrace_rules *added, const struct ktrace_rules *all)
{
	struct ktrace_cost cost = ktrace_match_cost(&producer->registry, added);

	/* The sum still counts rules that were superseded, so a large one is worked out again. */
	if (added->bytes && list->cost.steps + cost.steps <= KTRACE_MAX_COST / 8) {
		list->cost.steps += cost.steps;
		list->cost.scans = min_t(u32, list->cost.scans + cost.scans,
					 all->bytes / sizeof(struct ktrace_rule));
		return 0;
	}
	cost = ktrace_match_cost(&producer->registry, all);
	if (cost.steps > KTRACE_MAX_COST)
		return -ETIME;
	list->cost = cost;
	return 0;
}

static int mirror_reserve(struct ktrace_producer *producer, int area, u32 bytes)
{
	return ktrace_memory_populate(&producer->memory, ktrace_area(producer, area),
				      sizeof(struct ktrace_rule_list) + bytes);
}

/* Returns where the area's rules start. */
static u64 mirror_begin(struct ktrace_producer *producer, int area, u32 *sequence)
{
	u64 offset = ktrace_area(producer, area);
	struct ktrace_rule_list *shared = ktrace_memory_at(&producer->memory, offset);

	WRITE_ONCE(shared->sequence, ++*sequence);
	/* This and the release in mirror_end() pair with a reader's two loads of the sequence. */
	smp_wmb();
	return offset + sizeof(*shared);
}

static void mirror_end(struct ktrace_producer *producer, int area, u32 *sequence, u32 bytes)
{
	struct ktrace_rule_list *shared = ktrace_memory_at(&producer->memory,
							   ktrace_area(producer, area));

	WRITE_ONCE(shared->bytes, bytes);
	/* Pairs with a reader's first load of the sequence. */
	smp_store_release(&shared->sequence, ++*sequence);
}

static void mirror_tools(struct ktrace_producer *producer)
{
	u64 start = mirror_begin(producer, KTRACE_AREA_TOOL_RULES, &producer->rules.tool_sequence);
	struct merge merge = merge_start(producer, KTRACE_SOURCE_USER);
	const struct ktrace_rule *rule;
	u32 bytes = 0;

	for (; (rule = merge_next(&merge)); bytes += rule->size)
		ktrace_memory_write(&producer->memory, start + bytes, rule, rule->size);
	mirror_end(producer, KTRACE_AREA_TOOL_RULES, &producer->rules.tool_sequence, bytes);
}

/* Gives @rules another @room, and keeps them. The caller frees the memory that they were in. */
static int move_rules(struct ktrace_rules *rules, u32 room)
{
	void *data = kvmalloc(room, GFP_KERNEL_ACCOUNT);

	if (!data)
		return -ENOMEM;
	if (rules->bytes)
		memcpy(data, rules->data, rules->bytes);
	rules->data = data;
	rules->room = room;
	return 0;
}

static int compare_targets(const struct ktrace_rule *a, const struct ktrace_rule *b)
{
	if ((a->flags ^ b->flags) & KTRACE_RULE_VCPU)
		return a->flags & KTRACE_RULE_VCPU ? 1 : -1;
	if (a->vcpu != b->vcpu)
		return a->vcpu < b->vcpu ? -1 : 1;
	return strcmp(ktrace_rule_pattern(a), ktrace_rule_pattern(b));
}

static int by_target_then_age(const void *left, const void *right)
{
	const struct ktrace_rule *a = *(const void *const *)left, *b = *(const void *const *)right;

	return compare_targets(a, b) ?: (a > b) - (a < b);
}

/* Drops all rules before the last "*", and each whose pattern and vCPU come again later. */
static int compact(struct ktrace_rules *rules)
{
	struct ktrace_rule **sorted, *rule;
	u32 count = 0, at = 0, kept = 0, size, i;

	sorted = kvmalloc_array(rules->bytes / sizeof(*rule), sizeof(*sorted), GFP_KERNEL_ACCOUNT);
	if (!sorted)
		return -ENOMEM;
	ktrace_rules_for_each(rule, rules) {
		if (ktrace_rule_matches_all(rule) && !(rule->flags & KTRACE_RULE_VCPU))
			at = (void *)rule - rules->data;
		sorted[count++] = rule;
	}
	sort(sorted, count, sizeof(*sorted), by_target_then_age, NULL);
	for (i = 1; i < count; i++) {
		if (!compare_targets(sorted[i - 1], sorted[i]))
			sorted[i - 1]->flags |= RULE_SUPERSEDED;
	}
	kvfree(sorted);
	for (; at < rules->bytes; at += size) {
		rule = rules->data + at;
		size = rule->size;
		if (!(rule->flags & RULE_SUPERSEDED)) {
			memmove(rules->data + kept, rule, size);
			kept += size;
		}
	}
	rules->bytes = kept;
	return 0;
}

/*
 * A short list is copied and compacted at each call. A long one only when its room is used up, and
 * its room then doubles, so that a call costs the same however many came before it.
 */
static int add_own(struct ktrace_producer *producer, const struct ktrace_rules *more)
{
	struct ktrace_switch_list *own = &producer->rules.lists[KTRACE_SOURCE_OWN];
	struct ktrace_rules all = own->rules;
	u32 bytes = all.bytes + more->bytes, from;
	bool copies = bytes < SZ_1K || bytes > min_t(u32, all.room, KTRACE_MAX_RULE_BYTES) ||
		      own->cost.steps > KTRACE_MAX_COST / 8 ||
		      ktrace_rule_matches_all(ktrace_rules_next(more, NULL));
	int error = 0;
	u64 start;

	if (copies && move_rules(&all, 2 * bytes))
		return -ENOMEM;
	from = copies ? 0 : all.bytes;
	memcpy(all.data + all.bytes, more->data, more->bytes);
	all.bytes = bytes;
	if (copies)
		error = compact(&all);
	if (!error && all.bytes > KTRACE_MAX_RULE_BYTES)
		error = -E2BIG;
	if (!error)
		error = mirror_reserve(producer, KTRACE_AREA_OWN_RULES, all.bytes);
	if (!error)
		error = charge(producer, own, more, &all);
	if (copies)
		kvfree(error ? all.data : own->rules.data);
	if (error)
		return error;
	own->rules = all;
	start = mirror_begin(producer, KTRACE_AREA_OWN_RULES, &producer->rules.own_sequence);
	ktrace_memory_write(&producer->memory, start + from, all.data + from, all.bytes - from);
	mirror_end(producer, KTRACE_AREA_OWN_RULES, &producer->rules.own_sequence, all.bytes);
	return 0;
}

/* Stamps @more. If it fails, nothing has changed. */
int ktrace_switch_add_own(struct ktrace_producer *producer, struct ktrace_rules *more, bool startup)
{
	struct ktrace_switch_list *own = &producer->rules.lists[KTRACE_SOURCE_OWN];
	struct ktrace_rule *rule;
	int error;
	u64 stamp;

	if (!more->bytes)
		return 0;
	if (ktrace_switch_lock(producer))
		return -EINTR;
	/* Start-up rules that come late must not break the list's order. */
	stamp = startup ? own->last_stamp : ktime_get_ns();
	ktrace_rules_for_each(rule, more)
		rule->stamp = stamp;
	error = add_own(producer, more);
	if (!error) {
		own->last_stamp = stamp;
		apply(producer, KTRACE_SOURCE_OWN, more);
	}
	mutex_unlock(&producer->lock);
	return error;
}

/* Copies the tools' rules for this producer. It allocates only if they have grown. */
static int collect(struct ktrace_producer *producer, enum ktrace_source source,
		   struct ktrace_collected *found)
{
	struct ktrace_switch_list *lists = producer->rules.lists;
	struct ktrace_rules *rules = &lists[source].rules;
	u32 others = lists[KTRACE_SOURCE_USER].rules.room +
		     lists[KTRACE_SOURCE_PERFMON].rules.room - rules->room;
	int error;

	while ((error = ktrace_rulesets_collect(producer, source, rules, found)) == -ENOSPC) {
		void *old = rules->data;

		if (mirror_reserve(producer, KTRACE_AREA_TOOL_RULES, others + found->bytes) ||
		    move_rules(rules, found->bytes))
			return -ENOMEM;
		kvfree(old);
	}
	return error;
}

static int take_up(struct ktrace_producer *producer, enum ktrace_source source)
{
	struct ktrace_switch_list *list = &producer->rules.lists[source];
	struct ktrace_registry *registry = &producer->registry;
	struct ktrace_rules added = {};
	struct ktrace_collected found;
	struct ktrace_event *event;
	struct ktrace_rule *rule;
	bool only_grew;
	u64 stamp = 0;
	int error;

	error = collect(producer, source, &found);
	if (error)
		return error;
	only_grew = list->drops == found.drops;
	list->drops = found.drops;
	if (!found.changed)
		return 0;
	ktrace_rules_for_each(rule, &list->rules) {
		stamp = rule->stamp;
		if (only_grew && stamp > list->last_stamp) {
			added.data = added.data ?: rule;
			added.bytes += rule->size;
		}
	}
	if (source == KTRACE_SOURCE_USER)
		error = charge(producer, list, &added, &list->rules);
	if (error) {
		/* The producer goes without its user's rules until they change again. */
		list->rules.bytes = 0;
		list->cost = (struct ktrace_cost){};
		added.bytes = 0;
		stamp = 0;
	}
	list->last_stamp = stamp;
	mirror_tools(producer);
	/* A tool's change also mends any state that the program has scribbled on. */
	for (event = registry->switched; event; event = event->next[KTRACE_CHAIN_ALL])
		ktrace_match_touch(registry, event);
	apply(producer, source, &added);
	return error;
}

void ktrace_switch_invalidate(struct ktrace_producer *producer, enum ktrace_source source)
{
	/* Fully ordered; pairs with the acquire in ktrace_switch_update(). */
	atomic_inc_return(&producer->rules.lists[source].asked);
}

bool ktrace_switch_is_stale(struct ktrace_producer *producer, enum ktrace_source source)
{
	struct ktrace_switch_list *list = &producer->rules.lists[source];

	/* Pairs with the release in ktrace_switch_update(): the states are set by then. */
	return smp_load_acquire(&list->served) != atomic_read(&list->asked);
}

/* Takes up the tools' rules from @source, if they may have changed. */
int ktrace_switch_update(struct ktrace_producer *producer, enum ktrace_source source)
{
	struct ktrace_switch_list *list = &producer->rules.lists[source];
	int asked = atomic_read_acquire(&list->asked), error = 0;

	if (producer->header && asked != list->served)
		error = take_up(producer, source);
	if (!error || error == -ETIME) {
		/* Pairs with ktrace_switch_is_stale(). */
		smp_store_release(&list->served, asked);
	}
	return error;
}

/*
 * For slow work on a user's behalf, which root's change goes before. Root thus waits for one piece
 * of work in all producers at once, and not for a new one in each producer in turn.
 */
int ktrace_switch_lock(struct ktrace_producer *producer)
{
	if (mutex_lock_killable(&producer->lock))
		return -EINTR;
	ktrace_switch_update(producer, KTRACE_SOURCE_PERFMON);
	return 0;
}

/* Gives a new producer the tools' rules. */
int ktrace_switch_start(struct ktrace_producer *producer)
{
	int error = 0, source;

	if (mutex_lock_killable(&producer->lock))
		return -EINTR;
	for (source = KTRACE_SOURCE_USER; source < KTRACE_SOURCES && !error; source++) {
		ktrace_switch_invalidate(producer, source);
		error = ktrace_switch_update(producer, source);
	}
	mutex_unlock(&producer->lock);
	return error;
}

/* Returns -ETIME if @rules alone are too slow for this producer's events. */
int ktrace_switch_check(struct ktrace_producer *producer, const struct ktrace_rules *rules)
{
	u64 steps = 0;

	if (ktrace_switch_lock(producer))
		return -EINTR;
	if (producer->header)
		steps = ktrace_match_cost(&producer->registry, rules).steps;
	mutex_unlock(&producer->lock);
	return steps > KTRACE_MAX_COST ? -ETIME : 0;
}

void ktrace_switch_free(struct ktrace_producer *producer)
{
	int i;

	for (i = 0; i < KTRACE_SOURCES; i++)
		kvfree(producer->rules.lists[i].rules.data);
}
