// SPDX-License-Identifier: MIT
/* ktrace-test: guest */
/* The hooks with the module: its rules, and the slow path that every record takes for tracefs. */
#include "calls.h"
#include "harness.h"

#define TRACING "/sys/kernel/tracing/"

TEST(rules_and_tracefs)
{
	struct kt_process vmm = kt_start("exec %s", calls_subject("vmm"));

	kt_send(&vmm, "request\n");
	ASSERT_TRUE(kt_wait_output(&vmm, "done 1"));
	kt_must_run("ktrace disable 'func@vmm.c'");
	kt_write_file(TRACING "events/ktrace/enable", "1");
	kt_send(&vmm, "request\n");
	EXPECT_EQ(0, kt_finish(&vmm).status);
	kt_write_file(TRACING "events/ktrace/enable", "0");
	EXPECT_STREQ(
		"request(virtio_kick(virtio_pop(copy_bytes)) copy_bytes) virtio_kick(virtio_pop)",
		calls_traced());
	EXPECT_STREQ("2\n", kt_must_run("grep -c 'func:virtio_pop' " TRACING "trace"));
}

TEST_HARNESS_MAIN
