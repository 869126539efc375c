// SPDX-License-Identifier: MIT
#include "pack.h"

/* A slot remembers the last record that had some header. */
#define SLOTS 128
#define NEW_HEADER 0x80

static const __u64 zeros[512];

static inline __u8 *put_differences(__u8 *at, const __u64 *record, const __u64 *last, __u32 size,
				    __u64 time)
{
	__u32 i;

	at = ktrace_zigzag_put(at, record[1] - time);
	for (i = 2; i < size; i++)
		at = ktrace_zigzag_put(at, record[i] - last[i]);
	return at;
}

size_t ktrace_pack(__u8 *to, const struct ktrace_item_piece *piece, const __u64 *words)
{
	const __u64 *record = words, *end = words + piece->words, *slots[SLOTS] = { 0 };
	const __u8 *limit = to + (size_t)piece->words * 8;
	__u64 time = piece->time;
	__u8 *at = to;

	while (record < end && at < limit) {
		__u64 header = record[0];
		__u32 size = KTRACE_RECORD_WORDS(header);
		__u32 slot = header * 0x9e3779b97f4a7c15ULL >> 57;
		const __u64 *last = slots[slot];

		if (size < 2 || size > end - record)
			return 0;
		if (last && last[0] == header) {
			*at++ = slot;
		} else {
			*at++ = slot | NEW_HEADER;
			memcpy(at, &header, 8);
			at += 8;
			last = zeros;
		}
		at = put_differences(at, record, last, size, time);
		/* A flood is one site's, and its next record need not be looked for. */
		while (end - record >= 2 * size && record[size] == header && at < limit) {
			*at++ = slot;
			at = put_differences(at, record + size, record, size, record[1]);
			record += size;
		}
		time = record[1];
		slots[slot] = record;
		record += size;
	}
	return at < limit ? at - to : 0;
}

__u32 ktrace_unpack(__u64 *words, const struct ktrace_item_piece *piece, const __u8 *from,
		    size_t length)
{
	struct ktrace_scan scan = { .at = from, .end = from + length };
	__u64 *record = words, *end = words + piece->words, time = piece->time;
	const __u64 *slots[SLOTS] = { 0 };

	while (scan.at < scan.end) {
		__u32 tag = *scan.at++, size, i;
		const __u64 *last = tag & NEW_HEADER ? zeros : slots[tag];
		const void *found = tag & NEW_HEADER ? ktrace_scan_bytes(&scan, 8) : last;
		__u64 header;

		if (!found)
			break;
		memcpy(&header, found, 8);
		size = KTRACE_RECORD_WORDS(header);
		if (size < 2 || size > end - record)
			break;
		time += ktrace_zigzag_get(&scan);
		record[0] = header;
		record[1] = time;
		for (i = 2; i < size; i++)
			record[i] = last[i] + ktrace_zigzag_get(&scan);
		if (scan.failed)
			break;
		slots[tag % SLOTS] = record;
		record += size;
	}
	return record - words;
}
