// SPDX-License-Identifier: MIT
/* ktrace-test: 6.12 */
/* A guest's events stand in causal order with KVM's and the VMM's, and nobody gives a number. */
#include "trips.h"

#define REQUESTS 350

TEST(thousands_of_round_trips_across_an_offset_change)
{
	struct kt_result alone;
	struct trips trips;

	kt_must_run("ktrace record -q --vm -o all -- %s -n %d --guest-dump dump "
		    "--tsc-jump -3000000000 --tsc-jump-request %d",
		    sample_vmm(), REQUESTS, REQUESTS / 2);
	trips = count_trips("all", NULL);
	EXPECT_EQ(trips_of(REQUESTS), trips.whole);
	EXPECT_EQ(0, trips.disorders);
	EXPECT_EQ(0, trips.lost);
	EXPECT_EQ(GUEST_CPUS, trips.offset_changes);
	EXPECT_STREQ("", kt_must_run("find /dev/shm -name 'ktrace-guests*'"));

	/* The same afterwards, from the guest's own dump. */
	kt_must_run(
		"ktrace merge -o host -e 'kvm:kvm_e*,*_userspace_exit,*_offset,ktrace,Vcpu' all");
	trips = count_trips("dump", "host");
	EXPECT_EQ(trips_of(REQUESTS), trips.whole);
	EXPECT_EQ(0, trips.disorders);

	kt_must_run("ktrace merge -o user -e Vcpu host");
	alone = kt_run("ktrace merge -o none user dump");
	EXPECT_EQ(1, alone.status);
	EXPECT_CONTAINS(alone.err, "ktrace record --vm");
}

/* Only debugfs knows its offsets. A second VM runs beside it. */
TEST(a_vm_that_is_older_than_the_recording)
{
	char *vmm = sample_vmm();
	struct kt_process other = kt_start("exec %s --wait", vmm);
	struct kt_process running = kt_start("exec %s -u -i 5 --guest-buffer buffer", vmm);
	struct kt_result unsure;
	struct trips trips;

	ASSERT_TRUE(kt_wait_output(&other, "ready"));
	ASSERT_TRUE(KT_WAIT_FOR(!kt_run("ktrace-dump -e after buffer | grep -q .").status));
	kt_must_run("ktrace record -o all -n 4000 -p %d --guest buffer -e '-sched'", running.pid);
	kt_finish(&running);
	kt_finish(&other);
	trips = count_trips("all", NULL);
	EXPECT_GT(trips.whole, 20);
	EXPECT_EQ(0, trips.disorders);
	EXPECT_EQ(0, trips.offset_changes);

	unsure = kt_run("ktrace merge -o more all buffer");
	EXPECT_EQ(1, unsure.status);
	EXPECT_CONTAINS(unsure.err, "--guest-pid");
	EXPECT_EQ(0, kt_run("ktrace merge -o more --guest-pid %d all buffer", running.pid).status);
}

TEST_HARNESS_MAIN
