// SPDX-License-Identifier: MIT
/* ktrace-test: native guest */
/* Children are who the kernel says that they are. */
#include "../write/store.h"
#include "tally.h"

#define TICKS 50

static void check_writers(struct __test_metadata *_metadata, const char *output, int writers)
{
	struct tally *tally = tally_ticks();
	unsigned int series, pid, tid;
	int length, seen = 0;

	for (; sscanf(output, "%u %u %u\n%n", &series, &pid, &tid, &length) == 3;
	     output += length) {
		EXPECT_EQ(TICKS, tally->series[series].count) TH_LOG("series %u", series);
		EXPECT_EQ(pid, tally->series[series].pid) TH_LOG("series %u", series);
		EXPECT_EQ(tid, tally->series[series].tid) TH_LOG("series %u", series);
		seen++;
	}
	EXPECT_EQ(writers, seen);
	EXPECT_EQ((uint64_t)writers * TICKS, tally->ticks);
}

TEST(fork_clone_daemon_spawn_and_exec)
{
	use_fresh_store();
	check_writers(_metadata, run_mode("", "family", "all"), 10);
}

TEST(the_same_without_rseq)
{
	use_fresh_store();
	check_writers(_metadata, run_mode(WITHOUT_RSEQ, "family", "all"), 10);
}

TEST(two_processes_that_are_each_pid_1_stay_distinct)
{
	if (kt_run("unshare -Upf true").status)
		SKIP(return, "this user may not make namespaces");
	use_fresh_store();
	check_writers(_metadata, run_mode("", "family", "namespaces"), 2);
}

TEST_HARNESS_MAIN
