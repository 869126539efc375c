// SPDX-License-Identifier: MIT
/* The sites of all loaded objects, and their registration. */
#include "control.h"
#include "site.h"

#define BATCH_SITES 512
#define BATCH_BYTES (4 * KTRACE_MAX_SCHEMA)

/* What a struct ktrace_sites holds. The list lets sites follow the process to a later producer. */
struct site_set {
	struct site_set *next;
	struct site_set *previous;
	struct ktrace_site *first; /* NULL while it is not on the list */
	struct ktrace_site *end;
} __attribute__((may_alias));

_Static_assert(sizeof(struct site_set) == sizeof(struct ktrace_sites), "one holds the other");

static struct site_set sets = { .next = &sets, .previous = &sets };

/* Static, because registration must not allocate: a sealed process cannot ask for memory. */
static struct {
	__u32 count;
	__u32 bytes;
	struct ktrace_site *sites[BATCH_SITES];
	__s32 ids[BATCH_SITES];
	struct ktrace_field_names names;
	__u64 schemas[BATCH_BYTES / 8];
} batch;

static void settle(struct ktrace_site *site, __s32 id)
{
	struct ktrace_header *header = ktrace_producer.header;

	if (id < KTRACE_ID_FIRST || id >= KTRACE_MAX_EVENTS) {
		ktrace_store(&header->refused_error, id < 0 ? id : -EINVAL);
		__atomic_fetch_add(&header->refused_events, 1, __ATOMIC_RELAXED);
		return;
	}
	site->id = (__u32)id << KTRACE_RECORD_EVENT_SHIFT;
	if (site->kind == KTRACE_SITE_END) {
		ktrace_store(&site->state, KTRACE_END_STATE);
		return;
	}
	/* Pairs with the load in ktrace_site_is_on(), for a thread that is already running there. */
	__atomic_store_n(&site->state, (char *)ktrace_area(KTRACE_AREA_STATES) + id,
			 __ATOMIC_RELEASE);
}

static void flush(void)
{
	__u32 i;
	int err;

	if (!batch.count)
		return;
	err = ktrace_producer.store->add_schemas(batch.schemas, batch.bytes, batch.count,
						 batch.ids);
	for (i = 0; i < batch.count; i++)
		settle(batch.sites[i], err ? err : batch.ids[i]);
	batch.count = 0;
	batch.bytes = 0;
}

static void enqueue(struct ktrace_site *site)
{
	int size;

	if (batch.count == BATCH_SITES || batch.bytes + KTRACE_MAX_SCHEMA > BATCH_BYTES)
		flush();
	size = ktrace_site_pack(site, (char *)batch.schemas + batch.bytes, &batch.names);
	if (size < 0) {
		settle(site, size);
		return;
	}
	batch.sites[batch.count++] = site;
	batch.bytes += size;
}

static void register_set(const struct site_set *set)
{
	struct ktrace_site *site;

	/* A fork may have caught another thread in the middle of a batch. */
	batch.count = 0;
	batch.bytes = 0;
	for (site = set->first; site < set->end; site++) {
		if (!(site->flags & KTRACE_SITE_IGNORED))
			enqueue(site);
	}
	flush();
}

void ktrace_sites_register_all(void)
{
	const struct site_set *set;

	for (set = sets.next; set != &sets; set = set->next)
		register_set(set);
}

void ktrace_sites_detach_all(void)
{
	const struct site_set *set;
	struct ktrace_site *site;

	for (set = sets.next; set != &sets; set = set->next) {
		for (site = set->first; site < set->end; site++) {
			ktrace_store(&site->state, "");
			site->id = 0;
		}
	}
}

void ktrace_sites_add(struct ktrace_sites *storage, struct ktrace_site *first,
		      struct ktrace_site *end)
{
	struct site_set *set = (struct site_set *)storage;
	struct ktrace_locked locked;

	if (first == end || set->first)
		return;
	locked = ktrace_lock();
	ktrace_spans_notice_sites(first, end);
	*set = (struct site_set){ &sets, sets.previous, first, end };
	__atomic_store_n(&sets.previous->next, set, __ATOMIC_RELEASE);
	sets.previous = set;
	if (ktrace_producer.store)
		register_set(set);
	ktrace_unlock(locked);
}

void ktrace_sites_remove(struct ktrace_sites *storage)
{
	struct site_set *set = (struct site_set *)storage;
	struct ktrace_locked locked;

	if (!set->first)
		return;
	locked = ktrace_lock();
	set->previous->next = set->next;
	set->next->previous = set->previous;
	set->first = NULL;
	ktrace_unlock(locked);
}
