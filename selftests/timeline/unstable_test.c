// SPDX-License-Identifier: MIT
/* ktrace-test: 6.1 cmdline=-tsc=reliable cmdline=tsc=unstable */
/* Where the kernel does not trust the TSC, KVM writes a new offset each time it loads a vCPU. */
#include "trips.h"

#define REQUESTS 100

TEST(round_trips_while_the_offset_keeps_changing)
{
	struct trips trips;

	kt_must_run("ktrace record -q --vm -e -sched -o all -- %s -n %d", sample_vmm(), REQUESTS);
	trips = count_trips("all", NULL);
	EXPECT_GT(trips.offset_changes, trips_of(REQUESTS) / 2);
	EXPECT_EQ(trips_of(REQUESTS), trips.whole);
	EXPECT_EQ(0, trips.disorders);
}

TEST_HARNESS_MAIN
