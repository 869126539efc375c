/* SPDX-License-Identifier: MIT */
/* Small things that all parts of the analysis use. */
#ifndef KTRACE_ANALYSIS_BASE_H
#define KTRACE_ANALYSIS_BASE_H

#include <stdio.h>
#include <stdlib.h>

#include <ktrace/read.h>

#include "util/map.h"

struct analysis;

/* An analysis cannot go on without memory. A program may define this; the default aborts. */
__attribute__((noreturn)) void analysis_out_of_memory(void);

static inline void *analysis_need(void *memory)
{
	if (!memory)
		analysis_out_of_memory();
	return memory;
}

#define analysis_new(type) ((type *)analysis_need(calloc(1, sizeof(type))))

static inline void analysis_map_set(struct ktrace_map *map, __u64 key, void *value)
{
	if (ktrace_map_set(map, key, value))
		analysis_out_of_memory();
}

static inline void analysis_array_set(struct ktrace_array *array, size_t index, void *item)
{
	if (ktrace_array_set(array, index, item))
		analysis_out_of_memory();
}

static inline void analysis_array_add(struct ktrace_array *array, void *item)
{
	analysis_array_set(array, array->count, item);
}

static inline void analysis_array_sort(struct ktrace_array *array,
				       int (*compare)(const void *, const void *))
{
	if (array->count)
		qsort(array->items, array->count, sizeof(*array->items), compare);
}

/* Time goes back only from one boot to the next. */
static inline __u64 analysis_elapsed(__u64 from, __u64 to)
{
	return to > from ? to - from : 0;
}

/* For qsort(): the greater first. */
static inline int analysis_descending(__u64 a, __u64 b)
{
	return (a < b) - (a > b);
}

/* One to one, and spreads every bit. */
static inline __u64 analysis_mix(__u64 n)
{
	n = (n ^ n >> 31) * 0x9e3779b97f4a7c15ULL;
	n = (n ^ n >> 29) * 0xd6e8feb86659fd93ULL;
	return n ^ n >> 32;
}

/* The reader's filters did not choose it: it is followed for what it tells, and not counted. */
static inline bool analysis_is_background(const struct ktrace_read_event *event)
{
	return event->flags & (KTRACE_READ_OTHER_VM | KTRACE_READ_OTHER_VALUES);
}

/* The field's index, or -1. */
static inline int analysis_find_field(const struct ktrace_read_type *type, const char *name)
{
	__u32 i;

	for (i = 0; i < type->nr_fields; i++) {
		if (!strcmp(type->fields[i].name, name))
			return (int)i;
	}
	return -1;
}

#endif
