// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "map.h"

int ktrace_array_set(struct ktrace_array *array, size_t index, void *item)
{
	if (index >= array->room) {
		size_t room = ktrace_max(ktrace_max(2 * array->room, index + 1), 8);
		void **items = reallocarray(array->items, room, sizeof(*items));

		if (!items)
			return -ENOMEM;
		array->items = items;
		array->room = room;
	}
	while (array->count <= index)
		array->items[array->count++] = NULL;
	array->items[index] = item;
	return 0;
}

void ktrace_array_clear(struct ktrace_array *array, void (*release)(void *item))
{
	size_t i;

	for (i = 0; release && i < array->count; i++) {
		if (array->items[i])
			release(array->items[i]);
	}
	free(array->items);
	memset(array, 0, sizeof(*array));
}

static struct ktrace_map_slot *find_slot(const struct ktrace_map *map, __u64 key)
{
	size_t at = ktrace_map_first_slot(map, key);

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & (map->room - 1);
	return &map->slots[at];
}

static int grow(struct ktrace_map *map)
{
	struct ktrace_map old = *map;
	size_t i;

	map->room = old.room ? 2 * old.room : 16;
	map->slots = calloc(map->room, sizeof(*map->slots));
	if (!map->slots) {
		*map = old;
		return -ENOMEM;
	}
	for (i = 0; i < old.room; i++) {
		if (old.slots[i].value)
			*find_slot(map, old.slots[i].key) = old.slots[i];
	}
	free(old.slots);
	return 0;
}

int ktrace_map_set(struct ktrace_map *map, __u64 key, void *value)
{
	struct ktrace_map_slot *slot;

	if (2 * map->count >= map->room && grow(map))
		return -ENOMEM;
	slot = find_slot(map, key);
	map->count += !slot->value;
	slot->key = key;
	slot->value = value;
	return 0;
}

/* Returns what was there. Later slots of the run move up, so no lookup meets a gap. */
void *ktrace_map_remove(struct ktrace_map *map, __u64 key)
{
	void *value = ktrace_map_get(map, key);
	size_t mask = map->room - 1, gap, at;

	if (!value)
		return NULL;
	gap = find_slot(map, key) - map->slots;
	for (at = (gap + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		if (((at - ktrace_map_first_slot(map, map->slots[at].key)) & mask) >=
		    ((at - gap) & mask)) {
			map->slots[gap] = map->slots[at];
			gap = at;
		}
	}
	map->slots[gap].value = NULL;
	map->count--;
	return value;
}

void ktrace_map_clear(struct ktrace_map *map, void (*release)(void *value))
{
	size_t i;

	for (i = 0; release && i < map->room; i++) {
		if (map->slots[i].value)
			release(map->slots[i].value);
	}
	free(map->slots);
	memset(map, 0, sizeof(*map));
}

void *ktrace_buffer_reserve(struct ktrace_buffer *bytes, size_t size)
{
	if (!bytes->data || size > bytes->room - bytes->length) {
		size_t room = ktrace_max(ktrace_max(2 * bytes->room, bytes->length + size), 64);
		__u8 *data = realloc(bytes->data, room);

		if (!data)
			return NULL;
		bytes->data = data;
		bytes->room = room;
	}
	return bytes->data + bytes->length;
}

int ktrace_buffer_add(struct ktrace_buffer *bytes, const void *data, size_t size)
{
	void *to = ktrace_buffer_reserve(bytes, size);

	if (!to)
		return -ENOMEM;
	if (size)
		memcpy(to, data, size);
	bytes->length += size;
	return 0;
}

void ktrace_buffer_clear(struct ktrace_buffer *bytes)
{
	free(bytes->data);
	memset(bytes, 0, sizeof(*bytes));
}
