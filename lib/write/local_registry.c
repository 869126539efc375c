// SPDX-License-Identifier: MIT
/*
 * Handing out IDs without the module. Processes that share a producer do this at the same time, and
 * any may be killed, so there is no lock: at worst one schema gets two IDs.
 */
#include "local.h"

#define BUCKETS 16384

/* KTRACE_AREA_HASH: chains of IDs, ended by 0. */
struct schema_hash {
	__u16 buckets[BUCKETS];
	__u16 next[KTRACE_MAX_EVENTS];
};

static __u32 find(const struct ktrace_schema *schema, const __u16 *bucket)
{
	const struct schema_hash *hash = ktrace_area(KTRACE_AREA_HASH);
	__u32 steps, id = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);

	for (steps = 0; id && steps < KTRACE_MAX_EVENTS; steps++) {
		const struct ktrace_schema *known;
		size_t room = ktrace_find_schema(id, &known);

		if (!room)
			break;
		if (room >= schema->size && !memcmp(known, schema, schema->size))
			return id;
		id = ktrace_load(&hash->next[id]);
	}
	return 0;
}

/* Takes @size bytes and an ID, neither before all that they lead to can be touched. */
static int reserve(__u32 size, __u32 *offset)
{
	static __u64 backed[KTRACE_AREA_USED_], backed_for;
	struct ktrace_header *header = ktrace_producer.header;
	__u32 count = ktrace_load(&header->nr_events);
	__u64 id;

	if (backed_for != ktrace_producer.id)
		memset(backed, 0, sizeof(backed));
	backed_for = ktrace_producer.id;

	*offset = ktrace_load(&header->schema_bytes);
	do {
		if (*offset % 8 ||
		    !ktrace_local_back_ahead(KTRACE_AREA_SCHEMAS, (__u64)*offset + size,
					     &backed[KTRACE_AREA_SCHEMAS]))
			return -ENOSPC;
	} while (!__atomic_compare_exchange_n(&header->schema_bytes, offset, *offset + size, false,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	do {
		id = (__u64)count + KTRACE_ID_FIRST;
		if (id >= KTRACE_MAX_EVENTS ||
		    !ktrace_local_back_ahead(KTRACE_AREA_INDEX, (id + 1) * sizeof(__u32),
					     &backed[KTRACE_AREA_INDEX]) ||
		    !ktrace_local_back_ahead(KTRACE_AREA_FILTERS,
					     (id + 1) * sizeof(struct ktrace_cap),
					     &backed[KTRACE_AREA_FILTERS]) ||
		    !ktrace_local_back_ahead(KTRACE_AREA_HASH,
					     offsetof(struct schema_hash, next) +
						     (id + 1) * sizeof(__u16),
					     &backed[KTRACE_AREA_HASH]))
			return -ENOSPC;
	} while (!__atomic_compare_exchange_n(&header->nr_events, &count, count + 1, false,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	return (int)id;
}

static int insert(const struct ktrace_schema *schema, __u16 *bucket)
{
	struct schema_hash *hash = ktrace_area(KTRACE_AREA_HASH);
	__u32 *index = ktrace_area(KTRACE_AREA_INDEX);
	__u16 first = ktrace_load(bucket);
	__u32 offset;
	int id = reserve(ktrace_schema_footprint(schema->size, schema->flags), &offset);

	if (id < 0)
		return id;
	memcpy((char *)ktrace_area(KTRACE_AREA_SCHEMAS) + offset, schema, schema->size);
	/* Pairs with ktrace_find_schema() and with readers. */
	__atomic_store_n(&index[id], offset + 1, __ATOMIC_RELEASE);
	do
		ktrace_store(&hash->next[id], first);
	while (!__atomic_compare_exchange_n(bucket, &first, id, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED));
	return id;
}

int ktrace_local_add_schemas(const void *schemas, __u32 bytes, __u32 count, __s32 *ids)
{
	struct schema_hash *hash = ktrace_area(KTRACE_AREA_HASH);
	__u32 i, at, first = KTRACE_MAX_EVENTS;

	for (i = 0, at = 0; i < count && at < bytes; i++) {
		const struct ktrace_schema *schema = (const void *)((const char *)schemas + at);
		__u16 *bucket = &hash->buckets[ktrace_schema_hash(schema, schema->size) % BUCKETS];

		ids[i] = (__s32)find(schema, bucket);
		if (!ids[i])
			ids[i] = insert(schema, bucket);
		/* Found ones too: whoever inserted one may have been killed before it set the state. */
		if (ids[i] > 0)
			first = ktrace_min(first, ids[i]);
		at += schema->size;
	}
	if (first < KTRACE_MAX_EVENTS)
		ktrace_local_switch(first);
	return 0;
}
