/* SPDX-License-Identifier: GPL-2.0-only */
/* What one user holds. An account lasts until the module is unloaded. */
#ifndef KTRACE_ACCOUNT_H
#define KTRACE_ACCOUNT_H

#include <linux/ktrace.h>
#include <linux/spinlock.h>
#include <linux/uidgid.h>

#include "ruleset.h"

struct ktrace_account {
	spinlock_t lock; /* for the next two */
	u32 producers;
	u64 live_bytes;

	struct ktrace_rulesets rulesets;

	/* These belong to dead.c. */
	struct list_head dead;
	struct list_head holder_link;
	u64 dead_bytes;
	u64 evicted;
	u32 nr_waiting;
};

struct ktrace_account *ktrace_account_get(kuid_t uid);
struct ktrace_account *ktrace_account_next(unsigned long *cursor);
int ktrace_account_charge(struct ktrace_account *account, u64 bytes);
void ktrace_account_refund(struct ktrace_account *account, u32 producers, u64 bytes);
void ktrace_account_status(struct ktrace_account *account, struct ktrace_status_args *status);
void ktrace_accounts_init(void);
void ktrace_accounts_exit(void);

#endif
