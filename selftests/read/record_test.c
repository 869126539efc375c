// SPDX-License-Identifier: MIT
/* ktrace-test: native guest */
/* ktrace record: what it records, with and without the module. */
#include <sched.h>
#include <signal.h>

#include "recording.h"

TEST(a_command_with_its_descendants_and_nothing_else)
{
	struct kt_process recorder;
	struct kt_result result;
	json_t *events;

	emit_prepare();
	recorder = kt_start(
		"exec ktrace record -o trace --enable 'extra,detial' --disable net -- sh -c "
		"'emit tick=2 fork=1; echo ready; read x; (emit kinds &) | cat; exit 7'");
	ASSERT_TRUE(kt_wait_output(&recorder, "ready"));
	kt_must_run("emit kinds");
	result = kt_finish(&recorder);
	EXPECT_EQ(7, result.status);
	EXPECT_CONTAINS(result.err, "11 events, 0 lost");
	EXPECT_CONTAINS(result.err, "detial");
	events = kt_dump("trace");
	EXPECT_TRUE(has_ticks(events, 0, 2));
	EXPECT_EQ(1, count_named(events, "detail"));
	EXPECT_EQ(0, count_named(events, "kick"));
	EXPECT_EQ(1, count_named(events, "served"));
	EXPECT_EQ(1, count_named(kt_dump("%s", ""), "kick"));
}

TEST(two_recordings_of_a_running_program)
{
	struct emitter emitter = (emit_prepare(), emit_start("tick=5"));
	struct kt_process one =
		start_recorder(kt_format("-o one -p %d --enable extra", emitter.process.pid));
	struct kt_process all = start_recorder("-o all");

	emit_say(&emitter, "tick=5 kinds");
	kt_must_run("emit values");
	kill(one.pid, SIGINT);
	EXPECT_EQ(0, kt_finish(&one).status);
	emit_say(&emitter, "tick=5 kinds");
	kill(all.pid, SIGTERM);
	EXPECT_EQ(0, kt_finish(&all).status);

	EXPECT_TRUE(has_ticks(kt_dump("one"), 5, 9));
	EXPECT_EQ(14, json_array_size(kt_dump("one")));
	EXPECT_TRUE(has_ticks(kt_dump("all"), 5, 14));
	EXPECT_EQ(1, count_named(kt_dump("all"), "detail"));
	EXPECT_EQ(1, count_named(kt_dump("all"), "numbers"));
}

TEST(a_death_triggers_and_a_snapshot_saves_the_dead)
{
	struct emitter emitter = (emit_prepare(), emit_start("tick=5"));
	struct kt_process recorder = start_recorder("-o window --trigger death --before 1000s");
	struct kt_result result;

	emit_say(&emitter, "tick=5");
	kill(emitter.process.pid, SIGKILL);
	result = kt_finish(&recorder);
	EXPECT_EQ(0, result.status);
	EXPECT_CONTAINS(result.err, kt_format("pid %d has ended", emitter.process.pid));
	EXPECT_TRUE(has_ticks(kt_dump("window"), 5, 9));

	kt_finish(&emitter.process);
	kt_must_run("ktrace record --snapshot -o snapshot -p %d && ktrace clear",
		    emitter.process.pid);
	EXPECT_TRUE(has_ticks(kt_dump("snapshot"), 0, 9));
}

TEST(a_command_in_a_pid_namespace)
{
	emit_prepare();
	if (kt_run("unshare -pf --mount-proc true").status)
		SKIP(return, "this user may not make a PID namespace");
	kt_must_run("unshare -pf --mount-proc ktrace record -o trace --enable extra -- emit kinds");
	EXPECT_EQ(9, json_array_size(kt_dump("trace")));
}

TEST(a_full_disk_leaves_a_file_that_opens)
{
	struct kt_result result;

	emit_prepare();
	if (kt_run("unshare -m true").status)
		SKIP(return, "this user may not mount a small file system");
	result = kt_run(
		"mkdir small && unshare -m sh -c 'mount -t tmpfs -o size=300k none small; "
		"ktrace record -o small/trace -- taskset -c %d emit tick=200000; echo $?; cp small/trace .'",
		sched_getcpu());
	EXPECT_STREQ("1\n", result.out);
	EXPECT_CONTAINS(result.err, "small/trace: No space left on device");
	result = kt_run("ktrace-dump --format json --until +0 trace; ktrace-dump -e none trace");
	EXPECT_TRUE(has_ticks(kt_parse_events(result.out), 0, 0));
	EXPECT_CONTAINS(result.err, "incomplete");
	EXPECT_EQ(NULL, strstr(result.err, "damaged"));
}

TEST(a_program_that_the_module_refuses_is_named)
{
	const char *parameter = "/sys/module/ktrace/parameters/user_producers";
	struct kt_result result;
	char *old;

	emit_prepare();
	if (!kt_in_guest())
		SKIP(return, "this needs the module");
	old = kt_read_file(parameter, NULL);
	kt_must_run("cp $(command -v emit) . && chmod 755 .");
	kt_write_file(parameter, "0");
	result = kt_run(
		"ktrace record --buffer 64M -o trace -- sh -c 'KTRACE_FD=3 setpriv --reuid 1001 ./emit tick=1 3<> /dev/ktrace; true'");
	kt_write_file(parameter, old);
	EXPECT_CONTAINS(result.err, "the module refused its rings");
	EXPECT_CONTAINS(kt_run("ktrace-dump trace").err, "trace: emit (pid ");
}

TEST(the_wall_clock_may_be_set_while_nothing_is_written)
{
	json_t *events;

	emit_prepare();
	if (!kt_in_guest())
		SKIP(return, "only a guest's clock may be set");
	kt_must_run(
		"ktrace record -o trace -- sh -c 'emit tick=1 sleep=300; date -s +5hours; emit sleep=300 tick=1'");
	kt_must_run("date -s -5hours");
	events = kt_dump("--time wall trace");
	ASSERT_EQ(2, json_array_size(events));
	EXPECT_LT(5 * 3600e9, (double)(kt_u64(json_array_get(events, 1), "realtime") -
				       kt_u64(json_array_get(events, 0), "realtime")));
}

TEST_HARNESS_MAIN
