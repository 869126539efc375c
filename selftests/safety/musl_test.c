// SPDX-License-Identifier: MIT
/* ktrace-test: native */
/* Under musl, threads keep their spare rings, and records still stay whole and are counted exactly. */
#include "../write/store.h"
#include "tally.h"

static struct tally *run_kept(const char *settings, const char *mode, uint64_t *written)
{
	use_fresh_store();
	*written = strtoul(kt_must_run("%s %s %s", settings,
				       kt_build_path("selftests/write/kept-musl"), mode),
			   NULL, 10);
	return tally_ticks();
}

TEST(a_signal_handler_takes_another_ring)
{
	uint64_t written;
	struct tally *tally = run_kept("KTRACE_BUFFER=512K KTRACE_SPARES=8", "signals", &written);

	EXPECT_GT(tally->ticks, 1000);
	EXPECT_EQ(written, tally->ticks + tally->lost);
}

TEST(a_child_takes_another_ring)
{
	uint64_t written;
	/* Two writers that skip each other's rings come round again, and must not overwrite. */
	struct tally *tally = run_kept("KTRACE_BUFFER=16M", "forks", &written);

	EXPECT_EQ(written, tally->ticks);
}

TEST(sleeping_threads_do_not_use_all_rings_up)
{
	uint64_t written;
	struct tally *tally = run_kept("KTRACE_SPARES=4", "sleepers", &written);

	EXPECT_EQ(written, tally->ticks);
}

TEST_HARNESS_MAIN
