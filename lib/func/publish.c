// SPDX-License-Identifier: MIT
/* Appends to KTRACE_AREA_OBJECTS, which forked processes share. */
#include "common/host.h"
#include "func.h"
#include "objects.h"

/* A process that takes longer than this to fill in an entry has died. */
#define PATIENCE_NS 1000000000ULL

static struct ktrace_loaded_object *entry_at(__u32 offset)
{
	return (void *)((char *)ktrace_area(KTRACE_AREA_OBJECTS) + offset);
}

static bool is_size(__u32 size, __u32 room)
{
	return size && !(size % KTRACE_OBJECT_ALIGN) && size <= room;
}

/* Pairs with a reader's load of .object_bytes. */
static void pass(__u32 used, __u32 size)
{
	__atomic_compare_exchange_n(&ktrace_producer.header->object_bytes, &used, used + size,
				    false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

__u32 ktrace_object_publish(const struct ktrace_loaded_object *entry)
{
	__u32 room = ktrace_min(ktrace_producer.layout.areas[KTRACE_AREA_OBJECTS].size,
				KTRACE_OBJECT_OFFSET(KTRACE_MAX_OBJECT_NUMBER));
	const __u32 *used = &ktrace_producer.header->object_bytes;
	__u64 deadline = ktrace_host_time(CLOCK_MONOTONIC_COARSE) + PATIENCE_NS;
	__u32 at, size;

	for (at = 0; entry->size <= room - at; at += size) {
		size = 0;
		if (!ktrace_producer.store->back(KTRACE_AREA_OBJECTS, at, entry->size))
			return 0;
		if (__atomic_compare_exchange_n(&entry_at(at)->size, &size, entry->size, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
			memcpy(entry_at(at), entry, entry->size);
			pass(at, entry->size);
			return KTRACE_OBJECT_NUMBER(at);
		}
		if (!is_size(size, room - at))
			return 0;
		while (__atomic_load_n(used, __ATOMIC_ACQUIRE) <= at &&
		       ktrace_host_time(CLOCK_MONOTONIC_COARSE) < deadline)
			ktrace_func_yield();
		pass(at, size);
		if (size == entry->size && !memcmp(entry_at(at), entry, size))
			return KTRACE_OBJECT_NUMBER(at);
	}
	return 0;
}
