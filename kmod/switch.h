/* SPDX-License-Identifier: GPL-2.0-only */
/* A producer's two lists of rules, and the states that follow from them. */
#ifndef KTRACE_SWITCH_H
#define KTRACE_SWITCH_H

#include "common/rules.h"

struct ktrace_event;
struct ktrace_producer;

/* Under the producer's lock. */
struct ktrace_switch_list {
	struct ktrace_rules rules;
	u32 sequence;
};

void ktrace_switch_new_event(struct ktrace_producer *producer, struct ktrace_event *event,
			     const struct ktrace_desc *desc);
int ktrace_switch_add_own(struct ktrace_producer *producer, const struct ktrace_rules *more,
			  bool startup);
int ktrace_switch_refresh(struct ktrace_producer *producer);

#endif
