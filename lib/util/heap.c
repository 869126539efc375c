// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "heap.h"

static bool is_before(const struct ktrace_heap_entry *a, const struct ktrace_heap_entry *b)
{
	return a->time < b->time || (a->time == b->time && a->turn < b->turn);
}

int ktrace_heap_push(struct ktrace_heap *heap, __u64 time, void *item)
{
	const struct ktrace_heap_entry entry = { time, heap->turns++, item };
	size_t at = heap->count;

	if (heap->count == heap->room) {
		size_t room = 2 * heap->room + 8;
		void *entries = reallocarray(heap->entries, room, sizeof(entry));

		if (!entries)
			return -ENOMEM;
		heap->entries = entries;
		heap->room = room;
	}
	for (; at && is_before(&entry, &heap->entries[(at - 1) / 2]); at = (at - 1) / 2)
		heap->entries[at] = heap->entries[(at - 1) / 2];
	heap->entries[at] = entry;
	heap->count++;
	return 0;
}

void *ktrace_heap_pop(struct ktrace_heap *heap)
{
	struct ktrace_heap_entry *entries = heap->entries, *last;
	size_t at = 0, child;
	void *item;

	if (!heap->count)
		return NULL;
	item = entries[0].item;
	last = &entries[--heap->count];
	for (; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count && is_before(&entries[child + 1], &entries[child]);
		if (!is_before(&entries[child], last))
			break;
		entries[at] = entries[child];
	}
	entries[at] = *last;
	return item;
}

void ktrace_heap_clear(struct ktrace_heap *heap, void (*release)(void *item))
{
	while (release && heap->count)
		release(heap->entries[--heap->count].item);
	free(heap->entries);
	memset(heap, 0, sizeof(*heap));
}
