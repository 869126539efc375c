/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Matching rules to a producer's events, and what that costs.
 *
 * A rule that spells out a name or a category is tried only on the events that have it, so thousands
 * of such rules are cheap. Any other rule is tried on every event. Rules and names can be contrived
 * to take hours, so each try has a cost, worked out from the lengths alone, and callers refuse what
 * costs too much before they start. Everything here runs under the producer's lock.
 */
#ifndef KTRACE_MATCH_H
#define KTRACE_MATCH_H

#include "registry.h"

/* In comparisons of two bytes, at worst: less than a second's work. */
#define KTRACE_MAX_COST (1ULL << 28)

/* Of matching one list to all events. */
struct ktrace_cost {
	u64 steps; /* it stops growing soon after KTRACE_MAX_COST */
	u32 scans; /* rules that are tried on every event */
};

struct ktrace_cost ktrace_match_cost(struct ktrace_registry *registry,
				     const struct ktrace_rules *rules);
u64 ktrace_match_event_cost(const struct ktrace_rules *rules, u32 scans,
			    const struct ktrace_event *event);

/* These change what events want to be, which ktrace_match_publish() then makes their states. */
void ktrace_match_default(struct ktrace_registry *registry, struct ktrace_event *event);
void ktrace_match_rule(struct ktrace_registry *registry, const struct ktrace_rule *rule);
void ktrace_match_event(struct ktrace_registry *registry, const struct ktrace_rule *rule,
			struct ktrace_event *event);
void ktrace_match_touch(struct ktrace_registry *registry, struct ktrace_event *event);
void ktrace_match_publish(struct ktrace_producer *producer);

#endif
