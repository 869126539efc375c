// SPDX-License-Identifier: MIT
/* ktrace-test: native guest */
/* A program goes on working, and so does its tracing, whatever its habits. */
#include <ktrace/read.h>

#include "../write/store.h"
#include "tally.h"

static char *built(const char *name)
{
	return kt_build_path(kt_format("selftests/safety/%s", name));
}

TEST(it_closes_every_descriptor_and_reuses_the_numbers)
{
	struct tally *tally;

	use_fresh_store();
	run_mode("", "habits", "close-all");
	tally = tally_ticks();
	EXPECT_EQ(22, tally->ticks);
	EXPECT_EQ(tally->series[0].pid, tally->series[2].pid);
	EXPECT_NE(tally->series[0].tid, tally->series[2].tid);
}

TEST(it_locks_its_memory)
{
	use_fresh_store();
	if (strstr(run_mode("", "habits", "lock-memory"), "refused"))
		SKIP(return, "this user may not lock so much memory");
	EXPECT_EQ(10, tally_ticks()->ticks);
}

static void reload(struct __test_metadata *_metadata, const char *plugin, int rounds)
{
	char *environment = kt_format("PLUGIN=%s", built(plugin));

	use_fresh_store();
	EXPECT_LT(atoi(run_mode(environment, "habits", kt_format("plugins %d", rounds))), 5);
	EXPECT_EQ(rounds, atoi(kt_must_run("ktrace-dump | grep -c Plugin:plugged")));
}

TEST(it_loads_and_unloads_a_plugin)
{
	reload(_metadata, "plugin.so", kt_in_guest() ? 100 : 10000);
	EXPECT_STREQ("1\n", kt_must_run("ktrace list | grep -c plugged"));
	reload(_metadata, "plugin++.so", 20);
}

TEST(a_plugin_with_its_own_copy_of_the_library_lets_go_of_its_producer)
{
	reload(_metadata, "plugin-static.so", 5);
}

TEST(it_starts_very_many_short_threads)
{
	const uint64_t threads = kt_in_guest() ? 500 : 200000;
	const struct ktrace_read_event *event;
	struct ktrace_reader *reader;
	uint64_t n = 0;
	char name[16];

	use_fresh_store();
	run_mode("KTRACE_BUFFER=64M taskset -c $(taskset -cp $$ | sed 's/.*[ ,-]//')", "habits",
		 kt_format("threads %lu", threads));
	ASSERT_EQ(0, ktrace_reader_new(&reader, NULL));
	ASSERT_EQ(0, ktrace_reader_add(reader, NULL));
	for (; ktrace_reader_next(reader, &event) > 0; n++) {
		snprintf(name, sizeof(name), "worker-%lu", n % 8);
		ASSERT_EQ(KTRACE_READ_INSTANT, event->type->kind);
		ASSERT_EQ(n, event->values[0].u);
		ASSERT_EQ(event->values[1].u, event->tid);
		ASSERT_STREQ(name, event->comm);
	}
	EXPECT_EQ(threads, n);
}

TEST(past_the_limit_on_names_the_pid_is_still_right)
{
	json_t *event;

	use_fresh_store();
	run_mode("", "habits", kt_in_guest() ? "names 100" : "names 70000");
	event = only(kt_dump(" "), "parent");
	EXPECT_EQ(kt_int(event, "args.pid"), kt_int(event, "pid"));
	EXPECT_STREQ(kt_in_guest() ? "n99" : "n0", kt_string(event, "comm"));
}

TEST(it_is_linked_statically_with_musl)
{
	struct tally *tally;

	use_fresh_store();
	kt_must_run("%s ticks 3000", built("plain-musl"));
	tally = tally_ticks();
	EXPECT_EQ(6000, tally->ticks);
	EXPECT_NE(tally->series[0].tid, tally->series[1].tid);
}

TEST_HARNESS_MAIN
