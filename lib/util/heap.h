/* SPDX-License-Identifier: MIT */
/* Items by time, the oldest first. Equal times keep the order in which they were pushed. */
#ifndef KTRACE_UTIL_HEAP_H
#define KTRACE_UTIL_HEAP_H

#include "map.h"

struct ktrace_heap_entry {
	__u64 time;
	__u64 turn;
	void *item;
};

/* Zeroed, it is empty. */
struct ktrace_heap {
	struct ktrace_heap_entry *entries;
	size_t count;
	size_t room;
	__u64 turns;
};

int ktrace_heap_push(struct ktrace_heap *heap, __u64 time, void *item);
/* NULL if it is empty. */
void *ktrace_heap_pop(struct ktrace_heap *heap);
/* @release may be NULL. */
void ktrace_heap_clear(struct ktrace_heap *heap, void (*release)(void *item));

#endif
