/* SPDX-License-Identifier: MIT */
/* Small things that all parts of the report use. Running out of memory ends the program. */
#ifndef KTRACE_REPORT_BASE_H
#define KTRACE_REPORT_BASE_H

#include <ktrace/read.h>

#include "cli.h"
#include "read/map.h"

#define report_new(type) ((type *)cli_need(calloc(1, sizeof(type))))

static inline void report_map_set(struct ktrace_map *map, __u64 key, void *value)
{
	if (ktrace_map_set(map, key, value))
		cli_need(NULL);
}

static inline void report_array_set(struct ktrace_array *array, size_t index, void *item)
{
	if (ktrace_array_set(array, index, item))
		cli_need(NULL);
}

static inline void report_array_add(struct ktrace_array *array, void *item)
{
	report_array_set(array, array->count, item);
}

static inline void report_array_sort(struct ktrace_array *array,
				     int (*compare)(const void *, const void *))
{
	if (array->count)
		qsort(array->items, array->count, sizeof(*array->items), compare);
}

/* Time goes back only from one boot to the next. */
static inline __u64 report_elapsed(__u64 from, __u64 to)
{
	return to > from ? to - from : 0;
}

/* For qsort(): the greater first. */
static inline int report_descending(__u64 a, __u64 b)
{
	return (a < b) - (a > b);
}

/* One to one, and spreads every bit. */
static inline __u64 report_mix(__u64 n)
{
	n = (n ^ n >> 31) * 0x9e3779b97f4a7c15ULL;
	n = (n ^ n >> 29) * 0xd6e8feb86659fd93ULL;
	return n ^ n >> 32;
}

/* The field's index, or -1. */
static inline int report_find_field(const struct ktrace_read_type *type, const char *name)
{
	__u32 i;

	for (i = 0; i < type->nr_fields; i++) {
		if (!strcmp(type->fields[i].name, name))
			return (int)i;
	}
	return -1;
}

#endif
