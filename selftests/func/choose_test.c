// SPDX-License-Identifier: MIT
/* Rules choose functions, at the start and while the program runs. */
#include "calls.h"
#include "harness.h"

#define REQUEST "request(virtio_kick(virtio_pop(copy_bytes)) copy_bytes)"

static char *chosen(const char *rules, const char *subject)
{
	return calls_of(kt_format("KTRACE_EVENTS='%s'", rules), subject, "request");
}

TEST(by_name)
{
	EXPECT_STREQ("", chosen("-func", "vmm"));
	EXPECT_STREQ("virtio_kick(virtio_pop)", chosen("-func,func:virtio_*", "vmm"));
	EXPECT_STREQ("request(copy_bytes copy_bytes)", chosen("-func:virtio_*", "vmm.clang"));
	EXPECT_STREQ("disk::Queue<int>::fail disk::Guard::~Guard",
		     calls_of("KTRACE_EVENTS='-*,func:disk::Queue*::fail,func:*::~Guard'",
			      "throw.gcc-pg", "catcher"));
}

TEST(by_source_path)
{
	EXPECT_STREQ("virtio_kick(virtio_pop)", chosen("-func,func@subjects/hw/*", "vmm"));
	EXPECT_STREQ("virtio_kick(virtio_pop)", chosen("-func,func@subjects/hw/*", "vmm.old"));
	EXPECT_STREQ("request(virtio_kick(copy_bytes) copy_bytes)",
		     chosen("-func:*pop@hw/virtio.c", "vmm.clang"));
}

TEST(by_depth)
{
	EXPECT_STREQ("request(virtio_kick copy_bytes)", chosen("func:depth=2", "vmm"));
	EXPECT_STREQ("request(virtio_pop copy_bytes)",
		     chosen("func:depth=2,-virtio_kick", "vmm.clang"));
	EXPECT_STREQ("jump(dive dive after)",
		     calls_of("KTRACE_EVENTS=func:depth=2", "flow.gcc-instrument", "jump"));
}

TEST(entries_only)
{
	EXPECT_STREQ("request! virtio_kick! virtio_pop! copy_bytes! copy_bytes!",
		     calls_of("KTRACE_FUNC_MODE=entry", "vmm", "request"));
	EXPECT_STREQ("request! virtio_kick! copy_bytes! request! virtio_kick! copy_bytes!",
		     calls_of("KTRACE_FUNC_MODE=entry KTRACE_EVENTS=func:depth=2", "vmm",
			      "request request"));
}

TEST(while_it_runs)
{
	const char *const changes[] = { "true", "ktrace disable func", "ktrace enable 'func@hw/*'",
					"ktrace enable func func:depth=1", "ktrace reset" };
	struct kt_process vmm;
	int i;

	calls_start();
	vmm = kt_start("exec %s", calls_subject("vmm"));
	for (i = 0; i < 5; i++) {
		struct kt_result result = kt_run("%s", changes[i]);

		EXPECT_EQ(0, result.status);
		EXPECT_STREQ("", result.err);
		kt_send(&vmm, "request\n");
		ASSERT_TRUE(kt_wait_output(&vmm, kt_format("done %d", i + 1)));
	}
	kt_send(&vmm, "rules -func,copy_*\nrequest\n");
	EXPECT_EQ(0, kt_finish(&vmm).status);
	EXPECT_STREQ(REQUEST " virtio_kick(virtio_pop) request " REQUEST " copy_bytes copy_bytes",
		     calls_traced());
}

TEST(a_call_that_began_is_ended_after_a_switch)
{
	struct kt_process vmm;

	calls_start();
	vmm = kt_start("exec %s", calls_subject("vmm"));
	kt_send(&vmm, "wait\n");
	ASSERT_TRUE(kt_wait_output(&vmm, "waiting"));
	kt_must_run("ktrace disable func");
	EXPECT_EQ(0, kt_finish(&vmm).status);
	EXPECT_STREQ("wait_for_input", calls_traced());
}

TEST(rules_that_were_there_first)
{
	char *trace = kt_format("%s/trace", kt_temp_dir());

	calls_start();
	kt_must_run("ktrace record -o %s --enable '-func,func:virtio_*' -- %s request", trace,
		    calls_subject("vmm"));
	EXPECT_STREQ("virtio_kick(virtio_pop)", calls_shape(kt_dump("%s", trace)));
}

TEST(in_a_jail_that_allows_no_system_call)
{
	struct kt_process vmm;

	calls_start();
	vmm = kt_start("exec %s jail", calls_subject("vmm"));
	ASSERT_TRUE(kt_wait_output(&vmm, "jailed"));
	kt_must_run("ktrace disable 'func@vmm.c'");
	kt_send(&vmm, "x");
	EXPECT_EQ(0, kt_finish(&vmm).status);
	EXPECT_STREQ("virtio_kick(virtio_pop)", calls_traced());
}

TEST(a_depth_that_is_no_number_is_refused)
{
	struct kt_result result = kt_run("ktrace enable func:depth=two");

	EXPECT_EQ(2, result.status);
	EXPECT_NE(NULL, strstr(result.err, "func:depth=two"));
}

TEST_HARNESS_MAIN
