// SPDX-License-Identifier: MIT
/* ktrace-test: guest */
#include "harness.h"

TEST(qemus_events_reach_the_module_and_tracefs)
{
	char *report;
	const char *text;
	json_t *events;

	ASSERT_EQ(0, chdir(kt_temp_dir()));
	kt_must_run("ktrace enable virtio_blk_req_complete");
	kt_must_run("trace-cmd record -e ktrace %s", kt_build_path("selftests/gen/qemu/fire"));
	report = kt_must_run("trace-cmd report");
	events = kt_dump("%s", "");
	ASSERT_EQ(1, json_array_size(events));
	text = kt_string(json_array_get(events, 0), "text");
	EXPECT_CONTAINS(text, " status ");
	EXPECT_CONTAINS(report, kt_format("qemu:virtio_blk_req_complete %s\n", text));
	EXPECT_STREQ(kt_must_run("grep -cvE '^\\s*(#|$)' /usr/share/qemu/trace-events-all"),
		     kt_must_run("ktrace list --format json qemu | wc -l"));
}

TEST_HARNESS_MAIN
