// SPDX-License-Identifier: MIT
/* ktrace-test: 6.12-arm64 */
/* That an arm64 kernel gives the quick way: sequences, and the counter as the clock. */
#include <sched.h>

#include <ktrace.h>

#include "../write/store.h"
#include "write/arch.h"

#define SLACK_NS 2000000

TEST(each_sequence_commits)
{
	static struct ktrace_site site = KTRACE_SITE_INIT(KTRACE_SITE_INSTANT, 0,
							  KTRACE_VALUE_UNSIGNED, "direct",
							  "misc\0\0n\0\0", 1);
	static struct ktrace_sites set;
	struct ktrace_draft draft = { .count = 1, .data = { { .word = 2 } } };
	const uint64_t word = 1;
	json_t *events, *event;
	__u64 identity;
	size_t i;

	ktrace_sites_add(&set, &site, &site + 1);
	identity = ktrace_thread_identity();
	draft.header = site.id | (KTRACE_RECORD_FIXED_WORDS + 1);
	ASSERT_TRUE(KT_WAIT_FOR(ktrace_arch_put(identity, &site.id, 1, 0, 0, 0, 0)));
	ASSERT_TRUE(KT_WAIT_FOR(
		ktrace_arch_put_array(identity, site.id, false, 0, &word, 1, 1, NULL, 0)));
	ASSERT_TRUE(KT_WAIT_FOR(ktrace_arch_put_draft(identity, &draft)));

	/* None of these may be published: a stale generation, and a ring that has moved. */
	EXPECT_FALSE(ktrace_arch_put(identity ^ 1, &site.id, 1, 9, 0, 0, 0));
	draft.time = 1;
	draft.head = &ktrace_hot.heads[sched_getcpu()];
	draft.commit = draft.head->commit + 1;
	EXPECT_FALSE(ktrace_arch_put_draft(identity, &draft));

	events = kt_select(kt_dump("%s", ""), "name", "direct");
	EXPECT_EQ(3, json_array_size(events));
	json_array_foreach(events, i, event)
		EXPECT_EQ(i, kt_u64(event, "args.n"));
}

TEST(the_counter_is_the_clock_and_converts_to_monotonic_time)
{
	uint64_t before = kt_now_ns(), after, stamp;

	KTRACE_EVENT(misc, "timed");
	after = kt_now_ns();
	EXPECT_EQ(KTRACE_CLOCK_COUNTER, (int)ktrace_producer.clock);
	stamp = kt_u64(only(kt_dump("%s", ""), "timed"), "ts");
	EXPECT_GE(stamp + SLACK_NS, before);
	EXPECT_LE(stamp, after + SLACK_NS);
}

TEST(events_reach_tracefs)
{
	kt_must_run("echo 1 >/sys/kernel/tracing/events/ktrace/enable");
	KTRACE_PRINT(misc, "%d on %s", 64, "arm");
	EXPECT_NE(NULL, strstr(kt_must_run("cat /sys/kernel/tracing/trace"), "64 on arm"));
	kt_must_run("echo 0 >/sys/kernel/tracing/events/ktrace/enable");
}

TEST_HARNESS_MAIN
