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

#endif
