// SPDX-License-Identifier: MIT
/* Reading producers, living and dead, and the budgets for the dead. */
/* ktrace-test: guest */
#include <pthread.h>

#include "abi.h"
#include "harness.h"

static uint64_t area_offset(const struct ktrace_producer_info *info, int area)
{
	return info->layout.areas[area].offset;
}

/* What kt_fill() wrote at @at, or -errno. */
static int64_t ring_word(int reader, const struct ktrace_producer_info *info, uint64_t at)
{
	int64_t word;
	ssize_t size = kt_pread(reader, &word, 8, area_offset(info, KTRACE_AREA_CPU_RINGS) + at);

	return size < 0 ? size : word;
}

static bool is_kept(int device, uint64_t id)
{
	return kt_listed(device, id, NULL);
}

TEST(holes_read_as_zeros_and_take_no_memory)
{
	int device = kt_device();
	struct kt_producer producer = kt_attach(device, KT_MIB);
	int reader = kt_open_reader(device, producer.info.id);
	uint64_t rings = area_offset(&producer.info, KTRACE_AREA_CPU_RINGS);
	uint64_t size = producer.info.layout.size;
	static char copy[KT_MIB];

	producer.memory[rings + 8191] = 5;
	memset(copy, 1, sizeof(copy));
	ASSERT_EQ(KT_MIB, kt_pread(reader, copy, KT_MIB, rings - 4096));
	EXPECT_EQ(2 * 4096, kt_resident(device, producer.info.id));
	EXPECT_EQ(0, memcmp(copy, producer.memory + rings - 4096, KT_MIB));
	EXPECT_EQ(3, kt_pread(reader, copy, 100, size - 3));
	EXPECT_EQ(0, kt_pread(reader, copy, 100, size));
	EXPECT_EQ(0, kt_pread(reader, copy, 100, 1ULL << 62));
	EXPECT_EQ(-EFAULT, kt_pread(reader, NULL, 100, 0));
	EXPECT_EQ((off_t)size, lseek(reader, 0, SEEK_END));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 4096, PROT_READ, MAP_SHARED, reader, 0));
}

TEST(any_offset_and_length_reads_right)
{
	int device = kt_device();
	struct kt_producer producer = kt_attach(device, 0);
	int reader = kt_open_reader(device, producer.info.id);
	uint64_t base = area_offset(&producer.info, KTRACE_AREA_OBJECTS);
	char copy[5000];

	for (int i = 0; i < 16384; i++)
		producer.memory[base + i] = (char)(i % 251);
	for (uint64_t at = base + 4085; at < base + 4105; at++) {
		for (size_t size = 1; size < sizeof(copy); size = 2 * size + 1) {
			ASSERT_EQ((ssize_t)size, kt_pread(reader, copy, size, at));
			ASSERT_EQ(0, memcmp(copy, producer.memory + at, size));
		}
	}
}

static void *flip(void *word)
{
	for (uint64_t value = 0;; value = ~value)
		__atomic_store_n((uint64_t *)word, value, __ATOMIC_RELAXED);
	return NULL;
}

TEST(a_commit_word_is_never_torn)
{
	int device = kt_device();
	struct kt_producer producer = kt_attach(device, 0);
	int reader = kt_open_reader(device, producer.info.id);
	uint64_t at = area_offset(&producer.info, KTRACE_AREA_HEADS), word, last = 0;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, flip, producer.memory + at));
	for (int reads = 0, changes = 0; reads < 5000 || changes < 10; reads++) {
		ASSERT_EQ(8, kt_pread(reader, &word, 8, at));
		ASSERT_TRUE(!word || !~word);
		changes += word != last;
		last = word;
	}
}

TEST(only_the_filters_can_be_written)
{
	int device = kt_device();
	struct kt_producer producer = kt_attach(device, 0);
	int reader = kt_open_reader(device, producer.info.id);
	struct ktrace_area area = producer.info.layout.areas[KTRACE_AREA_FILTERS];
	const off_t outside[] = { 0, area.offset - 1, area.offset + area.size - 3 };

	EXPECT_EQ(4, pwrite(reader, "abc", 4, area.offset + 4094));
	EXPECT_STREQ("abc", producer.memory + area.offset + 4094);
	EXPECT_EQ(4, pwrite(reader, "abc", 4, area.offset + area.size - 4));
	for (size_t i = 0; i < ARRAY_SIZE(outside); i++) {
		EXPECT_EQ(-1, pwrite(reader, "abc", 4, outside[i]));
		EXPECT_EQ(EPERM, errno);
	}
	kt_detach(&producer);
	EXPECT_EQ(-1, pwrite(reader, "abc", 4, area.offset));
	EXPECT_EQ(ESRCH, errno);
}

TEST(a_killed_program_stays_readable_until_forgotten)
{
	int device = kt_device(), reader;
	struct kt_holder holder = kt_hold(device, 0, 0);
	struct ktrace_header header;

	kt_holder_fill(&holder, KT_MIB);
	kt_holder_kill(&holder);
	reader = kt_open_reader(device, holder.id);
	ASSERT_EQ(sizeof(header), kt_pread(reader, &header, sizeof(header), 0));
	EXPECT_EQ(1, header.nr_events);
	EXPECT_EQ(KTRACE_PRODUCER_DEAD, header.info.flags);
	for (uint64_t at = 0; at < KT_MIB; at += 4096)
		ASSERT_EQ((int64_t)at + 1, ring_word(reader, &holder.info, at));
	EXPECT_EQ(kt_resident(device, holder.id), kt_status(device).dead_bytes);

	ASSERT_EQ(0, kt_forget(device, holder.id));
	EXPECT_EQ(-ESTALE, ring_word(reader, &holder.info, 0));
	EXPECT_EQ(-ENOENT, kt_open_reader(device, holder.id));
	EXPECT_EQ(0, kt_status(device).dead_bytes);
}

TEST(the_oldest_go_first_and_an_oversized_one_takes_none_along)
{
	int device = kt_device();
	uint64_t ids[4], evicted = kt_status(device).evicted;

	kt_parameter("user_dead_mb", "3");
	for (int i = 0; i < 3; i++)
		ids[i] = kt_leave_dead(device, 0, KT_MIB);
	ids[3] = kt_leave_dead(device, 0, 3 * KT_MIB);
	EXPECT_FALSE(is_kept(device, ids[0]));
	EXPECT_TRUE(is_kept(device, ids[1]));
	EXPECT_TRUE(is_kept(device, ids[2]));
	EXPECT_LT(kt_resident(device, ids[3]), KT_MIB);
	EXPECT_EQ(evicted + 1, kt_status(device).evicted);
}

TEST(a_reader_can_drain_what_is_too_large_to_keep)
{
	int device = kt_device();
	struct kt_holder holder = kt_hold(device, 0, 0);
	int reader = kt_open_reader(device, holder.id);

	kt_parameter("user_dead_mb", "1");
	kt_holder_fill(&holder, 2 * KT_MIB);
	kt_holder_kill(&holder);
	EXPECT_TRUE(is_kept(device, kt_leave_dead(device, 0, 0)));
	EXPECT_EQ(KT_MIB + 1, ring_word(reader, &holder.info, KT_MIB));
	close(reader);
	EXPECT_TRUE(KT_WAIT_FOR(kt_resident(device, holder.id) < KT_MIB));
}

TEST(a_newer_one_waits_for_the_room_of_one_being_read)
{
	int device = kt_device(), reader;
	uint64_t old, newer;

	kt_parameter("user_dead_mb", "2");
	old = kt_leave_dead(device, 0, KT_MIB);
	reader = kt_open_reader(device, old);
	newer = kt_leave_dead(device, 0, KT_MIB);
	EXPECT_TRUE(is_kept(device, old));
	EXPECT_LE(kt_status(device).dead_bytes, 2 * KT_MIB);
	close(reader);
	EXPECT_TRUE(KT_WAIT_FOR(!is_kept(device, old)));
	EXPECT_TRUE(is_kept(device, newer));
}

TEST(grace_ends)
{
	int device = kt_device();
	struct kt_holder holder = kt_hold(device, 0, 0);
	int reader = kt_open_reader(device, holder.id);

	kt_parameter("user_dead_mb", "0");
	kt_parameter("grace_seconds", "1");
	kt_holder_kill(&holder);
	EXPECT_TRUE(KT_WAIT_FOR(ring_word(reader, &holder.info, 0) == -ESTALE));
}

TEST_HARNESS_MAIN
