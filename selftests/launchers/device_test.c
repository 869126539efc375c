// SPDX-License-Identifier: MIT
/* ktrace-test: 6.12 */
/* The device's name, given to a reading tool, stands for the module's producers. */
#include <signal.h>

#include "harness.h"

#define VM kt_build_path("selftests/launchers/progs/vm")

/* Returns its pid. It runs until the case ends. */
static int start_vm(void)
{
	struct kt_process vm = kt_start("exec %s", VM);

	if (!kt_wait_output(&vm, "ready"))
		kt_die("the VM did not start");
	return vm.pid;
}

TEST(each_reading_tool_takes_the_device)
{
	static const char *const commands[][2] = {
		{ "ktrace-dump", "started" },
		{ "ktrace list", "vm:" },
		{ "ktrace report --format json", "\"events\":1" },
		{ "ktrace query 'select text from events'", "started" },
		{ "ktrace export --format chrome -o -", "started" },
	};
	int pid = start_vm();

	/* The name outranks a directory in the environment. */
	setenv("KTRACE_DIR", kt_temp_dir(), true);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		EXPECT_CONTAINS(kt_must_run("%s -p %d /dev/ktrace", commands[i][0], pid),
				commands[i][1]);
}

TEST(the_device_merges_with_a_file_under_any_name)
{
	ASSERT_EQ(0, chdir(kt_temp_dir()));
	kt_must_run("ktrace record -o old -- %s </dev/null; ktrace clear", VM);
	kt_must_run("ln -s /dev/ktrace node && ktrace merge -o all -p %d old node", start_vm());
	EXPECT_EQ(1, json_array_size(kt_select(kt_dump("all"), "text", "started")));
}

TEST(following_the_device_shows_a_later_program)
{
	struct kt_process dump = kt_start("exec ktrace-dump -f --format json /dev/ktrace");

	EXPECT_TRUE(kt_wait_output(&dump, kt_format("\"pid\":%d,", start_vm())));
	EXPECT_TRUE(kt_wait_output(&dump, kt_format("\"pid\":%d,", start_vm())));
	kill(dump.pid, SIGINT);
	EXPECT_EQ(0, kt_finish(&dump).status);
}

TEST(top_on_the_device_is_live)
{
	struct kt_process top = kt_start("exec ktrace top --no-kernel --format json /dev/ktrace");

	ASSERT_TRUE(kt_wait_output(&top, "\"vms\""));
	EXPECT_TRUE(kt_wait_output(&top, kt_format("\"vm-%d\"", start_vm())));
	kill(top.pid, SIGINT);
	kt_finish(&top);
}

TEST(cat_names_a_command_that_works)
{
	start_vm();
	EXPECT_CONTAINS(kt_must_run("$(cat /dev/ktrace | grep -o 'ktrace-dump [^ ]*')"), "started");
}

TEST(a_missing_node_is_explained)
{
	struct kt_result dump =
		kt_run("unshare -m sh -c 'mount -t tmpfs none /dev && ktrace-dump -f /dev/ktrace'");

	EXPECT_EQ(1, dump.status);
	EXPECT_CONTAINS(dump.err, "this node is missing");
}

TEST_HARNESS_MAIN
