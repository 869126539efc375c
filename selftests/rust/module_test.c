// SPDX-License-Identifier: MIT
/* ktrace-test: 6.12 */
/* The crate with the module, where registering a site takes a system call. */
#include "../write/store.h"

#define SITES "selftests/rust/on/release/sites"
#define TRACING "/sys/kernel/tracing/"

TEST(a_sealed_program_has_all_its_sites)
{
	json_t *events;

	EXPECT_STREQ("3 true false\n", kt_must_run("%s sealed", kt_build_path(SITES)));
	events = kt_dump("%s", "");
	EXPECT_EQ(-1, kt_int(only(events, "numbers"), "args.small"));
	EXPECT_EQ(2, count_named(events, "generic"));
}

TEST(crosvms_lines_reach_tracefs)
{
	const char *lines;

	kt_write_file(TRACING "events/kvm/kvm_exit/enable", "1");
	kt_must_run("%s crosvm", kt_build_path(SITES));
	lines = kt_read_file(TRACING "trace", NULL);
	EXPECT_NE(NULL,
		  strstr(lines, "VirtioFs Enter: release - (self.tag: \"root\")(inode: 42)\n"));
	EXPECT_NE(NULL, strstr(lines, "VirtioFs Exit: release\n"));
}

TEST_HARNESS_MAIN
