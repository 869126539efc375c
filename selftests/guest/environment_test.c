// SPDX-License-Identifier: MIT
/* ktrace-test: guest */
/* What the guest promises to the other tests. */
#include <fcntl.h>
#include <linux/kvm.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "harness.h"

TEST(runs_the_kernel_that_was_asked_for)
{
	char *series = getenv("KTRACE_TEST_KERNEL");

	ASSERT_NE(NULL, series);
	if (!strcmp(series, "debug"))
		series = "6.12";
	else if (!strcmp(series, "newest"))
		series = basename(realpath(getenv("KTRACE_TEST_KERNEL_DIR"), NULL));
	else if (!strcmp(series, "host"))
		SKIP(return, "the host's kernel can be of any series");
	EXPECT_CONTAINS(kt_read_file("/proc/version", NULL),
			kt_format("Linux version %s.", series));
}

TEST(has_the_module_and_kvm)
{
	EXPECT_CONTAINS(kt_read_file("/proc/modules", NULL), "ktrace ");
	EXPECT_EQ(KVM_API_VERSION, ioctl(open("/dev/kvm", O_RDWR), KVM_GET_API_VERSION, 0));
	EXPECT_EQ(0, access("/sys/kernel/tracing/events/kvm/kvm_entry", F_OK));
	EXPECT_CONTAINS(kt_read_file("/sys/fs/cgroup/cgroup.controllers", NULL), "memory");
}

TEST(can_write_only_its_own_files)
{
	EXPECT_EQ(0, kt_run("touch /tmp/written /dev/shm/written").status);
	EXPECT_EQ(-1, open(kt_build_path("written"), O_WRONLY | O_CREAT, 0600));
	EXPECT_EQ(EROFS, errno);
}

TEST(allows_user_namespaces)
{
	EXPECT_EQ(0, unshare(CLONE_NEWUSER));
}

TEST_HARNESS_MAIN
