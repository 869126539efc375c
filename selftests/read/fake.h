/* SPDX-License-Identifier: MIT */
/* A producer in KTRACE_DIR whose memory is written by hand, from the ABI alone. */
#ifndef KTRACE_SELFTEST_FAKE_H
#define KTRACE_SELFTEST_FAKE_H

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "common/host.h"
#include "common/abi/layout.h"
#include "common/abi/schema.h"
#include "emit.h"

#define FAKE_WORDS (KTRACE_BLOCK_SIZE / 8)
#define FAKE_TICKS_A_BLOCK ((FAKE_WORDS - KTRACE_BLOCK_HEADER_WORDS) / 3)

enum {
	FAKE_TICK = KTRACE_ID_FIRST,
	FAKE_BEGIN,
	FAKE_CALL,
	FAKE_RETURN,
	FAKE_TEXT
};

/* It has two rings of four blocks, and is dead unless its .fd is locked. */
struct fake {
	int fd;
	struct ktrace_header *header;
	__u32 ring; /* these four go into the next record */
	__u32 identity;
	__u32 tid;
	__u64 time;
	__u64 ticks;
};

static inline void *fake_area(const struct fake *fake, enum ktrace_area_id area)
{
	return (char *)fake->header + fake->header->info.layout.areas[area].offset;
}

static inline __u64 *fake_commit(const struct fake *fake)
{
	return &((struct ktrace_head *)fake_area(fake, KTRACE_AREA_HEADS))[fake->ring].commit;
}

/* The block @ahead blocks after the open one. */
static inline __u64 *fake_block(const struct fake *fake, __u64 ahead)
{
	__u64 number = KTRACE_COMMIT_POSITION(*fake_commit(fake)) / FAKE_WORDS + ahead;

	return (__u64 *)fake_area(fake, KTRACE_AREA_CPU_RINGS) +
	       ((__u64)fake->ring * KTRACE_MIN_BLOCKS + number % KTRACE_MIN_BLOCKS) * FAKE_WORDS;
}

/* @type is that of its one field, "n"; or 0 for none. */
static inline __u32 fake_schema(struct fake *fake, const char *name, __u32 kind, __u8 type)
{
	const struct ktrace_desc desc = {
		"fake", name, "fake.c", "", { "n" }, { type }, .nr_fields = !!type, .kind = kind
	};
	struct ktrace_header *header = fake->header;
	__u32 id = KTRACE_ID_FIRST + header->nr_events++, offset = header->schema_bytes;

	header->schema_bytes += ktrace_schema_pack(
		(char *)fake_area(fake, KTRACE_AREA_SCHEMAS) + offset, KTRACE_MAX_SCHEMA, &desc);
	((__u32 *)fake_area(fake, KTRACE_AREA_INDEX))[id] = offset + 1;
	return id;
}

static inline void fake_name(struct fake *fake, __u32 pid, const char *comm)
{
	struct ktrace_identity *identities = fake_area(fake, KTRACE_AREA_IDENTITIES);

	fake->identity = ++fake->header->nr_identities;
	snprintf(identities[fake->identity].comm, sizeof(identities->comm), "%s", comm);
	identities[fake->identity].pid = pid;
}

/* Its records' times start a second ago, on CLOCK_MONOTONIC. */
static inline struct fake fake_create(__u32 pid)
{
	const struct ktrace_attach_args args = { .budget = 1, .spares = 1 };
	struct fake fake = { .tid = pid, .time = kt_now_ns() - 1000000000 };
	struct ktrace_producer_info info = { .id = pid,
					     .clock = KTRACE_CLOCK_MONOTONIC,
					     .pid = pid,
					     .uid = geteuid(),
					     .comm = "fake",
					     .born.monotonic = fake.time };

	ktrace_layout_plan(&info.layout, &args, 2);
	fake.fd = open(kt_format("%s/%016x.producer", getenv("KTRACE_DIR"), pid),
		       O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fake.fd < 0 || ftruncate(fake.fd, (off_t)info.layout.size))
		kt_die("cannot make a producer");
	fake.header = mmap(NULL, info.layout.size, PROT_READ | PROT_WRITE, MAP_SHARED, fake.fd, 0);
	madvise(fake.header, info.layout.size, MADV_RANDOM);
	fake.header->magic = KTRACE_ABI_MAGIC;
	fake.header->version = KTRACE_ABI_VERSION;
	fake.header->info = info;
	ktrace_host_boot_id(fake.header->boot_id);
	fake_schema(&fake, "tick", KTRACE_KIND_INSTANT, KTRACE_TYPE_UNSIGNED);
	fake_schema(&fake, "work", KTRACE_KIND_BEGIN, 0);
	fake_schema(&fake, "call", KTRACE_KIND_CALL, 0);
	fake_schema(&fake, "return", KTRACE_KIND_RETURN, 0);
	fake_schema(&fake, "text", KTRACE_KIND_INSTANT, KTRACE_TYPE_STRING);
	fake_name(&fake, pid, "worker");
	return fake;
}

static inline void fake_close(const struct fake *fake, size_t size)
{
	munmap(fake->header, size);
	close(fake->fd);
}

/* Writes a record of three words, and returns it. Each is 1 us after the one before. */
static inline __u64 *fake_record(struct fake *fake, __u64 id, __u64 word)
{
	__u64 commit = *fake_commit(fake), *block = fake_block(fake, 0), *record;
	__u64 used = KTRACE_COMMIT_POSITION(commit) % FAKE_WORDS;

	if (KTRACE_BLOCK_HEADER_WORDS + used + 3 > FAKE_WORDS) {
		block[1] = commit;
		fake_block(fake, 1)[0] = block[0] + KTRACE_COMMIT_COUNT(commit);
		block = fake_block(fake, 1);
		commit = (KTRACE_COMMIT_POSITION(commit) - used + FAKE_WORDS)
			 << KTRACE_COMMIT_COUNT_BITS;
		used = 0;
	}
	record = block + KTRACE_BLOCK_HEADER_WORDS + used;
	record[0] = 3 | id << KTRACE_RECORD_EVENT_SHIFT |
		    (__u64)fake->identity << KTRACE_RECORD_IDENTITY_SHIFT |
		    (__u64)fake->tid << KTRACE_RECORD_TID_SHIFT;
	record[1] = fake->time += 1000;
	record[2] = word;
	__atomic_store_n(fake_commit(fake), commit + (3 << KTRACE_COMMIT_COUNT_BITS) + 1,
			 __ATOMIC_RELEASE);
	return record;
}

static inline void fake_ticks(struct fake *fake, __u64 count)
{
	while (count--)
		fake_record(fake, FAKE_TICK, fake->ticks++);
}

static inline __u64 fake_random(__u64 *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return *state ^ *state >> 32;
}

#endif
