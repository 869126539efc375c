// SPDX-License-Identifier: MIT
/* ktrace-test: guest */
/* With only kvm's events enabled, a program's events stand between them as print lines. */
#include "exits.h"
#include "harness.h"
#include "tracefs.h"

#define REQUESTS 20

TEST(each_handler_stands_between_its_exit_and_the_next_entry)
{
	json_t *lines, *worker, *events;

	tracefs_reset();
	kt_must_run("ktrace clear");
	lines = trace_record(kt_format("-e kvm ktrace-sample-vmm --requests %d", REQUESTS));
	EXPECT_STREQ(exits_expected(REQUESTS), exits_seen(lines));

	worker = trace_grep(kt_select(lines, "event", "print"), "20 squared is 400");
	ASSERT_EQ(1, json_array_size(worker));
	EXPECT_STREQ("worker", kt_string(json_array_get(worker, 0), "comm"));

	/* The rings hold the same events, under the same thread. */
	events = kt_dump("%s", "");
	EXPECT_EQ(json_array_size(events), json_array_size(kt_select(lines, "event", "print")));
	EXPECT_EQ(exits_vcpu_tid(lines),
		  kt_int(json_array_get(kt_select(events, "name", "halt"), 0), "tid"));
}

TEST(a_program_that_was_running_before_the_recorder)
{
	struct exits exits;

	tracefs_reset();
	exits = exits_of_running_vmm("-e kvm");
	EXPECT_STREQ(exits.expected, exits.seen);
}

TEST(trace_pipe_shows_the_lines_of_crosvm)
{
	struct kt_process cat;
	const char *text;
	json_t *lines;
	long id;

	tracefs_reset();
	kt_write_file(TRACEFS "/events/kvm/enable", "1");
	cat = kt_start("exec cat " TRACEFS "/trace_pipe");
	kt_must_run("%s", kt_build_path("selftests/tracefs/progs/release"));
	EXPECT_TRUE(kt_wait_output(&cat, "Exit: release\n"));
	kill(cat.pid, SIGTERM);

	lines = trace_parse(kt_finish(&cat).out);
	ASSERT_EQ(2, json_array_size(lines));
	text = kt_string(json_array_get(lines, 0), "text");
	id = atol(text);
	EXPECT_STREQ(kt_format("%ld VirtioFs Enter: release - (tag: \"mtdroot\")(inode: 42)", id),
		     text);
	EXPECT_STREQ(kt_format("%ld VirtioFs Exit: release", id),
		     kt_string(json_array_get(lines, 1), "text"));
}

TEST_HARNESS_MAIN
