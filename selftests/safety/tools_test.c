// SPDX-License-Identifier: MIT
/* ktrace-test: native 6.12 */
/* Under debuggers and sanitizers, tracing works and gives them nothing to report. */
#include "../write/store.h"
#include "tally.h"

static void run_quietly(struct __test_metadata *_metadata, const char *under, const char *name)
{
	struct kt_result result;

	use_fresh_store();
	result = kt_run("%s %s ticks 600", under,
			kt_build_path(kt_format("selftests/safety/%s", name)));
	EXPECT_EQ(0, result.status);
	EXPECT_STREQ("", result.err);
	EXPECT_EQ(1200, tally_ticks()->ticks);
}

TEST(valgrind)
{
	run_quietly(_metadata, "valgrind -q --error-exitcode=9 --leak-check=full", "plain");
}

/* Some kernels randomise more address bits than these runtimes allow for. */
TEST(address_sanitizer)
{
	run_quietly(_metadata, "setarch -R", "plain-asan");
}

TEST(thread_sanitizer)
{
	run_quietly(_metadata, "setarch -R", "plain-tsan");
}

TEST(gdb_single_steps)
{
	struct tally *tally;
	char *output;

	use_fresh_store();
	output = kt_must_run(
		"gdb -nx -batch -iex 'set debuginfod enabled off' -iex 'set auto-solib-add off' -ex 'break step_through_this' -ex run -ex 'stepi 900' -ex continue --args %s debug 2>&1 | tail -n 3",
		kt_build_path("selftests/safety/plain"));
	EXPECT_CONTAINS(output, "exited normally");
	tally = tally_ticks();
	EXPECT_EQ(3, tally->ticks);
	EXPECT_GE(tally->from_spares, 1);
}

TEST_HARNESS_MAIN
