// SPDX-License-Identifier: MIT
/* ktrace record: its file, its bounds, its triggers, and how it ends. */
#include <glob.h>
#include <signal.h>
#include <sys/stat.h>

#include "recording.h"

static off_t size_of(const char *path)
{
	struct stat status;

	return stat(path, &status) ? -1 : status.st_size;
}

static char *private_dir_of(const struct kt_process *recorder)
{
	if (!kt_wait_output(recorder, "\n"))
		kt_die("the command did not start");
	return strtok(kt_output(recorder), "\n");
}

TEST(a_private_directory_is_always_removed)
{
	const char *command =
		"exec ktrace record --force -- sh -c 'emit tick=3; echo $KTRACE_DIR; exec cat'";
	struct kt_process recorder;
	char *dir;

	emit_prepare();
	if (!access("/dev/ktrace", R_OK | W_OK))
		SKIP(return, "this machine has the module, so no directory is needed");
	unsetenv("KTRACE_DIR");
	recorder = kt_start("%s", command);
	dir = private_dir_of(&recorder);
	EXPECT_EQ(0, access(dir, F_OK));
	kill(recorder.pid, SIGTERM);
	/* Closing the input first would let cat end before the signal has been passed on. */
	EXPECT_TRUE(KT_WAIT_FOR(access(dir, F_OK)));
	EXPECT_EQ(128 + SIGTERM, kt_finish(&recorder).status);
	EXPECT_EQ(-1, access(dir, F_OK));
	EXPECT_TRUE(has_ticks(kt_dump("trace.ktrace"), 0, 2));

	recorder = kt_start("%s", command);
	dir = private_dir_of(&recorder);
	kill(recorder.pid, SIGKILL);
	EXPECT_TRUE(KT_WAIT_FOR(access(dir, F_OK)));
	kt_finish(&recorder);
}

TEST(the_status_is_the_commands)
{
	emit_prepare();
	EXPECT_EQ(3, kt_run("ktrace record -- emit exit=3").status);
	EXPECT_EQ(128 + SIGKILL, kt_run("ktrace record -- emit raise=9").status);
	EXPECT_EQ(128 + SIGPIPE, kt_run("ktrace record -- emit raise=13").status);
	EXPECT_EQ(127, kt_run("ktrace record -- no-such-program").status);
	EXPECT_CONTAINS(kt_run("ktrace record -- true").err, "true did not use libktrace");
}

TEST(an_old_file_is_kept)
{
	emit_prepare();
	kt_write_file("trace", "precious");
	EXPECT_CONTAINS(kt_run("ktrace record -q -o trace -- emit tick=1").err,
			"is now trace.old\n");
	kt_must_run("ktrace record -o trace -- emit tick=2");
	kt_must_run("ktrace record -o trace --force -- emit tick=3");
	EXPECT_STREQ("precious", kt_read_file("trace.old", NULL));
	EXPECT_EQ(1, count_lines("trace.old2"));
	EXPECT_EQ(3, count_lines("trace"));
	EXPECT_EQ(-1, size_of("trace.old3"));
}

TEST(counters_take_under_8_bytes_and_less_with_zstd)
{
	emit_prepare();
	kt_must_run("refuse_io_uring ktrace record -o plain -- emit tick=200000");
	kt_must_run("ktrace record -z -o packed -- emit tick=200000");
	EXPECT_EQ(200000, count_lines("plain"));
	EXPECT_CONTAINS(kt_must_run("ktrace-dump packed | sed -n '200000,$p'"),
			"n=199999 triple=599997\n");
	EXPECT_GT(8 * 200000, size_of("plain"));
	EXPECT_GT(size_of("plain") / 2, size_of("packed"));
}

TEST(a_trace_streams_through_a_pipe)
{
	struct kt_process pipeline;

	emit_prepare();
	pipeline = kt_start("ktrace record -o - -- emit | cat | ktrace-dump --format json -");
	kt_send(&pipeline, "tick=2\n");
	ASSERT_TRUE(kt_wait_output(&pipeline, "\"n\":1,"));
	kt_send(&pipeline, "tick=1\n");
	EXPECT_TRUE(has_ticks(kt_parse_events(kt_finish(&pipeline).out), 0, 2));
}

TEST(a_killed_recorder_leaves_a_file_that_opens)
{
	struct kt_process recorder = (emit_prepare(), start_recorder("-o trace"));
	struct kt_result result;

	kt_must_run("emit tick=100");
	ASSERT_TRUE(KT_WAIT_FOR(count_lines("trace") == 100));
	kill(recorder.pid, SIGKILL);
	kt_finish(&recorder);
	result = kt_run("ktrace-dump --format json trace");
	EXPECT_EQ(0, result.status);
	EXPECT_CONTAINS(result.err, "trace: the trace is incomplete");
	EXPECT_TRUE(has_ticks(kt_parse_events(result.out), 0, 99));
}

TEST(a_failed_write_is_reported_and_spares_the_command)
{
	struct kt_result result;

	emit_prepare();
	result = kt_run(
		"ulimit -S -f 2048; ktrace record -o trace -- sh -c 'ulimit -f unlimited; emit tick=900000 sleep=300; echo survived'");
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "cannot record to trace: File too large");
	EXPECT_STREQ("survived\n", result.out);
	EXPECT_LT(50000, count_lines("trace"));
	EXPECT_CONTAINS(kt_run("ktrace record -o /dev/full -- true").err,
			"No space left on device");
}

TEST(loss_is_named_with_its_cure)
{
	struct emitter emitter = (emit_prepare(), setenv("KTRACE_BUFFER", "64K", 1),
				  emit_start("tick=9000"));
	struct kt_process recorder =
		start_recorder(kt_format("-o trace -p %d", emitter.process.pid));
	struct kt_result result;
	json_t *events;

	kill(recorder.pid, SIGSTOP);
	waitpid(recorder.pid, NULL, WUNTRACED);
	emit_say(&emitter, "tick=20000");
	kt_finish(&emitter.process);
	kill(recorder.pid, SIGCONT);
	result = kt_finish(&recorder);
	events = kt_dump("trace");
	EXPECT_EQ(20000, count_named(events, "tick") + count_lost(events));
	EXPECT_CONTAINS(result.err, kt_format("%lu events lost: ", count_lost(events)));
	EXPECT_CONTAINS(result.err, "KTRACE_BUFFER");
}

TEST(bounds_by_count_time_and_size)
{
	struct kt_process recorder;

	emit_prepare();
	EXPECT_EQ(4, kt_run("ktrace record -o first -n 1234 -- emit tick=50000 exit=4").status);
	EXPECT_TRUE(has_ticks(kt_dump("first"), 0, 1233));
	kt_must_run("ktrace record -o brief -d 50ms");
	EXPECT_STREQ("", kt_run("ktrace-dump brief").err);

	recorder = kt_start("exec ktrace record -o small --max-size 128K -- emit");
	ASSERT_TRUE(has_said(&recorder, " s: 0 events"));
	kt_send(&recorder, "tick=100000\n");
	ASSERT_TRUE(has_said(&recorder, "waiting for emit"));
	EXPECT_CONTAINS(kt_finish(&recorder).err,
			kt_format(": %ld events, 0 lost", count_lines("small")));
	EXPECT_GE(128 << 10, size_of("small"));
	EXPECT_LT(100 << 10, size_of("small"));
	EXPECT_STREQ("", kt_run("ktrace-dump small").err);
}

TEST(each_rotated_part_is_complete)
{
	long total = 0;
	glob_t parts;
	size_t i;

	emit_prepare();
	kt_must_run("ktrace record -o all --rotate 128K -- emit tick=100000 sleep=50 tick=100000");
	ASSERT_EQ(0, glob("all.*", 0, NULL, &parts));
	EXPECT_LT(5, parts.gl_pathc);
	for (i = 0; i < parts.gl_pathc; i++) {
		EXPECT_GE(128 << 10, size_of(parts.gl_pathv[i]));
		EXPECT_STREQ("", kt_run("ktrace-dump %s", parts.gl_pathv[i]).err);
		total += count_lines(kt_format("-e tick %s", parts.gl_pathv[i]));
	}
	EXPECT_EQ(200000, total);
	EXPECT_EQ(200000, count_lines("all.*"));
	EXPECT_EQ(0,
		  strtol(kt_run("ktrace-dump --format json all.* | grep -vc '\"producer\":1,'").out,
			 NULL, 10));

	kt_must_run("ktrace record -o last --rotate 128K --keep 2 -- emit tick=200000");
	ASSERT_EQ(0, glob("last.*", 0, NULL, &parts));
	EXPECT_EQ(2, parts.gl_pathc);
	EXPECT_EQ(-1, size_of("last.001"));
}

/* The program's own times decide what belongs in the window, however the machine is loaded. */
TEST(a_trigger_saves_exactly_its_window)
{
	const char *steps = "tick=3000 sleep=40 tick=3000 sleep=10 tick=3000";
	uint64_t from, to, ts;
	json_t *all, *window, *end, *event;
	size_t i, certain = 0, possible = 0;

	emit_prepare();
	kt_must_run(
		"ktrace record -o window --trigger 'blk:request>1.5s' --before 30ms --after 20ms -- "
		"emit request %s request=1600 %s sleep=50 kinds",
		steps, steps);
	window = kt_dump("window");
	ASSERT_EQ(2, count_named(window, "request"));
	end = json_array_get(kt_select(window, "kind", "end"), 0);
	all = kt_dump("%s", "");
	from = kt_u64(json_array_get(kt_select(all, "name", "request"), 2), "ts") - 30000000;
	to = kt_u64(json_array_get(kt_select(all, "name", "request"), 3), "ts") + 20000000;
	json_array_foreach(all, i, event) {
		ts = kt_u64(event, "ts");
		certain += ts > from + 50000 && ts < to - 50000;
		possible += ts > from - 50000 && ts < to + 50000;
	}
	EXPECT_LT(1500000000, kt_int(end, "duration"));
	EXPECT_LE(certain, json_array_size(window));
	EXPECT_GE(possible, json_array_size(window));
	EXPECT_GT(json_array_size(all) - 6000, json_array_size(window));
}

TEST(an_event_triggers_once_or_each_time)
{
	const char *rest =
		"--trigger net:kick --before 0s --after 0s -- emit kinds tick=9 kinds kinds";

	emit_prepare();
	kt_must_run("ktrace record -o once %s", rest);
	kt_must_run("ktrace record -o each --windows all %s", rest);
	EXPECT_EQ(1, count_lines("-e kick,tick once"));
	EXPECT_EQ(3, count_lines("-e kick each"));
	EXPECT_CONTAINS(kt_run("ktrace record --trigger nothing -- emit tick=2").err,
			"no trigger fired among 2 events");
}

TEST(mistakes_are_named_before_any_file_is_touched)
{
	static const char *const cases[][2] = {
		{ "-p 1 -- true", "not both" },
		{ "-p 4194303", "no process 4194303" },
		{ "--snapshot -- true", "--snapshot" },
		{ "--before 1s", "need a --trigger" },
		{ "--trigger 'a>soon'", "--trigger" },
		{ "--trigger '>5ms'", "rule" },
		{ "--rotate 1K", "at least 128K" },
		{ "--rotate 1M -o -", "needs a file" },
		{ "--keep 2", "needs --rotate" },
		{ "-o no/such/folder", "cannot create no/such/folder" },
	};
	size_t i;

	emit_prepare();
	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct kt_result result = kt_run("ktrace record %s", cases[i][0]);

		EXPECT_NE(0, result.status);
		EXPECT_CONTAINS(result.err, cases[i][1]);
	}
	EXPECT_STREQ("", kt_must_run("ls"));
}

TEST_HARNESS_MAIN
