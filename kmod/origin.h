/* SPDX-License-Identifier: GPL-2.0-only */
/* The processes behind a producer, and whether their own user may look into them. */
#ifndef KTRACE_ORIGIN_H
#define KTRACE_ORIGIN_H

#include <linux/ktrace.h>
#include <linux/mm_types.h>
#include <linux/mutex.h>

#include "compat.h"
#include "rights.h"

struct ktrace_origin {
	struct ktrace_rights rights; /* the attacher's, at the time */
	bool privileged; /* never cleared: what was recorded meanwhile is still in the rings */
	struct mutex lock; /* for all below; nothing is taken or allocated under it */
	struct pid *lineage[1 + KTRACE_MAX_ANCESTORS]; /* the attacher, then its ancestors */
	struct mm_struct *mm; /* the attacher's */
	struct ktrace_dumpable dumpable;
	struct list_head sharers; /* also read under RCU */
};

/* An address space that maps the producer: the attacher's, or a forked child's. */
struct ktrace_sharer;

void ktrace_origin_init(struct ktrace_origin *origin, struct ktrace_producer_info *info);
void ktrace_origin_close(struct ktrace_origin *origin);
bool ktrace_origin_is_privileged(struct ktrace_origin *origin);
bool ktrace_origin_descends(struct ktrace_origin *origin, const struct pid *pid);
struct ktrace_sharer *ktrace_origin_share(struct ktrace_origin *origin, struct mm_struct *mm,
					  struct ktrace_sharer *known);
void ktrace_origin_unshare(struct ktrace_origin *origin, struct ktrace_sharer *sharer);
void ktrace_origin_check_mapper(struct ktrace_origin *origin);
bool ktrace_origin_is_mapped_by_caller(struct ktrace_origin *origin);
bool ktrace_origin_admits(struct ktrace_origin *origin, const struct ktrace_rights *caller);

#endif
