// SPDX-License-Identifier: MIT
/* Gives each request a number of its own: programs reuse a flow's ID, and viewers link all uses. */
#include "report/links.h"
#include "scene_parts.h"

/* With this many newer ones open, a flow may be forgotten: its later steps start another. */
#define GENERATION (1U << 17)
/* Across threads, an effect can be stamped this much before its cause. */
#define SKEW_NS 1000

struct flow {
	__u64 number;
	__u64 started;
	__u64 former; /* the ID's last request, if its end had not come when this one began */
	__u32 tid; /* of its first mark */
	bool has_begun;
};

static struct flow *find(const struct scene *scene, __u64 key)
{
	return ktrace_map_get(&scene->flows[0], key) ?: ktrace_map_get(&scene->flows[1], key);
}

static struct flow *add(struct scene *scene, __u64 key)
{
	struct flow *flow = export_new(struct flow);

	if (scene->flows[0].count >= GENERATION) {
		ktrace_map_clear(&scene->flows[1], free);
		scene->flows[1] = scene->flows[0];
		scene->flows[0] = (struct ktrace_map){ 0 };
	}
	export_need(ktrace_map_set(&scene->flows[0], key, flow));
	return flow;
}

static bool may_precede(const struct ktrace_read_event *event, const struct flow *flow)
{
	return event->tid != flow->tid && event->ts - flow->started <= SKEW_NS;
}

void scene_link(struct scene *scene, const struct ktrace_read_event *event, struct scene_item *item)
{
	__u64 key = report_mix(report_producer_scope(event->producer)) + event->flow;
	bool begins = event->type->kind == KTRACE_READ_FLOW_BEGIN;
	struct flow *flow = find(scene, key);

	item->ends_flow = event->type->kind == KTRACE_READ_FLOW_END;
	if (!flow && item->ends_flow)
		return;
	if (!flow || (begins && (flow->has_begun || !may_precede(event, flow)))) {
		flow = flow ?: add(scene, key);
		*flow = (struct flow){ .number = ++scene->nr_flows,
				       .started = event->ts,
				       .former = flow->number,
				       .tid = event->tid };
		item->starts_flow = true;
	}
	flow->has_begun |= begins;
	item->flow = flow->number;
	if (!item->ends_flow)
		return;
	if (flow->former && may_precede(event, flow)) {
		item->flow = flow->former;
		flow->former = 0;
	} else {
		free(ktrace_map_remove(&scene->flows[0], key) ?:
			     ktrace_map_remove(&scene->flows[1], key));
	}
}

void scene_free_flows(struct scene *scene)
{
	ktrace_map_clear(&scene->flows[0], free);
	ktrace_map_clear(&scene->flows[1], free);
}
