// SPDX-License-Identifier: MIT
/* ktrace-test: native */
/* A bad setting never stops the program, and ktrace_status_text() names it. */
#include <sys/stat.h>

#include "../write/store.h"
#include "tally.h"

static char *status_with(const char *environment)
{
	use_fresh_store();
	return run_mode(environment, "habits", "status");
}

TEST(a_bad_value_is_named_and_tracing_goes_on)
{
	EXPECT_CONTAINS(status_with("KTRACE_BUFFER=lots"), "KTRACE_BUFFER is 'lots'");
	EXPECT_EQ(5, tally_ticks()->ticks);
	EXPECT_CONTAINS(status_with("KTRACE_BUFFER=5G"), "not a size up to 4G");
	EXPECT_CONTAINS(status_with("KTRACE_SPARES=-1"), "KTRACE_SPARES is '-1'");
	EXPECT_CONTAINS(status_with("KTRACE_PREFAULT=maybe"), "KTRACE_PREFAULT is 'maybe'");
	EXPECT_CONTAINS(status_with("KTRACE_EVENTS_FILE=/no/such"), "/no/such: No such file");
	EXPECT_CONTAINS(status_with("KTRACE_INSTANCE=$(printf %064d 0)"), "longer than 63 bytes");
	EXPECT_CONTAINS(kt_run("ktrace status").out, "longer than 63 bytes");
	EXPECT_STREQ("0 tracing to a file in the trace directory, without the module\n",
		     status_with("KTRACE_BUFFER=' 2 MiB' KTRACE_PREFAULT=Yes"));
}

TEST(a_place_that_cannot_be_used_is_named)
{
	char *open_to_all = kt_temp_dir();

	ASSERT_EQ(0, chmod(open_to_all, 0777));
	EXPECT_CONTAINS(status_with(kt_format("KTRACE_DIR=%s", open_to_all)),
			"writable by nobody else");
	EXPECT_CONTAINS(status_with("KTRACE_DIR=/no/such"), "-2 /no/such: No such file");
	EXPECT_CONTAINS(status_with("KTRACE_FD=1"), "KTRACE_FD: not a ktrace device");
	EXPECT_CONTAINS(status_with("KTRACE_FD=99"), "KTRACE_FD: Bad file descriptor");
	EXPECT_CONTAINS(status_with("KTRACE_FD=x"), "not a descriptor's number");
	EXPECT_CONTAINS(status_with("KTRACE_DEVICE=/dev/null"), "/dev/null: not a ktrace device");
	EXPECT_CONTAINS(status_with("ulimit -f 100;"), "file size limit");
}

TEST_HARNESS_MAIN
