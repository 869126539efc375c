// SPDX-License-Identifier: MIT
/* ktrace-test: 6.1 6.12 */
/* Kernel events in ktrace record. The debug kernel has no events for system calls. */
#include <signal.h>

#include "harness.h"

#define TRACEFS "/sys/kernel/tracing"
#define GETSID "syscalls:sys_enter_getsid"

static void enter_new_folder(void)
{
	if (chdir(kt_temp_dir()))
		kt_die("cannot enter a new folder");
}

static size_t count(const json_t *events, const char *key, const char *value)
{
	return json_array_size(kt_select(events, key, value));
}

static char *instances(void)
{
	return kt_must_run("ls " TRACEFS "/instances");
}

TEST(a_triggers_window_has_kvm_events_and_the_program_makes_no_calls)
{
	json_t *events, *exit, *handler;

	enter_new_folder();
	kt_must_run("ktrace record -o t -e kvm:kvm_exit,kvm_entry -e syscalls/sys_enter_write "
		    "--trigger Vcpu:halt --before 100s -- ktrace-sample-vmm -n 20");
	EXPECT_STREQ("", instances());
	events = kt_dump("t");
	EXPECT_EQ(20, count(events, "name", "port_out") / 2);
	EXPECT_GE(count(events, "args.reason_name", "io"), 60);
	EXPECT_EQ(0, count(events, "category", "task"));

	exit = json_array_get(kt_select(events, "args.reason_name", "hlt"), 0);
	handler = json_array_get(kt_select(events, "name", "halt"), 0);
	EXPECT_EQ(kt_int(handler, "pid"), kt_int(exit, "pid"));
	EXPECT_EQ(kt_int(handler, "tid"), kt_int(exit, "tid"));
	EXPECT_STREQ("vcpu0", kt_string(exit, "comm"));
	EXPECT_EQ(0, kt_int(exit, "vcpu"));
	EXPECT_LT(kt_int(exit, "ts"), kt_int(handler, "ts"));

	/* libktrace's calls are empty writes: one for each thread, and none for an event. */
	EXPECT_LT(atoi(kt_must_run("ktrace-dump -e sys_enter_write t | grep -c 'count=0x0$' || :")),
		  10);
}

TEST(what_the_kernel_drops_is_counted_exactly)
{
	json_t *events, *event;
	int64_t lost = 0;
	size_t i;

	enter_new_folder();
	kt_must_run("ktrace record -o t --kernel-buffer 8K -e " GETSID " -- %s 5000",
		    kt_build_path("selftests/timeline/progs/getsids"));
	events = kt_dump("t");
	json_array_foreach(kt_select(events, "kind", "lost"), i, event)
		lost += kt_int(event, "count");
	EXPECT_GT(lost, 0);
	/* The recorder's own task_newtask and task_rename may be among the lost. */
	EXPECT_GE(lost + count(events, "name", "sys_enter_getsid"), 5000);
	EXPECT_LE(lost + count(events, "name", "sys_enter_getsid"), 5002);
}

TEST(no_instance_outlasts_its_recorder)
{
	struct kt_process recorder;
	char *own;

	enter_new_folder();
	kt_must_run("mkdir " TRACEFS "/instances/ktrace-record-1-1 " TRACEFS "/instances/theirs");
	recorder = kt_start("exec ktrace record -o t -e " GETSID " 2>&1");
	ASSERT_TRUE(kt_wait_output(&recorder, "recording to"));
	own = instances();
	EXPECT_CONTAINS(own, kt_format("ktrace-record-%d-", recorder.pid));
	EXPECT_EQ(NULL, strstr(own, "ktrace-record-1-1\n"));
	EXPECT_STREQ("", kt_must_run("cat " TRACEFS "/set_event"));

	EXPECT_EQ(127, kt_run("ktrace record -o u -e " GETSID " -- no-such-command").status);
	EXPECT_STREQ(own, instances());
	kill(recorder.pid, SIGKILL);
	kt_finish(&recorder);
	EXPECT_TRUE(KT_WAIT_FOR(!strcmp("theirs\n", instances())));
	kt_must_run("rmdir " TRACEFS "/instances/theirs");
}

TEST(a_programs_category_is_pointed_to_enable)
{
	struct kt_result result;

	enter_new_folder();
	result = kt_run("ktrace record -e VirtioFs -- touch ran");
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "--enable 'VirtioFs'");
	EXPECT_STREQ("", kt_must_run("ls"));
}

TEST_HARNESS_MAIN
