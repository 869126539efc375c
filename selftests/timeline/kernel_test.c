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

TEST(a_vmm_that_writes_no_events_still_has_its_name)
{
	struct kt_process vmm;
	json_t *exits;

	enter_new_folder();
	vmm = kt_start("KTRACE_DEVICE=/none KTRACE_INSTANCE=plain "
		       "exec ktrace-sample-vmm --until-input --interval 20");
	ASSERT_TRUE(KT_WAIT_FOR(!kt_run("grep -q vcpu0 /proc/%d/task/*/comm", vmm.pid).status));
	kt_must_run("ktrace record -o t --vm --trigger kvm:kvm_exit");
	kt_send(&vmm, "\n");
	kt_finish(&vmm);
	exits = kt_select(kt_dump("t"), "name", "kvm_exit");
	EXPECT_LT(0, json_array_size(exits));
	EXPECT_EQ(json_array_size(exits), count(exits, "instance", "plain"));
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

/* The program has long ended when its records are read, so only the kernel's events can name it. */
TEST(each_rotated_part_knows_its_threads_and_only_its_own_formats)
{
	const char *last;

	enter_new_folder();
	kt_must_run("ktrace record -o t --rotate 128K -e " GETSID
		    ",syscalls:sys_enter_execve -- %s 12000",
		    kt_build_path("selftests/timeline/progs/getsids"));
	last = kt_must_run("ls t.* | tail -n 1 | tr -d '\\n'");
	EXPECT_STRNE("t.001", last);
	EXPECT_STREQ("12000\n", kt_must_run("for part in t.*; do ktrace-dump $part; done | "
					    "grep -c 'getsids.*sys_enter_getsid'"));
	EXPECT_EQ(0, kt_run("grep -q sys_enter_execve t.001").status);
	EXPECT_EQ(1, kt_run("grep -q sys_enter_execve %s", last).status);
}

/* With the scheduler's events, the recorder lets one CPU's records run ahead of the other's. */
TEST(a_thread_that_renames_itself_has_that_name_on_every_cpu)
{
	static const char *const more_events[] = { "", ",sched:sched_switch" };
	json_t *events, *event;
	size_t i, j;

	enter_new_folder();
	for (i = 0; i < ARRAY_SIZE(more_events); i++) {
		kt_must_run("ktrace record --force -o t -e " GETSID "%s -- %s 50", more_events[i],
			    kt_build_path("selftests/timeline/progs/renames"));
		events = kt_dump("-e sys_enter_getsid t");
		EXPECT_EQ(300, json_array_size(events));
		json_array_foreach(events, j, event) {
			ASSERT_STREQ(kt_format("step-%zu", j / 6 + 1), kt_string(event, "comm"));
			ASSERT_EQ(j % 6 < 3, kt_int(event, "cpu"));
		}
	}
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
