// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/stringhash.h>

#include "escape.h"
#include "producer.h"
#include "switch.h"

#define MIN_CHUNK SZ_2K
#define MAX_CHUNK SZ_16K

/* Events and categories are never freed one by one, so they are cut from chunks. */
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

void ktrace_registry_init(struct ktrace_registry *registry)
{
	xa_init_flags(&registry->events, XA_FLAGS_ACCOUNT);
}

void ktrace_registry_free(struct ktrace_registry *registry)
{
	struct ktrace_chunk *chunk, *older;

	xa_destroy(&registry->events);
	ktrace_table_free(&registry->schemas);
	ktrace_table_free(&registry->categories);
	for (chunk = registry->chunks; chunk; chunk = older) {
		older = chunk->older;
		kvfree(chunk);
	}
}

static struct ktrace_category *category_get(struct ktrace_registry *registry, const char *name)
{
	struct ktrace_entry like = { .key = name, .size = strlen(name) }, *found;
	struct ktrace_category *category;

	like.hash = full_name_hash(registry, name, like.size);
	found = ktrace_table_find(&registry->categories, &like);
	if (found)
		return container_of(found, struct ktrace_category, entry);
	if (ktrace_table_reserve(&registry->categories))
		return NULL;
	category = carve(registry, struct_size(category, name, like.size + 1));
	if (!category)
		return NULL;
	category->entry = like;
	category->entry.key = memcpy(category->name, name, like.size);
	ktrace_table_add(&registry->categories, &category->entry);
	return category;
}

/* Takes all that event @id needs from the allocator, so that publishing it cannot fail. */
static struct ktrace_event *event_alloc(struct ktrace_producer *producer, u32 id,
					const struct ktrace_desc *desc, u32 size)
{
	struct ktrace_registry *registry = &producer->registry;
	u64 at = ktrace_area(producer, KTRACE_AREA_SCHEMAS) + registry->schema_bytes;
	struct ktrace_category *category = category_get(registry, desc->category);
	struct ktrace_memory *memory = &producer->memory;
	u8 *state = ktrace_memory_at(memory, ktrace_area(producer, KTRACE_AREA_STATES) + id);
	struct ktrace_event *event;

	if (!category || !state || ktrace_table_reserve(&registry->schemas) ||
	    ktrace_memory_populate(memory, at, ktrace_schema_footprint(size, desc->flags)))
		return NULL;
	event = carve(registry, offsetof(struct ktrace_event, schema) + size);
	if (event) {
		event->category = category;
		event->state = state;
		event->offset = registry->schema_bytes;
		event->id = id;
	}
	return event;
}

static int event_create(struct ktrace_producer *producer, const struct ktrace_entry *like,
			const struct ktrace_desc *desc)
{
	u32 footprint = ktrace_schema_footprint(like->size, desc->flags);
	struct ktrace_registry *registry = &producer->registry;
	u32 id = KTRACE_ID_FIRST + registry->schemas.count;
	struct ktrace_event *event;
	void *copy;
	u32 *index;

	if (id >= KTRACE_MAX_EVENTS ||
	    registry->schema_bytes + footprint >
		    producer->info.layout.areas[KTRACE_AREA_SCHEMAS].size)
		return -ENOSPC;
	index = ktrace_memory_at(&producer->memory,
				 ktrace_area(producer, KTRACE_AREA_INDEX) + id * sizeof(*index));
	event = index ? event_alloc(producer, id, desc, like->size) : NULL;
	if (!event)
		return -ENOMEM;
	copy = (void *)event + offsetof(struct ktrace_event, schema);
	unsafe_memcpy(copy, like->key, like->size, "carved with room for the strings");
	event->entry = *like;
	event->entry.key = copy;
	event->name = copy + (desc->name - (const char *)like->key);
	event->name_length = strlen(desc->name);
	event->plain = ktrace_is_plain(desc->name, event->name_length) &&
		       ktrace_is_plain(desc->category, event->category->entry.size);
	if (xa_err(xa_store(&registry->events, id, event, GFP_KERNEL_ACCOUNT)))
		return -ENOMEM;
	ktrace_table_add(&registry->schemas, &event->entry);
	registry->schema_bytes += footprint;

	ktrace_memory_write(&producer->memory,
			    ktrace_area(producer, KTRACE_AREA_SCHEMAS) + event->offset, copy,
			    like->size);
	ktrace_switch_new_event(producer, event, desc);
	WRITE_ONCE(producer->header->schema_bytes, registry->schema_bytes);
	WRITE_ONCE(producer->header->nr_events, registry->schemas.count);
	/* Pairs with a reader's load of this entry, before it loads the schema. */
	smp_store_release(index, event->offset + 1);
	return id;
}

/* Returns the ID of a @schema in kernel memory, which is the same for the same bytes. */
int ktrace_registry_add(struct ktrace_producer *producer, const void *schema, u32 size)
{
	struct ktrace_entry like = { .key = schema, .size = size }, *found;
	struct ktrace_desc desc;
	int error;

	lockdep_assert_held(&producer->lock);
	like.hash = ktrace_schema_hash(schema, size);
	found = ktrace_table_find(&producer->registry.schemas, &like);
	if (found)
		return container_of(found, struct ktrace_event, entry)->id;
	error = ktrace_schema_unpack(&desc, schema, size);
	return error < 0 ? error : event_create(producer, &like, &desc);
}
