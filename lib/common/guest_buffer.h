/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The buffer of the freestanding recorder. Only the guest writes it. It starts on a page and holds,
 * in order: the header, a head for each CPU, the index, the schemas and, from the next page on, a
 * ring for each CPU. Rings, records and schemas are those of <linux/ktrace.h>.
 */
#ifndef KTRACE_COMMON_GUEST_BUFFER_H
#define KTRACE_COMMON_GUEST_BUFFER_H

#include <linux/ktrace.h>

#define KTRACE_GUEST_MAGIC 0x0a74736575676b89ULL /* "\x89kguest\n" */
#define KTRACE_GUEST_VERSION 1
#define KTRACE_GUEST_PAGE 4096 /* also the size of a block */
#define KTRACE_GUEST_MAX_CPUS 4096
#define KTRACE_GUEST_MAX_RING_BYTES (1ULL << 30) /* of all rings together */
#define KTRACE_GUEST_MAX_SCHEMA_BYTES (1U << 20)

/* The index has a __u32 for this many bytes of schemas, which no schema is smaller than. */
#define KTRACE_GUEST_BYTES_PER_ID 32

/* These two have no schema. Each adds the function's address, or one inside it. */
#define KTRACE_GUEST_ID_CALL 2
#define KTRACE_GUEST_ID_RETURN 3

#define KTRACE_GUEST_HEADER_DUMP (1U << 0) /* a copy, which a search of memory passes over */
#define KTRACE_GUEST_HEADER_TASKS (1U << 1) /* a record's tid is a task, not its CPU */
#define KTRACE_GUEST_HEADER_ENTRY_ONLY (1U << 2) /* calls have no returns */

struct ktrace_guest_header {
	__u64 magic; /* stored last */
	__u32 version;
	__u32 flags;
	__u32 cpus;
	__u32 blocks; /* in each ring */
	__u32 schema_bytes;
	__u32 tsc_khz; /* 0 if unknown */
	__u64 anchor; /* where ktrace_guest_init() is at run time */
	__u64 strays; /* records dropped because their CPU has no ring */
	__u64 started; /* the TSC at ktrace_guest_init() */
	__u64 reserved;
};

struct ktrace_guest_head {
	__u64 commit; /* as in struct ktrace_head */
	__u32 claim; /* non-zero while a record is being written */
	__u32 full; /* the ring has stopped for good */
	__u64 records; /* taken so far */
	__u64 dropped; /* records that the ring never took */
	__u64 dropped_after; /* .records at the last such drop */
	__u64 reserved[3];
};

/* By event ID less KTRACE_ID_FIRST: 1 + its schema's offset, or 0 until that is whole. */
static inline __u64 ktrace_guest_index_offset(const struct ktrace_guest_header *header)
{
	return sizeof(*header) + (__u64)header->cpus * sizeof(struct ktrace_guest_head);
}

static inline __u32 ktrace_guest_ids(const struct ktrace_guest_header *header)
{
	return header->schema_bytes / KTRACE_GUEST_BYTES_PER_ID;
}

static inline __u64 ktrace_guest_schemas_offset(const struct ktrace_guest_header *header)
{
	return ktrace_guest_index_offset(header) + ktrace_guest_ids(header) * sizeof(__u32);
}

/* With @cpu equal to .cpus, where the rings end. */
static inline __u64 ktrace_guest_ring_offset(const struct ktrace_guest_header *header, __u32 cpu)
{
	__u64 before = ktrace_guest_schemas_offset(header) + header->schema_bytes;

	return ((before + KTRACE_GUEST_PAGE - 1) / KTRACE_GUEST_PAGE +
		(__u64)cpu * header->blocks) *
	       KTRACE_GUEST_PAGE;
}

#endif
