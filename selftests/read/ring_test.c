// SPDX-License-Identifier: MIT
/* The rules for readers, on hand-made rings. */
#include "common/ring.h"
#include "fake.h"

#define BLOCK ((__u64)FAKE_TICKS_A_BLOCK)

TEST(a_wrapped_ring_shows_its_loss_first)
{
	struct fake fake = (emit_prepare(), fake_create(100));
	json_t *events;

	fake_ticks(&fake, 10 * BLOCK + 5);
	events = kt_dump("%s", "");
	EXPECT_EQ(8 * BLOCK, kt_u64(json_array_get(events, 0), "count"));
	EXPECT_TRUE(has_ticks(events, 8 * BLOCK, 10 * BLOCK + 4));
	EXPECT_CONTAINS(kt_must_run("ktrace-dump -e nothing"),
			kt_format("%llu events lost\n", 8 * BLOCK));
}

TEST(the_position_may_wrap)
{
	struct fake fake = (emit_prepare(), fake_create(100));
	json_t *events;

	*fake_commit(&fake) = -(__u64)FAKE_WORDS << KTRACE_COMMIT_COUNT_BITS;
	fake_block(&fake, 0)[0] = 1000;
	fake_ticks(&fake, BLOCK + 5);
	ASSERT_EQ(15, KTRACE_COMMIT_POSITION(*fake_commit(&fake)));
	events = kt_dump("%s", "");
	EXPECT_EQ(1000, count_lost(events));
	EXPECT_TRUE(has_ticks(events, 0, BLOCK + 4));
}

/* All that an aborted sequence may leave: the closing word, the next header, and records. */
TEST(nothing_ahead_of_the_head_is_read)
{
	struct fake fake = (emit_prepare(), fake_create(100));
	struct kt_result result;
	__u64 commit;

	fake_ticks(&fake, 5 * BLOCK + 5);
	commit = *fake_commit(&fake);
	fake_ticks(&fake, BLOCK + 100);
	*fake_commit(&fake) = commit;
	result = kt_run("ktrace-dump --format json");
	EXPECT_STREQ("", result.err);
	EXPECT_TRUE(has_ticks(kt_parse_events(result.out), 3 * BLOCK, 5 * BLOCK + 4));
	EXPECT_EQ(3 * BLOCK, count_lost(kt_parse_events(result.out)));
}

TEST(a_stale_closing_word_closes_nothing)
{
	struct fake fake = (emit_prepare(), fake_create(100));

	fake_ticks(&fake, 5);
	fake_block(&fake, 0)[1] = *fake_commit(&fake);
	fake_ticks(&fake, 5);
	EXPECT_TRUE(has_ticks(kt_dump("%s", ""), 0, 9));
}

TEST(a_file_that_is_cut_under_a_reader_harms_no_other)
{
	struct fake cut = (emit_prepare(), fake_create(100)), whole = fake_create(101);
	struct kt_process dump;
	struct kt_result result;

	flock(cut.fd, LOCK_EX);
	flock(whole.fd, LOCK_EX);
	fake_record(&cut, FAKE_BEGIN, 1);
	dump = kt_start("exec ktrace-dump -f");
	ASSERT_TRUE(kt_wait_output(&dump, "fake:work"));
	ASSERT_EQ(0, ftruncate(cut.fd, 4096));
	whole.time = kt_now_ns();
	fake_ticks(&whole, 1);
	ASSERT_TRUE(kt_wait_output(&dump, "fake:tick"));
	kill(dump.pid, SIGTERM);
	result = kt_finish(&dump);
	EXPECT_EQ(0, result.status);
	EXPECT_CONTAINS(result.err,
			"fake (pid 100) is not recorded whole: its file has been cut short");

	result = kt_run("ktrace-dump");
	EXPECT_EQ(0, result.status);
	EXPECT_CONTAINS(result.out, "fake:tick");
	EXPECT_STRNE("", result.err);
}

TEST(unclaimed_records_are_lost_too)
{
	struct fake fake = (emit_prepare(), fake_create(100));
	json_t *events;

	fake_ticks(&fake, 2);
	fake.header->unclaimed = 7;
	fake.header->unclaimed_time = fake.time - 500;
	events = kt_dump("%s", "");
	ASSERT_EQ(3, json_array_size(events));
	EXPECT_EQ(7, kt_int(json_array_get(events, 1), "count"));
}

/* A writer that moves on at random between any two reads, and scribbles ahead as it does. */
struct race {
	struct ktrace_ring_reader reader;
	struct fake fake;
	__u64 random;
	__u64 next;
	__u64 wrong;
	bool writes;
};

static void write_some(struct race *race)
{
	__u64 choice = fake_random(&race->random);

	if (race->writes && choice & 1)
		fake_ticks(&race->fake, (choice >> 8) % (choice & 6 ? 20 : 3 * BLOCK));
	memset(fake_block(&race->fake, 1), 0x5a, KTRACE_BLOCK_SIZE);
}

static void race_read(struct ktrace_ring_reader *reader, void *to, size_t size, __u64 offset)
{
	struct race *race = (struct race *)reader;
	size_t part = fake_random(&race->random) % (size / 8) * 8;

	write_some(race);
	memcpy(to, (char *)race->fake.header + offset, part);
	write_some(race);
	memcpy((char *)to + part, (char *)race->fake.header + offset + part, size - part);
}

static int race_take(struct ktrace_ring_reader *reader, struct ktrace_item_piece *piece,
		     const __u64 *words)
{
	struct race *race = (struct race *)reader;
	size_t i;

	race->next += piece->lost;
	race->wrong += piece->sequence != race->next || piece->words != 3 * piece->count;
	for (i = 0; i < piece->count; i++)
		race->wrong += words[3 * i + 2] != race->next++;
	return 0;
}

TEST(a_copy_that_was_overtaken_is_thrown_away)
{
	static __u64 buffer[2 * FAKE_WORDS];
	struct race race = { .fake = (emit_prepare(), fake_create(100)), .writes = true };
	struct ktrace_ring_cursor cursor = { 0 };
	int look;

	race.reader = (struct ktrace_ring_reader){
		&race.fake.header->info.layout, race_read, race_take, buffer, sizeof(buffer), false
	};
	*fake_commit(&race.fake) = -2000ULL * FAKE_WORDS << KTRACE_COMMIT_COUNT_BITS;
	fake_ticks(&race.fake, 4 * BLOCK);
	for (look = 0; look < 20000; look++) {
		write_some(&race);
		race.writes = look < 19999;
		ktrace_ring_copy(&race.reader, 0, &cursor, *fake_commit(&race.fake));
	}
	EXPECT_LT(4000 * BLOCK, race.fake.ticks);
	EXPECT_EQ(race.fake.ticks, race.next);
	EXPECT_EQ(0, race.wrong);
	EXPECT_FALSE(race.reader.damaged);
}

TEST_HARNESS_MAIN
