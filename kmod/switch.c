// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "producer.h"

/*
 * Lists and names can be contrived to take hours to match, and nobody could kill the caller. Real
 * ones take milliseconds. This is CPU time, so a loaded machine does not use it up.
 */
#define MAX_EFFORT_NS (10 * NSEC_PER_SEC)

static void set_state(struct ktrace_event *event, bool on)
{
	event->on = on;
	/* Pairs with a writer's load of the state, before it looks at the vCPU map. */
	smp_store_release(event->state, on);
}

static void settle_gate(struct ktrace_event *gate)
{
	set_state(gate, gate->category->listed ? gate->category->on : gate->on_alone);
}

static void settle_gates(struct ktrace_category *category)
{
	struct ktrace_event *gate;

	for (gate = category->gates; gate; gate = gate->next_gate)
		settle_gate(gate);
}

static bool decide(struct ktrace_producer *producer, struct ktrace_event *event,
		   const struct ktrace_desc *desc)
{
	u64 map = ktrace_area(producer, KTRACE_AREA_SCHEMAS) + event->offset + event->entry.size;
	u8 vcpus[KTRACE_VCPU_MAP_BYTES];
	bool on = ktrace_rules_decide(&producer->own.rules, &producer->tool.rules, desc, vcpus);

	if (desc->flags & KTRACE_SCHEMA_VCPU)
		ktrace_memory_write(&producer->memory, map, vcpus, sizeof(vcpus));
	return on;
}

/* Leaves the gates of the event's category to the caller. */
static void switch_event(struct ktrace_producer *producer, struct ktrace_event *event,
			 const struct ktrace_desc *desc)
{
	if (desc->kind == KTRACE_KIND_GATE) {
		event->on_alone = decide(producer, event, desc);
	} else if (ktrace_kind_is_listed(desc->kind)) {
		event->category->on -= event->on;
		set_state(event, decide(producer, event, desc));
		event->category->on += event->on;
	}
}

/* Counts in the category keep this from looking at any other event. */
void ktrace_switch_new_event(struct ktrace_producer *producer, struct ktrace_event *event,
			     const struct ktrace_desc *desc)
{
	struct ktrace_category *category = event->category;

	switch_event(producer, event, desc);
	if (desc->kind == KTRACE_KIND_GATE) {
		event->next_gate = category->gates;
		category->gates = event;
		settle_gate(event);
	} else if (ktrace_kind_is_listed(desc->kind)) {
		category->listed++;
		if (category->listed == 1 || (event->on && category->on == 1))
			settle_gates(category);
	}
}

/* On -ETIME, the events that were not reached keep their states. */
static int switch_all(struct ktrace_producer *producer)
{
	u64 began = READ_ONCE(current->se.sum_exec_runtime);
	struct ktrace_event *event;
	struct ktrace_desc desc;
	unsigned long id;
	int error = 0;

	xa_for_each(&producer->registry.events, id, event) {
		if (READ_ONCE(current->se.sum_exec_runtime) - began > MAX_EFFORT_NS) {
			error = -ETIME;
			break;
		}
		ktrace_schema_unpack(&desc, event->entry.key, event->entry.size);
		switch_event(producer, event, &desc);
		cond_resched();
	}
	xa_for_each(&producer->registry.events, id, event) {
		if (event->schema.kind == KTRACE_KIND_GATE)
			settle_gate(event);
	}
	return error;
}

/* Makes room for @bytes of rules, in the list and in its mirror. */
static int reserve(struct ktrace_producer *producer, struct ktrace_rules *rules, int area,
		   u32 bytes)
{
	void *data;

	if (bytes <= rules->room)
		return 0;
	if (ktrace_memory_populate(&producer->memory, ktrace_area(producer, area),
				   sizeof(struct ktrace_rule_list) + bytes))
		return -ENOMEM;
	data = kvmalloc(bytes, GFP_KERNEL_ACCOUNT);
	if (!data)
		return -ENOMEM;
	if (rules->bytes)
		memcpy(data, rules->data, rules->bytes);
	kvfree(rules->data);
	rules->data = data;
	rules->room = bytes;
	return 0;
}

static int publish(struct ktrace_producer *producer, struct ktrace_switch_list *list, int area)
{
	u64 offset = ktrace_area(producer, area);
	struct ktrace_rule_list *shared;

	/* A list that was always empty has changed nothing, and needs no page. */
	if (!list->rules.room)
		return 0;
	shared = ktrace_memory_at(&producer->memory, offset);
	WRITE_ONCE(shared->sequence, ++list->sequence);
	/* This and the release below pair with a reader's two loads of the sequence. */
	smp_wmb();
	ktrace_memory_write(&producer->memory, offset + sizeof(*shared), list->rules.data,
			    list->rules.bytes);
	WRITE_ONCE(shared->bytes, list->rules.bytes);
	/* See above. */
	smp_store_release(&shared->sequence, ++list->sequence);
	return switch_all(producer);
}

/* Start-up rules that come late must not break the list's order. */
static u64 last_stamp(const struct ktrace_rules *rules)
{
	const struct ktrace_rule *rule;
	u64 stamp = 0;

	ktrace_rules_for_each(rule, rules)
		stamp = rule->stamp;
	return stamp;
}

int ktrace_switch_add_own(struct ktrace_producer *producer, const struct ktrace_rules *more,
			  bool startup)
{
	struct ktrace_rules *own = &producer->own.rules;
	int error;

	if (mutex_lock_killable(&producer->lock))
		return -EINTR;
	error = reserve(producer, own, KTRACE_AREA_OWN_RULES,
			min_t(u32, own->bytes + more->bytes, KTRACE_MAX_RULE_BYTES));
	if (!error)
		error = ktrace_rules_merge(own, more, startup ? last_stamp(own) : ktime_get_ns());
	if (!error)
		error = publish(producer, &producer->own, KTRACE_AREA_OWN_RULES);
	mutex_unlock(&producer->lock);
	return error;
}

/* Takes up the tools' rules as they are now. It allocates only if the list has grown. */
int ktrace_switch_refresh(struct ktrace_producer *producer)
{
	struct ktrace_rules *tool = &producer->tool.rules;
	int error = 0;
	u32 needed;

	mutex_lock(&producer->lock);
	if (!producer->header)
		goto unlock;
	while ((needed = ktrace_grants_collect(producer, tool)) > tool->room) {
		error = reserve(producer, tool, KTRACE_AREA_TOOL_RULES, needed);
		if (error)
			goto unlock;
	}
	error = publish(producer, &producer->tool, KTRACE_AREA_TOOL_RULES);
unlock:
	mutex_unlock(&producer->lock);
	return error;
}
