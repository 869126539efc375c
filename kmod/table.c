// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>
#include <linux/string.h>

#include "table.h"

#define FIRST_BUCKETS 16
#define GROWTH 4

static struct ktrace_entry **bucket(const struct ktrace_table *table, u32 hash)
{
	return &table->buckets[hash & (table->nr_buckets - 1)];
}

struct ktrace_entry *ktrace_table_find(const struct ktrace_table *table,
				       const struct ktrace_entry *like)
{
	struct ktrace_entry *entry;

	if (!table->count)
		return NULL;
	for (entry = *bucket(table, like->hash); entry; entry = entry->next) {
		if (entry->hash == like->hash && entry->size == like->size &&
		    !memcmp(entry->key, like->key, like->size))
			break;
	}
	return entry;
}

/* Makes room for one more entry. */
int ktrace_table_reserve(struct ktrace_table *table)
{
	struct ktrace_table grown = { .nr_buckets = table->nr_buckets * GROWTH ?: FIRST_BUCKETS };
	struct ktrace_entry *entry, *next;
	u32 i;

	if (table->count < table->nr_buckets)
		return 0;
	grown.buckets = kvcalloc(grown.nr_buckets, sizeof(*grown.buckets), GFP_KERNEL_ACCOUNT);
	if (!grown.buckets)
		return -ENOMEM;
	for (i = 0; i < table->nr_buckets; i++) {
		for (entry = table->buckets[i]; entry; entry = next) {
			next = entry->next;
			ktrace_table_add(&grown, entry);
		}
	}
	ktrace_table_free(table);
	*table = grown;
	return 0;
}

void ktrace_table_add(struct ktrace_table *table, struct ktrace_entry *entry)
{
	struct ktrace_entry **head = bucket(table, entry->hash);

	entry->next = *head;
	*head = entry;
	table->count++;
}

void ktrace_table_free(struct ktrace_table *table)
{
	kvfree(table->buckets);
}
