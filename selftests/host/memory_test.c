// SPDX-License-Identifier: MIT
/* Whose memory the rings are, and when. */
/* ktrace-test: guest */
#include <sys/stat.h>

#include "abi.h"
#include "harness.h"

#define CGROUP "/sys/fs/cgroup/ktrace-vm/"

static uint64_t cgroup_bytes(void)
{
	return strtoull(kt_read_file(CGROUP "memory.current", NULL), NULL, 10);
}

static long job_join_cgroup(struct kt_producer *producer, long unused)
{
	kt_write_file(CGROUP "cgroup.procs", "0");
	return 0;
}

TEST(mlockall_allocates_no_ring)
{
	int device = kt_device();
	struct kt_producer before = kt_attach(device, 0), after;

	ASSERT_EQ(0, mlockall(MCL_CURRENT | MCL_FUTURE));
	after = kt_attach(device, 0);
	EXPECT_EQ(4096, kt_resident(device, before.info.id));
	EXPECT_EQ(4096, kt_resident(device, after.info.id));
	kt_fill(&after, 8192);
	EXPECT_EQ(3 * 4096, kt_resident(device, after.info.id));
}

TEST(a_restarted_vm_survives_its_predecessors_rings)
{
	int device = kt_device();
	uint64_t ids[3];

	kt_write_file("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	rmdir(CGROUP);
	ASSERT_EQ(0, mkdir(CGROUP, 0700));
	kt_write_file(CGROUP "memory.max", "12M");
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		struct kt_holder vm = kt_hold(device, 0, 16 * KT_MIB);

		kt_holder_run(&vm, job_join_cgroup, 0);
		kt_holder_fill(&vm, 8 * KT_MIB);
		EXPECT_GE(cgroup_bytes(), 8 * KT_MIB);
		kt_holder_kill(&vm);
		EXPECT_LT(cgroup_bytes(), 2 * KT_MIB);
		ids[i] = vm.id;
	}
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		EXPECT_GT(kt_resident(device, ids[i]), 8 * KT_MIB);
	EXPECT_CONTAINS(kt_read_file(CGROUP "memory.events", NULL), "oom_kill 0\n");
	EXPECT_EQ(0, rmdir(CGROUP));
}

TEST(a_forgotten_producer_holds_no_memory_though_it_is_open)
{
	int device = kt_device();
	uint64_t id = kt_leave_dead(device, 0, 16 * KT_MIB);
	int64_t before = kt_free_bytes();

	ASSERT_GE(kt_open_reader(device, id), 0);
	ASSERT_EQ(0, kt_forget(device, id));
	EXPECT_GT(kt_free_bytes() - before, (int64_t)(12 * KT_MIB));
}

TEST_HARNESS_MAIN
