/* SPDX-License-Identifier: MIT */
/* The directory's side of control; common/dir.h has the protocol. */
#ifndef KTRACE_STORE_CONTROL_INTERNAL_H
#define KTRACE_STORE_CONTROL_INTERNAL_H

#include "control.h"
#include "store/family.h"
#include "store/internal.h"

/* The contents of a file of rules. Zeroed, it is empty. */
struct ktrace_rulesets {
	char *data;
	size_t size;
};

int ktrace_rulesets_load(struct ktrace_rulesets *sets, int dir);
int ktrace_rulesets_add(struct ktrace_rulesets *sets, const struct ktrace_rules *rules,
			const struct ktrace_family *family);
void ktrace_rulesets_drop(struct ktrace_rulesets *sets, __u32 pid);
void ktrace_rulesets_prune(struct ktrace_rulesets *sets, const struct ktrace_listing *listing);
int ktrace_rulesets_save(const struct ktrace_rulesets *sets, int dir, const char *name, bool hold);

int ktrace_stores_apply_rules(struct ktrace_stores *stores);

#endif
