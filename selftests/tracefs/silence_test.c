// SPDX-License-Identifier: MIT
/* ktrace-test: guest */
/* An event makes a system call only while somebody listens in tracefs. */
#include <linux/ktrace.h>

#include "harness.h"
#include "tracefs.h"

#define ROUNDS 100
#define RECORDS_A_ROUND 7

FIXTURE(program)
{
	struct kt_process process;
};

FIXTURE_SETUP(program)
{
	tracefs_reset();
	self->process = kt_start("exec %s", kt_build_path("selftests/tracefs/progs/no_syscalls"));
	ASSERT_TRUE(kt_wait_output(&self->process, "ready"));
}

FIXTURE_TEARDOWN(program)
{
}

static void expect_silent_and_whole(struct __test_metadata *_metadata, struct kt_process *process)
{
	EXPECT_EQ(0, kt_finish(process).status);
	EXPECT_EQ(1 + ROUNDS * RECORDS_A_ROUND, json_array_size(kt_dump("-p %d", process->pid)));
}

TEST_F(program, makes_no_call_when_nobody_listens)
{
	expect_silent_and_whole(_metadata, &self->process);
}

TEST_F(program, makes_no_call_once_the_listeners_have_left)
{
	kt_write_file(TRACEFS "/events/kvm/enable", "1");
	ASSERT_TRUE(tracefs_wait_for_listeners(KTRACE_LISTEN_PRINT));
	kt_write_file(TRACEFS "/events/ktrace/enable", "1");
	tracefs_reset();
	expect_silent_and_whole(_metadata, &self->process);
}

/* Shows that the filter would have caught a call in the cases above. */
TEST_F(program, makes_a_call_when_somebody_listens)
{
	kt_write_file(TRACEFS "/events/ktrace/enable", "1");
	EXPECT_EQ(128 + SIGSYS, kt_finish(&self->process).status);
}

TEST_HARNESS_MAIN
