/* SPDX-License-Identifier: MIT */
/* What -p PID means: the producers of a process and of its descendants. */
#ifndef KTRACE_STORE_FAMILY_H
#define KTRACE_STORE_FAMILY_H

#include "stores.h"

#define KTRACE_FAMILY_MAX_MAPPED 16

struct ktrace_family {
	__u32 pid; /* 0 for everybody */
	__u64 start_time; /* 0 if the process has gone */

	/* What it has mapped. A forked child writes to a producer that an ancestor attached. */
	__u32 nr_mapped;
	struct {
		__u64 id;
		bool in_dir;
	} mapped[KTRACE_FAMILY_MAX_MAPPED];
};

/* -ESRCH if there is no such process now; @family then still matches the producers that it left. */
int ktrace_family_find(struct ktrace_family *family, __u32 pid);
bool ktrace_family_has(const struct ktrace_family *family, const struct ktrace_entry *entry);
/* Fills in the ancestors of @info's process. They stay zero if it has ended. */
void ktrace_family_trace(struct ktrace_producer_info *info);

#endif
