/* SPDX-License-Identifier: GPL-2.0-only */
/* A growing hash table of byte strings. The caller owns the entries, and locks. */
#ifndef KTRACE_TABLE_H
#define KTRACE_TABLE_H

#include <linux/types.h>

struct ktrace_entry {
	struct ktrace_entry *next;
	const void *key;
	u32 size;
	u32 hash;
};

/* All zeros is an empty table. */
struct ktrace_table {
	struct ktrace_entry **buckets;
	u32 nr_buckets;
	u32 count;
};

struct ktrace_entry *ktrace_table_find(const struct ktrace_table *table,
				       const struct ktrace_entry *like);
int ktrace_table_reserve(struct ktrace_table *table);
void ktrace_table_add(struct ktrace_table *table, struct ktrace_entry *entry);
void ktrace_table_free(struct ktrace_table *table);

#endif
