/* SPDX-License-Identifier: GPL-2.0-only */
/* The tools' rules. Each call makes one ruleset: rules, and the producers that they are for. */
#ifndef KTRACE_RULESET_H
#define KTRACE_RULESET_H

#include <linux/list.h>
#include <linux/rwsem.h>

#include "switch.h"

struct ktrace_account;
struct ktrace_producer;

/* One user's rulesets, or those made with CAP_PERFMON. */
struct ktrace_rulesets {
	struct rw_semaphore lock;
	struct list_head list; /* by stamp */
	u64 drops; /* how often rules went with no newer ones in their place */
};

/* Rulesets that end with a descriptor. All zeros holds none. */
struct ktrace_lease {
	struct ktrace_account *account;
	bool for_everybody;
};

/* What ktrace_rulesets_collect() found. */
struct ktrace_collected {
	u32 bytes;
	bool changed;
	u64 drops;
};

int ktrace_rules_from_user(struct ktrace_rules *rules, u64 from, u32 bytes);
void ktrace_rulesets_init(struct ktrace_rulesets *rulesets);
int ktrace_rulesets_change(const struct ktrace_rules_args *args, struct ktrace_lease *lease);
void ktrace_rulesets_end_lease(const struct ktrace_lease *lease);
int ktrace_rulesets_collect(struct ktrace_producer *producer, enum ktrace_source source,
			    struct ktrace_rules *into, struct ktrace_collected *found);
void ktrace_rulesets_exit(void);

#endif
