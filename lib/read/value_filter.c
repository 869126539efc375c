// SPDX-License-Identifier: MIT
#include "value_filter.h"

/* Past this many, those that are open are taken never to end. */
#define MAX_OPEN (1U << 21)
#define MAX_ENDED 4096

/* Verdicts are these two addresses. */
static char yes, no;

static int remember(struct ktrace_map *map, size_t limit, __u64 key, void *verdict)
{
	if (map->count >= limit)
		ktrace_map_clear(map, NULL);
	return ktrace_map_set(map, key, verdict);
}

/* The programs of one instance share their flows' IDs. */
static __u64 own_key(const struct ktrace_read_event *event)
{
	const struct ktrace_read_producer *producer = event->producer;
	const void *scope = producer && *producer->instance ? (const void *)producer->instance :
							      producer;

	return ((uintptr_t)scope + 1) * 0x9e3779b97f4a7c15ULL ^ event->flow;
}

/* A chosen flow is also kept under its bare ID, for the steps that other programs add to it. */
static int begin_flow(struct ktrace_value_filter *filter, const struct ktrace_read_event *event)
{
	bool passes = ktrace_where_matches(filter->where, event);
	int error = remember(&filter->flows, MAX_OPEN, own_key(event), passes ? &yes : &no);

	if (!error && passes)
		error = ktrace_map_set(&filter->flows, event->flow, &yes);
	return error ?: passes;
}

static int continue_flow(struct ktrace_value_filter *filter, const struct ktrace_read_event *event)
{
	__u64 key = own_key(event);
	char *verdict = ktrace_map_get(&filter->flows, key)		  ?:
				ktrace_map_get(&filter->ended_flows, key) ?:
				ktrace_map_get(&filter->flows, event->flow);

	if (!verdict || event->type->kind == KTRACE_READ_FLOW_STEP)
		return verdict == &yes;
	if (verdict == &yes)
		ktrace_map_remove(&filter->flows, event->flow);
	if (!ktrace_map_remove(&filter->flows, key))
		return verdict == &yes;
	return remember(&filter->ended_flows, MAX_ENDED, key, verdict) ?: verdict == &yes;
}

int ktrace_value_filter_judge(struct ktrace_value_filter *filter,
			      const struct ktrace_read_event *event)
{
	switch (event->type->kind) {
	case KTRACE_READ_LOST:
		return 1;
	case KTRACE_READ_BEGIN:
		if (!ktrace_where_matches(filter->where, event))
			return 0;
		return remember(&filter->spans, MAX_OPEN, event->span, &yes) ?: 1;
	case KTRACE_READ_END:
		return ktrace_map_remove(&filter->spans, event->span) != NULL;
	case KTRACE_READ_FLOW_BEGIN:
		return begin_flow(filter, event);
	case KTRACE_READ_FLOW_STEP:
	case KTRACE_READ_FLOW_END:
		return continue_flow(filter, event);
	default:
		return ktrace_where_matches(filter->where, event);
	}
}

void ktrace_value_filter_clear(struct ktrace_value_filter *filter)
{
	ktrace_where_free(filter->where);
	ktrace_map_clear(&filter->spans, NULL);
	ktrace_map_clear(&filter->flows, NULL);
	ktrace_map_clear(&filter->ended_flows, NULL);
}
