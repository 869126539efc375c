// SPDX-License-Identifier: MIT
/* Spin checks the ring's protocol, and must see that one block less of margin breaks it. */
#include "harness.h"

static char *verify(int margin)
{
	return kt_must_run(
		"cd %s && spin -DMARGIN=%d -a %s && cc -O1 -w -DSAFETY -o pan pan.c && ./pan -m100000",
		kt_temp_dir(), margin, kt_source_path("selftests/model/ring.pml"));
}

TEST(a_margin_of_two_blocks_is_safe)
{
	char *report = verify(2);

	EXPECT_CONTAINS(report, "errors: 0");
	EXPECT_EQ(NULL, strstr(report, "too small"));
	EXPECT_EQ(NULL, strstr(report, "Search not completed"));
}

TEST(a_margin_of_one_block_is_not)
{
	EXPECT_CONTAINS(verify(1), "assertion violated");
}

TEST_HARNESS_MAIN
