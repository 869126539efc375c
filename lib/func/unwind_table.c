// SPDX-License-Identifier: MIT
/* Finds a function's start in .eh_frame_hdr, which is in memory even when the file is stripped. */
#include "objects.h"

/* Version 1; .eh_frame's address as pcrel sdata4, the count as udata4, rows as datarel sdata4. */
#define USUAL_HEADER 0x3b031b01

struct row {
	__s32 start;
	__s32 entry;
};

/* The start of an entry of .eh_frame, with the addresses encoded as compilers do. */
struct frame_entry {
	__u32 length;
	__u32 common;
	__s32 start;
	__u32 size;
};

uintptr_t ktrace_object_body(const struct ktrace_object *object, uintptr_t address, size_t *size)
{
	const __s32 *header = object ? object->unwind_header : NULL;
	uintptr_t base = (uintptr_t)header, start;
	const struct frame_entry *entry;
	const struct row *rows;
	__u32 low = 0, high;

	if (!header || header[0] != USUAL_HEADER)
		return 0;
	rows = (const struct row *)(header + 3);
	for (high = header[2]; low < high;) {
		__u32 middle = low + (high - low) / 2;

		if (base + rows[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return 0;
	start = base + rows[low - 1].start;
	entry = (const struct frame_entry *)(base + rows[low - 1].entry);
	if ((uintptr_t)&entry->start + entry->start != start || address - start >= entry->size)
		return 0;
	if (size)
		*size = entry->size;
	return start;
}
