/* SPDX-License-Identifier: MIT */
/*
 * Steps through the entries of a page of the kernel's ring buffer (kernel/trace/ring_buffer.c). An
 * entry is a record, padding, or a correction of the time, and says how long after the last it came.
 */
#ifndef KTRACE_READ_KERNEL_ENTRIES_H
#define KTRACE_READ_KERNEL_ENTRIES_H

#include "formats.h"

/* A page starts with its time, and a long with the length of its entries and these flags. */
#define KTRACE_PAGE_LOST (1ULL << 31)
#define KTRACE_PAGE_COUNTED (1ULL << 30) /* a long after the entries says how many were lost */
#define KTRACE_PAGE_LENGTH_MASK (KTRACE_PAGE_COUNTED - 1)

/* An entry starts with a word: its type in 5 bits, and the time since the last one in the others. */
#define KTRACE_ENTRY_DELTA_BITS 27
#define KTRACE_ENTRY_STAMP_BITS 59

/* The types between the first two are the length of a record, in words. */
enum {
	KTRACE_ENTRY_LONG_RECORD = 0, /* the next word has its length */
	KTRACE_ENTRY_PADDING = 29,
	KTRACE_ENTRY_TIME_EXTEND = 30,
	KTRACE_ENTRY_TIME_STAMP = 31,
};

/* Every kernel starts a record with a 16-bit ID, a byte of flags, another byte and a 32-bit tid. */
#define KTRACE_KERNEL_COMMON_SIZE 8
#define KTRACE_KERNEL_FLAGS_OFFSET 2
#define KTRACE_KERNEL_TID_OFFSET 4

struct ktrace_kernel_entries {
	const __u8 *at;
	const __u8 *end;
	__u64 time; /* that the entry at .at counts from */
};

/*
 * Takes entries up to and with the next record, and sets all of @record but .cpu. Returns 1, 0 at
 * the end, or -EBADMSG for an entry that makes no sense, which is then the end.
 */
static __always_inline int ktrace_kernel_next_record(struct ktrace_kernel_entries *entries,
						     bool big_endian,
						     struct ktrace_kernel_record *record)
{
	while (entries->at != entries->end) {
		const __u8 *entry = entries->at;
		size_t left = entries->end - entry, head = 4;
		__u32 first = left < 4 ? 0 : ktrace_kernel_word(entry, 4, big_endian);
		__u32 type = big_endian ? first >> KTRACE_ENTRY_DELTA_BITS : first % 32;
		__u64 delta = big_endian ? first % (1U << KTRACE_ENTRY_DELTA_BITS) : first / 32;
		__u64 length = 4 + 4 * type;

		if (type == KTRACE_ENTRY_LONG_RECORD || type >= KTRACE_ENTRY_PADDING) {
			__u64 second = left < 8 ? 0 : ktrace_kernel_word(entry + 4, 4, big_endian);

			head = 8;
			length = type > KTRACE_ENTRY_PADDING ? 8 : (4 + second + 3) / 4 * 4;
			if (type == KTRACE_ENTRY_PADDING && !delta)
				length = left;
			if (type == KTRACE_ENTRY_LONG_RECORD && length < head)
				length = UINT64_MAX;
			if (type > KTRACE_ENTRY_PADDING)
				delta |= second << KTRACE_ENTRY_DELTA_BITS;
			if (type == KTRACE_ENTRY_TIME_STAMP)
				entries->time &= ~0ULL << KTRACE_ENTRY_STAMP_BITS;
		}
		if (length > left) {
			entries->at = entries->end;
			return -EBADMSG;
		}
		entries->time += delta;
		entries->at += length;
		if (type < KTRACE_ENTRY_PADDING) {
			record->data = entry + head;
			record->size = length - head;
			record->ts = entries->time;
			return 1;
		}
	}
	return 0;
}

#endif
