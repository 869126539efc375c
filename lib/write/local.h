/* SPDX-License-Identifier: MIT */
/* libktrace as its own store: on a file in a trace directory, or on private memory. */
#ifndef KTRACE_WRITE_LOCAL_H
#define KTRACE_WRITE_LOCAL_H

#include "producer.h"

/* Of each area that grows, this much has its disk blocks from the start. */
#define KTRACE_LOCAL_BACKED 65536

/* local.c. With @dir -1 the memory is private. */
int ktrace_local_attach(struct ktrace_producer *producer, int dir);
bool ktrace_local_back(int area, __u64 offset, __u64 size);
bool ktrace_local_back_ahead(int area, __u64 end, __u64 *backed);

/* local_size.c. A footprint is the bytes that get their disk blocks at the start. */
int ktrace_local_plan(struct ktrace_producer *producer, int dir);
__u64 ktrace_local_footprint(const struct ktrace_layout *layout, int area);
__u64 ktrace_local_total_footprint(const struct ktrace_layout *layout);

/* local_identity.c */
void ktrace_local_describe_process(struct ktrace_header *header);
int ktrace_local_identify(struct ktrace_who *who);
void ktrace_local_free_dead_claims(void);

/* local_registry.c */
int ktrace_local_add_schemas(const void *schemas, __u32 bytes, __u32 count, __s32 *ids);

/* local_rules.c */
int ktrace_local_rules_setup(void);
void ktrace_local_inherit_rules(int dir, const struct ktrace_header *header);
int ktrace_local_add_rules(const struct ktrace_rules *rules, bool startup);
void ktrace_local_switch(__u32 first);

/* rule_list.c: as ktrace_rules_merge(), but returns how many of the first bytes are unchanged. */
int ktrace_rule_list_add(struct ktrace_rules *rules, const struct ktrace_rules *more, __u64 stamp);

/* local_states.c. The first sets the states from ID @first on, from all rules. */
void ktrace_local_set_states(__u32 first, const struct ktrace_rules *own,
			     const struct ktrace_rules *tool);
/* Changes only the events that match @rules, which must be newer than all others. */
void ktrace_local_apply_newest(const struct ktrace_rules *rules);

#endif
