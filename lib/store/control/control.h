/* SPDX-License-Identifier: MIT */
/*
 * Switching events from outside, in both stores at once, for present and future producers.
 *
 * A @pid of 0 means everybody. Any other must be running (-ESRCH), and stands for its descendants
 * too, and for a producer that it shares with its parent. The directory is made if need be; -EPERM
 * says that it is another's, or that others may write to it. -E2BIG says that the rules are too many,
 * -EBADMSG that their file is damaged, and -EBUSY that another tool has kept it locked.
 */
#ifndef KTRACE_STORE_CONTROL_CONTROL_H
#define KTRACE_STORE_CONTROL_CONTROL_H

#include "common/abi/rules.h"
#include "store/stores.h"

struct ktrace_lease;

/* Adds rules that last until a reset. */
int ktrace_stores_add_rules(struct ktrace_stores *stores, const struct ktrace_rules *rules,
			    __u32 pid);

/* Drops the lasting rules that were given for @pid, or with 0 all of them. */
int ktrace_stores_reset_rules(struct ktrace_stores *stores, __u32 pid);

/* Adds rules that last until ktrace_lease_end(), or until the caller dies. */
int ktrace_stores_lease_rules(struct ktrace_stores *stores, const struct ktrace_rules *rules,
			      __u32 pid, struct ktrace_lease **result);

/* Takes NULL too. The lease's stores must still be open. */
void ktrace_lease_end(struct ktrace_lease *lease);

/* Undoes the leases of tools that died, as each call above also does. */
int ktrace_stores_sweep(struct ktrace_stores *stores);

#endif
