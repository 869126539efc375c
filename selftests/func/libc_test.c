// SPDX-License-Identifier: MIT
/* ktrace-test: native */
/* The functions of libc that the hooks stand in for. */
#include "calls.h"
#include "harness.h"

static char *run_host(const char *host, const char *mode, const char *library)
{
	calls_start();
	return kt_must_run("%s %s %s", calls_subject(host), mode, calls_subject(library));
}

TEST(the_loader_sees_the_real_caller_after_a_tail_call)
{
	EXPECT_STREQ("1 1 1 1\n", run_host("host", "ask", "manager.so"));
	EXPECT_CONTAINS(calls_traced(), "open_plugin");
}

TEST(a_static_program_can_still_load)
{
	EXPECT_STREQ("", run_host("host.static", "open", "one.so"));
}

TEST(a_plugin_is_named_rightly_after_an_unseen_dlclose)
{
	run_host("host", "cycle", "manager.so");
	EXPECT_EQ(2, calls_count(kt_dump(" "), "plugin_one"));
	EXPECT_EQ(1, calls_count(kt_dump(" "), "plugin_two"));
}

static const char *thread_of(const char *event)
{
	return kt_string(json_array_get(kt_select(kt_dump(" "), "name", event), 0), "comm");
}

TEST(a_thread_that_is_named_after_its_first_call_has_that_name)
{
	static const char *const hosts[] = { "host", "host.static" };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(hosts); i++) {
		calls_of("", hosts[i], "");
		EXPECT_STREQ("vcpu0", thread_of("by_pthread"));
		EXPECT_STREQ("vcpu1", thread_of("by_prctl"));
		EXPECT_STREQ("chosen", thread_of("by_ktrace"));
		EXPECT_STREQ("io", thread_of("by_creator"));
	}
}

TEST_HARNESS_MAIN
