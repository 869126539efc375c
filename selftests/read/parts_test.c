// SPDX-License-Identifier: MIT
/* The reading library's parts, each alone. */
#include "fake.h"
#include "read/clock.h"
#include "read/spans.h"
#include "read/file/pack.h"
#include "util/spill.h"

TEST(the_checksum_is_crc32c)
{
	EXPECT_EQ(0xe3069283, ktrace_crc32c(0, "123456789", 9));
	EXPECT_EQ(0xe3069283, ktrace_crc32c(ktrace_crc32c(0, "1234", 4), "56789", 5));
}

TEST(packing_loses_nothing)
{
	static __u64 words[KTRACE_PIECE_MAX_WORDS], again[KTRACE_PIECE_MAX_WORDS];
	static __u8 packed[sizeof(words) + KTRACE_PACK_SLACK];
	__u64 random = 1;
	int round, shrunk = 0;

	for (round = 0; round < 500; round++) {
		struct ktrace_item_piece piece = { .time = fake_random(&random) };
		size_t length, i;

		while (piece.words < 2000) {
			__u64 kind = fake_random(&random) % (1 + round),
			      size = 2 + kind * kind % 503;

			words[piece.words] = kind << KTRACE_RECORD_EVENT_SHIFT | size;
			for (i = 1; i < size; i++)
				words[piece.words + i] = (__s64)fake_random(&random) >> round % 64;
			piece.words += size;
		}
		length = ktrace_pack(packed, &piece, words);
		if (!length)
			continue;
		shrunk++;
		ASSERT_EQ(piece.words, ktrace_unpack(again, &piece, packed, length));
		ASSERT_EQ(0, memcmp(words, again, piece.words * 8UL));
		ASSERT_GT(piece.words, ktrace_unpack(again, &piece, packed, length - 1));
	}
	EXPECT_LT(300, shrunk);
}

TEST(the_clock_runs_straight_between_samples)
{
	const struct ktrace_clock_sample samples[] = { { 1000, 5000, 105000 },
						       { 3000, 6000, 106000 },
						       { 4000, 8000, 908000 } };
	struct ktrace_clock clock = { .rate = 1ULL << KTRACE_CLOCK_SHIFT };

	EXPECT_EQ(0, ktrace_clock_add(&clock, &samples[2]));
	EXPECT_EQ(0, ktrace_clock_add(&clock, &samples[0]));
	EXPECT_EQ(0, ktrace_clock_add(&clock, &samples[1]));
	EXPECT_EQ(-EINVAL,
		  ktrace_clock_add(&clock, &(struct ktrace_clock_sample){ 3500, 5500, 0 }));
	EXPECT_EQ(4900, ktrace_clock_convert(&clock, 900));
	EXPECT_EQ(5500, ktrace_clock_convert(&clock, 2000));
	EXPECT_EQ(7000, ktrace_clock_convert(&clock, 3500));
	EXPECT_EQ(8100, ktrace_clock_convert(&clock, 4100));
	EXPECT_EQ(INT64_MAX, ktrace_clock_convert(&clock, UINT64_MAX));
	EXPECT_EQ(107000, ktrace_clock_realtime(&clock, 7000));
	EXPECT_EQ(909000, ktrace_clock_realtime(&clock, 9000));
	ktrace_clock_clear(&clock);
}

TEST(spans_that_never_end_cost_only_their_producer)
{
	static struct ktrace_spans spans;
	const struct ktrace_read_type begin = { .kind = KTRACE_READ_BEGIN };
	const struct ktrace_read_type end = { .kind = KTRACE_READ_END };
	struct ktrace_read_event event = { .type = &begin, .ts = 1, .span = 7 };
	__u64 key;

	ASSERT_EQ(0, ktrace_spans_pair(&spans, 0, &event));
	for (key = 0; key < 1500000; key++) {
		event.span = key;
		ASSERT_EQ(0, ktrace_spans_pair(&spans, 1, &event));
	}
	EXPECT_GE(32 << 20, spans.room * sizeof(*spans.open));
	event = (struct ktrace_read_event){ .type = &end, .ts = 10, .span = 7 };
	ASSERT_EQ(0, ktrace_spans_pair(&spans, 0, &event));
	EXPECT_EQ(1, event.span);
	EXPECT_EQ(9, event.duration);
	ktrace_spans_clear(&spans);
}

TEST(data_past_the_budget_goes_to_a_file)
{
	static __u32 block[1 << 18];
	struct ktrace_spilled spilled[KTRACE_SPILL_BUDGET / sizeof(block) + 8];
	struct ktrace_spill spill = { 0 };
	size_t i;

	setenv("TMPDIR", kt_temp_dir(), 1);
	for (i = 0; i < ARRAY_SIZE(spilled); i++) {
		block[0] = block[ARRAY_SIZE(block) - 1] = i;
		ASSERT_EQ(0, ktrace_spill_put(&spill, &spilled[i], block,
					      sizeof(block) - 4 * (i % 2)));
	}
	EXPECT_GE(KTRACE_SPILL_BUDGET + sizeof(block), spill.in_memory);
	for (i = 0; i < ARRAY_SIZE(spilled); i++) {
		ASSERT_EQ(0, ktrace_spill_load(&spill, &spilled[i]));
		EXPECT_EQ(i, *(__u32 *)spilled[i].data);
		ktrace_spill_drop(&spill, &spilled[i]);
	}
	EXPECT_EQ(0, spill.in_memory + spill.in_file);
	ktrace_spill_clear(&spill);
}

TEST_HARNESS_MAIN
