// SPDX-License-Identifier: MIT
/* ktrace-test: guest */
/* While tracefs listens, every record takes the slow path, and its line names the function. */
#include "calls.h"
#include "harness.h"

#define TRACING "/sys/kernel/tracing/"

TEST(lines_have_names)
{
	char *shape;

	kt_must_run("echo >" TRACING "trace; echo 1 >" TRACING "events/ktrace/enable");
	shape = calls_of("", "vmm", "request");
	kt_must_run("%s registers", calls_subject("values.gcc-fentry"));
	kt_must_run("echo 0 >" TRACING "events/ktrace/enable");
	EXPECT_STREQ("request(virtio_kick(virtio_pop(copy_bytes)) copy_bytes)", shape);
	EXPECT_STREQ("2\n", kt_must_run("grep -c 'func:virtio_pop' " TRACING "trace"));
}

TEST_HARNESS_MAIN
