/* SPDX-License-Identifier: MIT */
/* Chooses events by rule and by process. */
#ifndef KTRACE_READ_FILTER_H
#define KTRACE_READ_FILTER_H

#include "catalog.h"
#include "common/abi/rules.h"

/* Zeroed, it passes everything. It serves the events of one catalog. */
struct ktrace_filter {
	struct ktrace_rules rules;
	struct ktrace_array types; /* verdicts, by index */
	const __u32 *pids; /* not owned */
	__u32 nr_pids;
	struct ktrace_array producers; /* verdicts, by index */
	struct ktrace_map descendants; /* by pid: for events that have no producer */
};

/* Returns an error for ktrace_rules_strerror(). */
int ktrace_filter_set_rules(struct ktrace_filter *filter, const char *rules);
bool ktrace_filter_judge(struct ktrace_filter *filter, const struct ktrace_read_event *event);
/* Keeps no verdict, so @type need not be a catalog's. */
bool ktrace_filter_rules_pass(const struct ktrace_filter *filter,
			      const struct ktrace_read_type *type);
/* Whether @rule matches any of @catalog's types. */
bool ktrace_filter_rule_is_used(const struct ktrace_rule *rule,
				const struct ktrace_catalog *catalog);
void ktrace_filter_clear(struct ktrace_filter *filter);

static inline bool ktrace_filter_passes(struct ktrace_filter *filter,
					const struct ktrace_read_event *event)
{
	return (!filter->nr_pids && !filter->rules.bytes) || ktrace_filter_judge(filter, event);
}

static inline bool ktrace_pids_have(const __u32 *pids, __u32 count, __u32 pid)
{
	while (count--) {
		if (pids[count] == pid)
			return true;
	}
	return false;
}

#endif
