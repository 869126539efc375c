/* SPDX-License-Identifier: MIT */
/* Containers. Zeroed, each is empty; none owns what its pointers point to. */
#ifndef KTRACE_UTIL_MAP_H
#define KTRACE_UTIL_MAP_H

#include "common/abi/base.h"

/* Pointers by index, NULL where none was set. */
struct ktrace_array {
	void **items;
	size_t count;
	size_t room;
};

int ktrace_array_set(struct ktrace_array *array, size_t index, void *item);
void ktrace_array_clear(struct ktrace_array *array, void (*release)(void *item));

static inline void *ktrace_array_get(const struct ktrace_array *array, size_t index)
{
	return index < array->count ? array->items[index] : NULL;
}

static inline int ktrace_array_add(struct ktrace_array *array, void *item)
{
	return ktrace_array_set(array, array->count, item);
}

/* Pointers other than NULL, by a 64-bit key. */
struct ktrace_map_slot {
	__u64 key;
	void *value;
};

struct ktrace_map {
	struct ktrace_map_slot *slots;
	size_t count;
	size_t room; /* 0 or a power of two */
};

int ktrace_map_set(struct ktrace_map *map, __u64 key, void *value);
void *ktrace_map_remove(struct ktrace_map *map, __u64 key);
void ktrace_map_clear(struct ktrace_map *map, void (*release)(void *value));

static inline size_t ktrace_map_first_slot(const struct ktrace_map *map, __u64 key)
{
	return ((key ^ key >> 32) * 0x9e3779b97f4a7c15ULL >> 32) & (map->room - 1);
}

static inline void *ktrace_map_get(const struct ktrace_map *map, __u64 key)
{
	size_t at;

	if (!map->room)
		return NULL;
	for (at = ktrace_map_first_slot(map, key); map->slots[at].value;
	     at = (at + 1) & (map->room - 1))
		if (map->slots[at].key == key)
			return map->slots[at].value;
	return NULL;
}

/* Bytes that grow at the end. */
struct ktrace_buffer {
	__u8 *data;
	size_t length;
	size_t room;
};

/* Returns room for @size more bytes, not yet counted in .length, or NULL. */
void *ktrace_buffer_reserve(struct ktrace_buffer *bytes, size_t size);
int ktrace_buffer_add(struct ktrace_buffer *bytes, const void *data, size_t size);
void ktrace_buffer_clear(struct ktrace_buffer *bytes);

#endif
