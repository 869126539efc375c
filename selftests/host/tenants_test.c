// SPDX-License-Identifier: MIT
/* Programs on libktrace, and the tools, on a shared host. */
/* ktrace-test: guest */
#include <sys/stat.h>

#include "abi.h"
#include "harness.h"

#define AS_ALICE "setpriv --reuid 1001 --regid 1001 --clear-groups "
#define AS_BOB "setpriv --reuid 1002 --regid 1002 --clear-groups "

FIXTURE(host)
{
	int device;
	char *dir;
};

/* Other users may not be able to reach the build folder, and the host's files ignore setuid. */
FIXTURE_SETUP(host)
{
	self->device = kt_device();
	self->dir = kt_temp_dir();
	ASSERT_EQ(0, chmod(self->dir, 0777));
	ASSERT_EQ(0, chdir(self->dir));
	ASSERT_EQ(0, chmod("/dev/ktrace", 0666));
	kt_must_run("cp %s .", kt_build_path("selftests/host/progs/tenant"));
}

FIXTURE_TEARDOWN(host)
{
	chmod("/dev/ktrace", 0600);
}

static size_t lines_with(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text = strchrnul(text, '\n'))
		count++;
	return count;
}

TEST_F(host, the_tools_show_and_switch_only_a_users_own)
{
	kt_must_run("cp %s %s .", kt_build_path("ktrace"), kt_build_path("ktrace-dump"));
	kt_must_run(AS_BOB "./ktrace enable Secret");
	EXPECT_CONTAINS(kt_must_run(AS_ALICE "./tenant"), "secret off");
	EXPECT_CONTAINS(kt_must_run(AS_BOB "./tenant"), "secret on");
	kt_must_run(AS_ALICE "./tenant say for-alice");
	kt_must_run(AS_BOB "./ktrace clear");
	EXPECT_EQ(0, lines_with(kt_run(AS_BOB "./ktrace-dump").out, "for-alice"));
	EXPECT_CONTAINS(kt_must_run(AS_ALICE "./ktrace-dump"), "for-alice");
}

TEST_F(host, a_setuid_program_ignores_its_callers_settings_and_rules)
{
	const char *run = "KTRACE_EVENTS=Secret KTRACE_DIR=$PWD/rings " AS_ALICE "./tenant";
	struct ktrace_list_args list = { .size = sizeof(list) };

	EXPECT_CONTAINS(kt_must_run("%s", run), "secret on");
	kt_must_run("rm -r rings && chown %d tenant && chmod u+s tenant", KT_BOB);
	kt_act_as(KT_ALICE);
	ASSERT_EQ(0, KT_RULES(self->device, "Secret"));
	kt_act_as(0);

	EXPECT_CONTAINS(kt_must_run("%s", run), "secret off");
	EXPECT_CONTAINS(kt_must_run("KTRACE_FD=0 KTRACE_DEVICE=/dev/null KTRACE_BUFFER=9G "
				    "KTRACE_EVENTS_FILE=missing KTRACE_BACKENDS=file " AS_ALICE
				    "./tenant 2>&1"),
			kt_must_run(AS_ALICE "./tenant"));
	EXPECT_STREQ("tenant\n", kt_must_run("ls -A"));
	for (uid_t uid = KT_ALICE; uid <= KT_BOB; uid++) {
		kt_act_as(uid);
		ASSERT_EQ(0, kt_ioctl(self->device, KTRACE_IOC_LIST, &list));
		EXPECT_EQ(0, list.count);
		EXPECT_EQ(3, list.hidden);
	}
	kt_act_as(0);
}

TEST_F(host, a_flood_costs_a_quiet_producer_no_record)
{
	struct kt_process quiet = kt_start("exec ./tenant quiet 100");
	json_t *events;

	ASSERT_TRUE(kt_wait_output(&quiet, "written"));
	kt_must_run("KTRACE_BUFFER=128K ./tenant count 200000");
	EXPECT_EQ(0, kt_finish(&quiet).status);
	events = kt_dump("-p %d", quiet.pid);
	EXPECT_EQ(100, json_array_size(events));
	EXPECT_EQ(100, json_array_size(kt_select(events, "name", "tick")));
	EXPECT_GT(lines_with(kt_must_run("ktrace-dump"), "lost"), 0);
}

TEST_F(host, a_program_larger_than_the_dead_budget_keeps_its_newest_events)
{
	struct kt_result dump;

	kt_parameter("user_dead_mb", "1");
	kt_must_run("KTRACE_BUFFER=4M KTRACE_PREFAULT=1 ./tenant count 100000");
	dump = kt_run("ktrace-dump");
	EXPECT_CONTAINS(dump.out, "99999");
	EXPECT_CONTAINS(dump.out, "lost");
	EXPECT_EQ(NULL, strstr(dump.err, "damaged"));
}

TEST_F(host, reading_the_device_leads_to_the_tools)
{
	EXPECT_CONTAINS(kt_must_run("cat /dev/ktrace"), "ktrace-dump /dev/ktrace");
}

TEST_F(host, text_forges_no_line_and_drives_no_terminal)
{
	const char *say = "./tenant say \"$(printf 'a\\nforged: \\033[2J\\r\\302\\233')\"";
	char *outputs[2];

	kt_write_file(KT_TRACING "trace", "");
	kt_parameter("follow", "always");
	kt_must_run("%s", say);
	kt_write_file(KT_TRACING "events/ktrace/enable", "1");
	kt_must_run("%s", say);
	outputs[0] = kt_read_file(KT_TRACING "trace", NULL);
	outputs[1] = kt_must_run("ktrace-dump");
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++) {
		EXPECT_EQ(4, lines_with(outputs[i], "a\\nforged"));
		EXPECT_EQ(NULL, strstr(outputs[i], "\nforged"));
		EXPECT_EQ(NULL, strstr(outputs[i], "\302\233"));
		EXPECT_EQ(NULL, strpbrk(outputs[i], "\033\r"));
	}
}

TEST_F(host, past_a_limit_a_program_runs_untraced_and_can_say_why)
{
	struct kt_result result;

	kt_parameter("user_producers", "0");
	result = kt_run("./tenant");
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.out, "limit");
}

/* A child also copies the stack and data that it shared with its parent. That is no producer's. */
static int64_t spare_bytes(void)
{
	const char *anonymous = strstr(kt_read_file("/proc/meminfo", NULL), "AnonPages:");

	return kt_free_bytes() + 1024 * strtol(strchr(anonymous, ' '), NULL, 10);
}

TEST_F(host, a_thousand_idle_producers_take_under_64_kib_each)
{
	/* The debug kernel is slow, and its checkers multiply what the kernel's own objects take. */
	bool debug = !strcmp(getenv("KTRACE_TEST_KERNEL"), "debug");
	unsigned int count = debug ? 20 : 1000;
	struct kt_process tenants = kt_start("exec ./tenant idle %u", count);
	int64_t before, each;

	ASSERT_TRUE(kt_wait_output(&tenants, "forked"));
	before = spare_bytes();
	kt_send(&tenants, "\n");
	ASSERT_TRUE(kt_wait_output(&tenants, "attached"));
	each = (before - spare_bytes()) / count;
	EXPECT_EQ(count + 1, kt_status(self->device).producers);
	TH_LOG("%ld bytes each, page tables and the kernel's objects included", each);
	if (!debug)
		EXPECT_LT(each, 64 * 1024);
	EXPECT_EQ(0, kt_finish(&tenants).status);
}

TEST_HARNESS_MAIN
