/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A producer's rules, and the states that follow from them.
 *
 * There is a list for each source, and the lists apply merged by stamp. Rules that are newer than all
 * others are applied on top of the present states. Only when rules go away is everything worked out
 * again. So root's new rule never runs a user's slow ones, and a producer whose list has not changed
 * is left alone. The program's list and its user's must each stay within KTRACE_MAX_COST.
 */
#ifndef KTRACE_SWITCH_H
#define KTRACE_SWITCH_H

#include "match.h"

enum ktrace_source {
	KTRACE_SOURCE_OWN, /* the program */
	KTRACE_SOURCE_USER, /* its user's tools */
	KTRACE_SOURCE_PERFMON, /* tools with CAP_PERFMON */
	KTRACE_SOURCES
};

/* Under the producer's lock, but for the last two. */
struct ktrace_switch_list {
	struct ktrace_rules rules;
	u64 last_stamp;
	struct ktrace_cost cost;
	u64 drops; /* of its rulesets, when it was collected */
	atomic_t asked; /* counts ktrace_switch_invalidate() */
	int served; /* that count, when it was last brought up to date */
};

struct ktrace_switch {
	struct ktrace_switch_list lists[KTRACE_SOURCES];
	u32 own_sequence;
	u32 tool_sequence;
};

/* Under the producer's lock. */
int ktrace_switch_charge_event(struct ktrace_producer *producer, const struct ktrace_event *event);
void ktrace_switch_new_event(struct ktrace_producer *producer, struct ktrace_event *event);
int ktrace_switch_update(struct ktrace_producer *producer, enum ktrace_source source);
void ktrace_switch_free(struct ktrace_producer *producer);

/* These take it, and can be killed while they wait. */
int ktrace_switch_lock(struct ktrace_producer *producer);
int ktrace_switch_start(struct ktrace_producer *producer);
int ktrace_switch_add_own(struct ktrace_producer *producer, struct ktrace_rules *more,
			  bool startup);
int ktrace_switch_check(struct ktrace_producer *producer, const struct ktrace_rules *rules);

/* Under no lock. */
void ktrace_switch_invalidate(struct ktrace_producer *producer, enum ktrace_source source);
bool ktrace_switch_is_stale(struct ktrace_producer *producer, enum ktrace_source source);

#endif
