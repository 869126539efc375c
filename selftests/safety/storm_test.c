// SPDX-License-Identifier: MIT
/* ktrace-test: native guest parallel */
/* Whatever happens to a writer, records stay whole and are counted exactly. */
#include "../write/store.h"
#include "tally.h"

FIXTURE(ring)
{
	char *environment;
};

FIXTURE_VARIANT(ring)
{
	const char *environment;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(ring, rseq) { "" };
FIXTURE_VARIANT_ADD(ring, spare) { WITHOUT_RSEQ " KTRACE_SPARES=16" };
/* clang-format on */

FIXTURE_SETUP(ring)
{
	use_fresh_store();
	self->environment = kt_format("KTRACE_BUFFER=512K %s", variant->environment);
}

FIXTURE_TEARDOWN(ring)
{
}

TEST_F(ring, a_signal_handler_emits_while_its_thread_does)
{
	char *output = run_mode(self->environment, "storm",
				kt_in_guest() ? "signals 1000" : "signals 5000");
	struct tally *tally = tally_ticks();
	uint64_t thread, handler;

	ASSERT_EQ(2, sscanf(output, "%lu %lu", &thread, &handler));
	EXPECT_GT(handler, 100);
	EXPECT_EQ(3 * (thread + handler), tally->ticks + tally->others + tally->lost);
	EXPECT_EQ(thread, tally->series[0].next);
	EXPECT_EQ(handler, tally->series[1].next);
}

TEST_F(ring, writers_are_killed_stopped_and_moved)
{
	char *output = run_mode(self->environment, "storm",
				kt_in_guest() ? "kills 20" : "kills 60");
	struct tally *tally = tally_ticks();
	uint64_t least, most;

	ASSERT_EQ(2, sscanf(output, "%lu %lu", &least, &most));
	EXPECT_GT(tally->ticks, 1000);
	EXPECT_GE(tally->ticks + tally->lost, least);
	EXPECT_LE(tally->ticks + tally->lost, most);
}

TEST(a_dead_threads_spare_ring_is_freed)
{
	use_fresh_store();
	run_mode("ulimit -c 0; KTRACE_SPARES=1 " WITHOUT_RSEQ, "storm", "dead-claim");
	EXPECT_EQ(100, tally_ticks()->ticks);
}

TEST(many_threads_without_rseq_each_find_a_spare_ring)
{
	struct tally *tally;

	use_fresh_store();
	run_mode(WITHOUT_RSEQ, "storm", kt_in_guest() ? "crowd 1000" : "crowd 40000");
	tally = tally_ticks();
	EXPECT_EQ(64 * (kt_in_guest() ? 1000 : 40000), tally->ticks + tally->lost);
}

TEST(time_never_goes_back_in_a_spare_ring_that_threads_share)
{
	use_fresh_store();
	run_mode("KTRACE_SPARES=1 " WITHOUT_RSEQ, "storm", "ahead 10");
	EXPECT_EQ(12, tally_ticks()->ticks);
}

TEST(a_single_stepped_writer_falls_back_to_a_spare_ring)
{
	struct tally *tally;

	use_fresh_store();
	run_mode("", "storm", "stepped");
	tally = tally_ticks();
	EXPECT_EQ(2, tally->ticks);
	EXPECT_GE(tally->from_spares, 1);
}

TEST(no_sequence_stays_registered)
{
	use_fresh_store();
	run_mode("", "storm", "tidy");
	EXPECT_EQ(2000, tally_ticks()->ticks);
}

TEST(a_position_wraps_around)
{
	struct tally *tally;

	use_fresh_store();
	run_mode("KTRACE_BUFFER=1", "storm", "wrap 2600");
	tally = tally_ticks();
	EXPECT_GT(tally->ticks, 600);
	EXPECT_EQ(2600, tally->ticks + tally->lost);
	EXPECT_EQ(2600, tally->series[0].next);
}

TEST_HARNESS_MAIN
