// SPDX-License-Identifier: MIT
/* ktrace-test: 6.1 cmdline=-tsc=reliable */
/* ktrace-test: 6.12 debug */
/* The machine changes under a program: its CPUs, its clock and its disk. */
#include <sys/mount.h>

#include "../write/store.h"
#include "tally.h"

#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"

FIXTURE(machine)
{
	int unused;
};

FIXTURE_VARIANT(machine)
{
	bool with_module;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(machine, module) { true };
FIXTURE_VARIANT_ADD(machine, directory) { false };
/* clang-format on */

FIXTURE_SETUP(machine)
{
	use_fresh_store();
	if (!variant->with_module)
		setenv("KTRACE_DIR", kt_temp_dir(), 1);
	setenv("KTRACE_BUFFER", "256K", 1);
}

FIXTURE_TEARDOWN(machine)
{
}

TEST_F(machine, a_cpu_goes_and_comes_back)
{
	struct kt_process program;
	struct kt_result result;
	struct tally *tally;

	kt_write_file(CPU1_ONLINE, "0");
	program = kt_start("exec %s until-told", kt_build_path("selftests/safety/progs/storm"));
	EXPECT_TRUE(kt_wait_output(&program, "ready"));
	kt_write_file(CPU1_ONLINE, "1");
	kt_write_file(CPU1_ONLINE, "0");
	kt_write_file(CPU1_ONLINE, "1");
	kt_must_run("taskset -a -p 2 %d", program.pid);
	EXPECT_TRUE(
		KT_WAIT_FOR(!kt_run("ktrace-dump --format json | grep -q '\"cpu\":1,'").status));
	result = kt_finish(&program);
	ASSERT_EQ(0, result.status);
	tally = tally_ticks();
	EXPECT_EQ(strtoul(result.out + strlen("ready\n"), NULL, 10), tally->ticks + tally->lost);
}

/* On the kernel that is booted without a trusted TSC, this is the other clock's path. */
TEST_F(machine, times_are_monotonic_ns_on_either_clock)
{
	uint64_t thread, handler, before = kt_now_ns(), after;
	char *output = run_mode("", "storm", "signals 300");
	struct tally *tally;
	json_t *events;

	after = kt_now_ns();
	tally = tally_ticks();
	ASSERT_EQ(2, sscanf(output, "%lu %lu", &thread, &handler));
	EXPECT_EQ(3 * (thread + handler), tally->ticks + tally->others + tally->lost);
	events = kt_select(kt_dump("-e tick | tail -n 5"), "name", "tick");
	EXPECT_GT(kt_u64(json_array_get(events, 0), "ts"), before);
	EXPECT_LT(kt_u64(json_array_get(events, 0), "ts"), after);
}

/* On one CPU its threads share a ring, in which even a coarse clock must not go back. */
TEST_F(machine, a_seal_holds_on_either_clock)
{
	run_mode("taskset -c 0", "jail", "sealed");
	EXPECT_EQ(20, tally_ticks()->ticks);
}

static char *small_file_system(const char *size)
{
	char *dir = kt_temp_dir();

	if (mount("small", dir, "tmpfs", 0, kt_format("size=%s,mode=0700", size)))
		kt_die("cannot mount a tmpfs: %m");
	setenv("KTRACE_DIR", dir, 1);
	return dir;
}

TEST(a_full_file_system_is_refused_at_the_start)
{
	char *dir = small_file_system("1M");

	EXPECT_CONTAINS(run_mode("", "habits", "status"), "no room for the rings");
	EXPECT_STREQ("", kt_must_run("find %s -type f ! -empty", dir));
	umount(dir);
}

TEST(a_file_system_that_fills_later_raises_no_sigbus)
{
	char *dir = small_file_system("6M");
	struct tally *tally;

	EXPECT_CONTAINS(run_mode("KTRACE_BUFFER=1M", "habits", "fill-disk"),
			"no room for more events");
	tally = tally_ticks();
	EXPECT_EQ(50000, tally->series[0].next);
	umount(dir);
}

TEST_HARNESS_MAIN
