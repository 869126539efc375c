// SPDX-License-Identifier: MIT
/* ktrace-test: native 6.12 */
/* ktrace-test: 6.1 cmdline=-tsc=reliable */
/* ktrace-dump on real programs: what it finds, and how it follows and filters. */
#include <signal.h>
#include <time.h>

#include "emit.h"

TEST(a_killed_program_keeps_its_last_event_and_its_names)
{
	json_t *events, *last;
	struct emitter emitter;

	emit_prepare();
	setenv("KTRACE_BUFFER", "64K", 1);
	emitter = emit_start("tick=10000");
	kill(emitter.process.pid, SIGKILL);
	ASSERT_EQ(128 + SIGKILL, kt_finish(&emitter.process).status);

	events = kt_dump("%s", "");
	last = json_array_get(events, json_array_size(events) - 1);
	EXPECT_EQ(9999, kt_int(last, "args.n"));
	EXPECT_STREQ("blk", kt_string(last, "category"));
	EXPECT_STREQ("tick", kt_string(last, "name"));
	EXPECT_STREQ("emit", kt_string(last, "comm"));
	EXPECT_EQ(emitter.process.pid, kt_int(last, "pid"));
	EXPECT_LT(0, count_lost(events));
	EXPECT_EQ(10000, count_named(events, "tick") + count_lost(events));
}

TEST(times_are_on_the_monotonic_clock)
{
	struct emitter emitter;
	uint64_t before, after;
	json_t *event;

	emit_prepare();
	emitter = emit_start("sleep=50");
	before = kt_now_ns();
	emit_say(&emitter, "tick=1");
	after = kt_now_ns();
	event = first_named(kt_dump("--time wall"), "tick");
	EXPECT_LE(before - 100000, kt_u64(event, "ts"));
	EXPECT_GE(after + 100000, kt_u64(event, "ts"));
	EXPECT_GT(KT_WAIT_SECONDS, llabs(time(NULL) - kt_int(event, "realtime") / 1000000000));
}

TEST(follow_shows_old_and_new_events_through_a_pipe)
{
	struct kt_process all, fresh;
	struct emitter emitter;
	struct kt_result result;
	json_t *events;

	emit_prepare();
	emitter = emit_start("tick=2");
	all = kt_start("exec ktrace-dump -f --format json");
	fresh = kt_start("ktrace-dump --new -e kick | head -1");
	ASSERT_TRUE(kt_wait_output(&all, "\"n\":1,"));
	emit_say(&emitter, "tick=1");
	ASSERT_TRUE(kt_wait_output(&all, "\"n\":2,"));
	kt_must_run("emit request");
	ASSERT_TRUE(kt_wait_output(&all, "\"duration\""));

	ASSERT_TRUE(KT_WAIT_FOR((emit_say(&emitter, "kinds"), strstr(kt_output(&fresh), "kick"))));
	EXPECT_EQ(0, kt_finish(&fresh).status);
	emit_say(&emitter, "tick=1");
	kill(all.pid, SIGINT);
	result = kt_finish(&all);
	events = kt_parse_events(result.out);
	EXPECT_EQ(0, result.status);
	EXPECT_STREQ("", result.err);
	EXPECT_TRUE(has_ticks(events, 0, 3));
}

TEST(a_pid_stands_for_its_descendants)
{
	struct kt_process shell;
	json_t *events;
	int64_t child;

	emit_prepare();
	kt_must_run("emit request");
	shell = kt_start("sh -c 'emit tick=2 fork=3; true'; true");
	ASSERT_EQ(0, kt_finish(&shell).status);
	events = kt_dump("-p %d", shell.pid);
	EXPECT_EQ(5, json_array_size(events));
	ASSERT_TRUE(has_ticks(events, 0, 4));

	child = kt_int(json_array_get(events, 4), "pid");
	EXPECT_NE(child, kt_int(json_array_get(events, 0), "pid"));
	EXPECT_TRUE(has_ticks(kt_dump("-p %ld", child), 2, 4));
}

TEST_HARNESS_MAIN
