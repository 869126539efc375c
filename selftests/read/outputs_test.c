// SPDX-License-Identifier: MIT
/* No file is destroyed: older outputs, rotated parts, and outputs that block. */
#include <sched.h>
#include <signal.h>

#include "fake.h"
#include "recording.h"

TEST(a_command_that_cannot_start_replaces_nothing)
{
	emit_prepare();
	kt_must_run("ktrace record -o one -- emit tick=3 && touch no-right");
	kt_must_run("ktrace record -o part --rotate 128K -- emit tick=60000");
	kt_must_run("cksum one part.* > sums && touch names && ls > names");

	EXPECT_EQ(127, kt_run("ktrace record --force -o one -- ./typo").status);
	EXPECT_EQ(126, kt_run("ktrace record --force -o one -- ./no-right").status);
	EXPECT_EQ(127, kt_run("ktrace record -o one -- ./typo").status);
	EXPECT_EQ(127, kt_run("ktrace record --force -o part --rotate 128K -- ./typo").status);
	EXPECT_EQ(127, kt_run("ktrace record -o part --rotate 128K --keep 1 -- ./typo").status);
	EXPECT_STREQ(kt_read_file("sums", NULL), kt_must_run("cksum one part.*"));
	EXPECT_STREQ(kt_read_file("names", NULL), kt_must_run("ls"));
}

TEST(a_failed_merge_leaves_the_older_file)
{
	struct kt_result result;

	emit_prepare();
	kt_must_run("ktrace record -o large -- emit tick=100000");
	kt_write_file("out", "precious");
	result = kt_run("ulimit -f 100; ktrace merge --force -o out large");
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "cannot write out: File too large");
	EXPECT_EQ(1, kt_run("ktrace merge --force -o out large no-such-file").status);
	EXPECT_NE(0, kt_run("ktrace merge --force -o ./large large").status);
	EXPECT_STREQ("precious", kt_read_file("out", NULL));
	EXPECT_STREQ("large\nout\n", kt_must_run("ls"));
}

TEST(a_full_disk_leaves_the_older_file)
{
	emit_prepare();
	if (kt_run("unshare -rm true").status)
		SKIP(return, "this user may not mount a small file system");
	kt_must_run("ktrace record -o large -- emit tick=100000 && mkdir small");
	EXPECT_STREQ(
		"1\n1\nout\nprecious\n",
		kt_run("unshare -rm sh -c 'mount -t tmpfs -o size=64k none small; cd small; "
		       "echo precious > out; ktrace merge --force -o out ../large; echo $?; "
		       "cat /dev/zero > filler; ktrace record --force -o out -- true; echo $?; "
		       "rm filler; ls; cat out'")
			.out);
}

TEST(a_restarted_recorder_numbers_on_and_keeps_its_bound)
{
	const char *record = "ktrace record -o p --rotate 128K";

	emit_prepare();
	kt_write_file("p.2024", "not a trace");
	kt_must_run("%s -- emit tick=1", record);
	EXPECT_CONTAINS(kt_run("%s -- emit tick=2", record).err, "starts at p.002");
	EXPECT_STREQ("p.001\np.002\np.2024\n", kt_must_run("ls"));
	kt_must_run("%s --keep 2 -- emit tick=3", record);
	EXPECT_STREQ("p.002\np.003\np.2024\n", kt_must_run("ls"));
	kt_must_run("%s --force -- emit tick=4", record);
	EXPECT_STREQ("p.001\np.2024\n", kt_must_run("ls"));
	EXPECT_EQ(4, count_lines("p.001"));
}

TEST(a_copy_that_is_named_like_a_part_is_not_removed)
{
	const char *record = "ktrace record -o p --rotate 128K --keep 1";

	emit_prepare();
	kt_must_run("%s -- emit tick=1 && cp p.001 p.20261225 && ktrace merge -o p.100 p.001",
		    record);
	kt_must_run("%s -- emit tick=2 && %s -- emit tick=3", record, record);
	EXPECT_STREQ("p.003\np.100\np.20261225\n", kt_must_run("ls"));
}

TEST(force_keeps_the_older_file_until_the_recording_has_worked)
{
	emit_prepare();
	kt_must_run("ktrace record -o t -- emit tick=3");
	EXPECT_CONTAINS(kt_run("ktrace record --force -o t -- sh -c ./typo").err, "kept, as t.old");
	EXPECT_EQ(3, count_lines("t.old"));
	kt_must_run("mv t.old t");
	EXPECT_CONTAINS(kt_run("ulimit -Sf 100; ktrace record --force -o t -- "
			       "sh -c 'ulimit -Sf unlimited; emit tick=100000'")
				.err,
			"kept, as t.old");
	kt_must_run("mv t.old t && ktrace record --force -o t -- emit tick=2");
	EXPECT_STREQ("t\n", kt_must_run("ls"));
}

TEST(no_output_replaces_a_part_of_its_input_or_the_shells_file)
{
	emit_prepare();
	kt_must_run("ktrace record -o t -- emit kinds && ktrace export --format uftrace -o u t");
	EXPECT_CONTAINS(kt_run("ktrace report --force -o u/info u").err, "is in the input u");
	kt_must_run("cp t x.trace-events");
	EXPECT_CONTAINS(
		kt_run("ktrace export --format simpletrace --force -o x x.trace-events").err,
		"both an input and the output");
	kt_must_run("echo first >log && ktrace report -o /dev/fd/3 t 3>>log");
	EXPECT_CONTAINS(kt_read_file("log", NULL), "first\nt: ");
}

/* A program with as many events as QEMU, of which two occur. */
static void leave_many_names(__u32 pid, __u64 ticks)
{
	struct fake fake = fake_create(pid);
	__u32 last = 0;
	int i;

	for (i = 0; i < 3000; i++)
		last = fake_schema(&fake, kt_format("virtio_device_event_%d", i),
				   KTRACE_KIND_INSTANT, KTRACE_TYPE_UNSIGNED);
	fake_ticks(&fake, ticks);
	fake_record(&fake, last, 7);
	fake_close(&fake, fake.header->info.layout.size);
}

TEST(a_file_holds_only_the_names_that_it_needs)
{
	size_t size;
	int pid;

	emit_prepare();
	leave_many_names(100, 2);
	kt_must_run("ktrace record --snapshot -o small");
	kt_read_file("small", &size);
	EXPECT_GT(4096, size);
	EXPECT_EQ(1, count_named(kt_dump("small"), "virtio_device_event_2999"));

	for (pid = 101; pid < 110; pid++)
		leave_many_names(pid, 2);
	kt_must_run("ktrace record --snapshot -o p --rotate 128K");
	EXPECT_STREQ("p.001\n", kt_must_run("ls p.*"));
	EXPECT_EQ(30, count_lines("p.001"));
}

TEST(a_part_of_decoded_events_holds_only_its_own_names)
{
	emit_prepare();
	kt_must_run(
		"ktrace record -o p --rotate 128K -n 1000000 -- sh -c 'emit kinds; emit tick=60000'");
	EXPECT_STREQ("p.001\n", kt_must_run("grep -l inflight p.*"));
	EXPECT_LT(0, count_lines("p.002"));
	EXPECT_STREQ("", kt_run("ktrace-dump p.002").err);
	EXPECT_EQ(60008, count_lines("p.*"));
}

TEST(functions_keep_their_names_in_each_part_and_across_parts)
{
	emit_prepare();
	kt_write_file("calls.c", "void first(void) {} void second(void) {}\n"
				 "int main(void) { for (int i = 0; i < 80000; i++) "
				 "i < 20000 ? first() : second(); return 0; }\n");
	kt_must_run("cc -pg calls.c %s %s -o calls", kt_build_path("libktrace-func.a"),
		    kt_build_path("libktrace.a"));
	/* On one CPU, as rings are copied one by one. The calls of second fill more than a part. */
	kt_must_run("ktrace record -o p --rotate 128K -- taskset -c %d ./calls && rm calls",
		    sched_getcpu());
	EXPECT_STREQ("20000\n", kt_must_run("ktrace-dump p.* | grep -c '> func:first'"));
	EXPECT_STREQ("60000\n", kt_must_run("ktrace-dump p.* | grep -c '> func:second'"));
	EXPECT_STREQ("60000\n", kt_must_run("for part in p.*; do ktrace-dump $part; done | "
					    "grep -c '> func:second'"));
	EXPECT_STREQ("", kt_run("grep -l first $(ls p.* | tail -1)").out);
}

TEST(a_blocked_output_leaves_the_recorder_to_its_duration_and_signals)
{
	const char *const launchers[] = { "", "refuse_io_uring" };
	struct kt_process timed[2], signalled[2];
	struct kt_result result;
	size_t i;
	int pipe;

	emit_prepare();
	kt_must_run("mkfifo pipe");
	pipe = open("pipe", O_RDWR | O_CLOEXEC | O_NONBLOCK);
	ASSERT_LE(0, pipe);
	while (write(pipe, "filling.", 8) > 0)
		continue;
	for (i = 0; i < 2; i++) {
		timed[i] = kt_start("exec %s ktrace record -d 1ms -o pipe", launchers[i]);
		signalled[i] = kt_start("exec %s ktrace record -o - > pipe", launchers[i]);
	}
	for (i = 0; i < 2; i++) {
		result = kt_finish(&timed[i]);
		EXPECT_EQ(1, result.status);
		EXPECT_CONTAINS(result.err, "pipe: it is blocked");
	}
	for (i = 0; i < 2; i++)
		kill(signalled[i].pid, SIGTERM);
	for (i = 0; i < 2; i++)
		EXPECT_CONTAINS(kt_finish(&signalled[i]).err, "it is blocked");
}

TEST(under_sudo_an_output_in_the_users_place_is_theirs)
{
	if (geteuid())
		SKIP(return, "only root can give a file away");
	emit_prepare();
	kt_must_run("mkdir -m 1777 shared && mkdir roots && install -d -o 1234 home");
	kt_must_run("export SUDO_UID=1234 SUDO_GID=4321; for place in home shared roots; do "
		    "ktrace record -o $place/t -- emit tick=1 && "
		    "ktrace report -o $place/report $place/t && "
		    "ktrace export --format sqlite -o $place/db $place/t && "
		    "ktrace export --format ctf -o $place/ctf $place/t || exit; done");
	EXPECT_STREQ("1234:4321\n",
		     kt_must_run("find home shared -mindepth 1 -printf '%%U:%%G\\n' | uniq"));
	EXPECT_STREQ("600\n", kt_must_run("stat -c %%a home/t"));
	EXPECT_STREQ("0\n", kt_must_run("find roots -printf '%%U\\n' | uniq"));
}

TEST_HARNESS_MAIN
