/* SPDX-License-Identifier: GPL-2.0-only */
/* The tools' rules. Each call makes one grant: rules, and the producers that they are for. */
#ifndef KTRACE_GRANT_H
#define KTRACE_GRANT_H

#include <linux/list.h>
#include <linux/rwsem.h>

#include "common/rules.h"

struct ktrace_account;
struct ktrace_producer;

/* One user's grants, or those made with CAP_PERFMON. */
struct ktrace_grants {
	struct rw_semaphore lock;
	struct list_head list; /* by stamp */
};

/* Grants that end with a descriptor. All zeros holds none. */
struct ktrace_lease {
	struct ktrace_account *account;
	bool for_everybody;
};

void ktrace_grants_init(struct ktrace_grants *grants);
int ktrace_grants_change(const struct ktrace_rules_args *args, struct ktrace_lease *lease);
void ktrace_grants_end_lease(const struct ktrace_lease *lease);
u32 ktrace_grants_collect(struct ktrace_producer *producer, struct ktrace_rules *into);
void ktrace_grants_exit(void);

#endif
