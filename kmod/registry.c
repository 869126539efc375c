// SPDX-License-Identifier: GPL-2.0-only
#include <linux/jhash.h>
#include <linux/rhashtable.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "escape.h"
#include "producer.h"
#include "switch.h"

#define MIN_CHUNK SZ_4K
#define MAX_CHUNK SZ_16K

/* Events and names are never freed one by one, so they are cut from chunks. */
struct ktrace_chunk {
	struct ktrace_chunk *older;
	u32 size;
	u32 used;
};

static void *carve(struct ktrace_registry *registry, size_t size)
{
	struct ktrace_chunk *chunk = registry->chunks;
	size_t room;

	size = round_up(size, 8);
	if (!chunk || chunk->size - chunk->used < size) {
		room = chunk ? min_t(size_t, 2 * chunk->size, MAX_CHUNK) : MIN_CHUNK;
		room = max(room, sizeof(*chunk) + size);
		chunk = kvzalloc(room, GFP_KERNEL_ACCOUNT);
		if (!chunk)
			return NULL;
		*chunk = (struct ktrace_chunk){ registry->chunks, room, sizeof(*chunk) };
		registry->chunks = chunk;
	}
	chunk->used += size;
	return (void *)chunk + chunk->used - size;
}

static u32 key_hash(const void *data, u32 length, u32 seed)
{
	const struct ktrace_key *key = data;

	return jhash(key->data, key->size, seed);
}

static int key_differs(struct rhashtable_compare_arg *arg, const void *object)
{
	const struct ktrace_key *a = arg->key, *b = &((const struct ktrace_entry *)object)->key;

	return a->size != b->size || memcmp(a->data, b->data, a->size);
}

static const struct rhashtable_params table_params = {
	.nelem_hint = 8, /* most programs have few events */
	.head_offset = offsetof(struct ktrace_entry, node),
	.key_offset = offsetof(struct ktrace_entry, key),
	.key_len = sizeof(struct ktrace_key),
	.hashfn = key_hash,
	.obj_cmpfn = key_differs,
};

/* Both names and events start with their entry. */
static void *find(struct rhashtable *table, const void *data, size_t size)
{
	const struct ktrace_key key = { data, size };

	return rhashtable_lookup_fast(table, &key, table_params);
}

/* A table grows in the background, and refuses entries if that falls too far behind. */
static int insert(struct rhashtable *table, struct ktrace_entry *entry)
{
	if (!rhashtable_insert_fast(table, &entry->node, table_params))
		return 0;
	flush_work(&table->run_work);
	return rhashtable_insert_fast(table, &entry->node, table_params) ? -ENOMEM : 0;
}

int ktrace_registry_init(struct ktrace_registry *registry)
{
	int error = rhashtable_init(&registry->schemas, &table_params);

	if (error)
		return error;
	error = rhashtable_init(&registry->names, &table_params);
	if (error)
		rhashtable_destroy(&registry->schemas);
	xa_init_flags(&registry->events, XA_FLAGS_ACCOUNT);
	return error;
}

void ktrace_registry_free(struct ktrace_registry *registry)
{
	struct ktrace_chunk *chunk, *older;

	xa_destroy(&registry->events);
	rhashtable_destroy(&registry->schemas);
	rhashtable_destroy(&registry->names);
	for (chunk = registry->chunks; chunk; chunk = older) {
		older = chunk->older;
		kvfree(chunk);
	}
}

struct ktrace_name *ktrace_registry_find_name(struct ktrace_registry *registry, const char *text,
					      size_t length)
{
	return find(&registry->names, text, length);
}

static struct ktrace_name *name_get(struct ktrace_registry *registry, const char *text)
{
	size_t length = strlen(text);
	struct ktrace_name *name = find(&registry->names, text, length);

	if (name)
		return name;
	name = carve(registry, struct_size(name, text, length + 1));
	if (!name)
		return NULL;
	name->entry.key = (struct ktrace_key){ memcpy(name->text, text, length), length };
	return insert(&registry->names, &name->entry) ? NULL : name;
}

static bool is_switched(const struct ktrace_desc *desc)
{
	return desc->kind == KTRACE_KIND_GATE || ktrace_kind_is_listed(desc->kind);
}

/* Fills in what rules look at, and counts the event into their cost. */
static int event_describe(struct ktrace_producer *producer, struct ktrace_event *event,
			  const struct ktrace_desc *desc)
{
	event->category = name_get(&producer->registry, desc->category);
	event->name = name_get(&producer->registry, desc->name);
	if (!event->category || !event->name)
		return -ENOMEM;
	event->file_length = strlen(desc->file);
	event->aliased = !strcmp(desc->category, "func") && strpbrk(desc->name, "<[");
	event->plain = ktrace_is_plain(desc->name, event->name->entry.key.size) &&
		       ktrace_is_plain(desc->category, event->category->entry.key.size);
	return is_switched(desc) ? ktrace_switch_charge_event(producer, event) : 0;
}

/* Copies @draft and its @schema into the tables. Returns NULL if there is no memory. */
static struct ktrace_event *event_store(struct ktrace_registry *registry,
					const struct ktrace_event *draft, const void *schema,
					u32 size, const struct ktrace_desc *desc)
{
	const size_t head = offsetof(struct ktrace_event, schema);
	u32 footprint = ktrace_schema_footprint(size, desc->flags);
	struct ktrace_event *event = carve(registry, head + footprint);
	void *copy;

	if (!event)
		return NULL;
	*event = *draft;
	copy = (void *)event + head;
	unsafe_memcpy(copy, schema, size, "carved with room for the strings");
	event->entry.key = (struct ktrace_key){ copy, size };
	event->file = copy + (desc->file - (const char *)schema);
	event->vcpus = footprint > size ? copy + size : NULL;
	if (insert(&registry->schemas, &event->entry))
		return NULL;
	if (!xa_err(xa_store(&registry->events, event->id, event, GFP_KERNEL_ACCOUNT)))
		return event;
	rhashtable_remove_fast(&registry->schemas, &event->entry.node, table_params);
	return NULL;
}

static void push(struct ktrace_event **first, struct ktrace_event *event, enum ktrace_chain chain)
{
	event->next[chain] = *first;
	*first = event;
}

static void event_link(struct ktrace_registry *registry, struct ktrace_event *event)
{
	push(&registry->switched, event, KTRACE_CHAIN_ALL);
	push(&event->name->namesakes, event, KTRACE_CHAIN_NAME);
	push(&event->category->members, event, KTRACE_CHAIN_CATEGORY);
	if (event->aliased)
		push(&registry->aliased, event, KTRACE_CHAIN_ALIASED);
	if (event->schema.kind == KTRACE_KIND_GATE) {
		event->next_gate = event->category->gates;
		event->category->gates = event;
	} else {
		event->category->listed++;
	}
}

static int event_create(struct ktrace_producer *producer, const void *schema, u32 size,
			const struct ktrace_desc *desc)
{
	struct ktrace_registry *registry = &producer->registry;
	u64 at = ktrace_area(producer, KTRACE_AREA_SCHEMAS) + registry->schema_bytes;
	u32 footprint = ktrace_schema_footprint(size, desc->flags);
	u32 id = KTRACE_ID_FIRST + registry->nr_events, *index;
	struct ktrace_event draft = { .id = id, .offset = registry->schema_bytes }, *event;
	struct ktrace_memory *memory = &producer->memory;
	int error;

	/* Refused events leave their names behind, so those have a limit of their own. */
	if (id >= KTRACE_MAX_EVENTS ||
	    atomic_read(&registry->names.nelems) >= 2 * KTRACE_MAX_EVENTS ||
	    draft.offset + footprint > producer->info.layout.areas[KTRACE_AREA_SCHEMAS].size)
		return -ENOSPC;
	index = ktrace_memory_at(memory,
				 ktrace_area(producer, KTRACE_AREA_INDEX) + id * sizeof(*index));
	draft.state = ktrace_memory_at(memory, ktrace_area(producer, KTRACE_AREA_STATES) + id);
	if (!index || !draft.state || ktrace_memory_populate(memory, at, footprint))
		return -ENOMEM;
	error = event_describe(producer, &draft, desc);
	if (error)
		return error;
	event = event_store(registry, &draft, schema, size, desc);
	if (!event)
		return -ENOMEM;
	registry->nr_events++;
	registry->schema_bytes += footprint;

	ktrace_memory_write(memory, at, schema, size);
	if (is_switched(desc)) {
		event_link(registry, event);
		ktrace_switch_new_event(producer, event);
	}
	WRITE_ONCE(producer->header->schema_bytes, registry->schema_bytes);
	WRITE_ONCE(producer->header->nr_events, registry->nr_events);
	/* Pairs with a reader's load of this entry, before it loads the schema. */
	smp_store_release(index, event->offset + 1);
	return id;
}

/* Returns the ID of a @schema in kernel memory, which is the same for the same bytes. */
int ktrace_registry_add(struct ktrace_producer *producer, const void *schema, u32 size)
{
	const struct ktrace_event *found = find(&producer->registry.schemas, schema, size);
	struct ktrace_desc desc;
	int error;

	lockdep_assert_held(&producer->lock);
	if (found)
		return found->id;
	error = ktrace_schema_unpack(&desc, schema, size);
	return error < 0 ? error : event_create(producer, schema, size, &desc);
}
