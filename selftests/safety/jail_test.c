// SPDX-License-Identifier: MIT
/* ktrace-test: native guest */
/* Tracing needs no hole in a sandbox. */
#include "../write/store.h"
#include "tally.h"

#define TRACING "/sys/kernel/tracing/"

FIXTURE(jail)
{
	int unused;
};

FIXTURE_SETUP(jail)
{
	if (kt_run("unshare -Upf true").status)
		SKIP(return, "this user may not make namespaces");
	use_fresh_store();
	setenv("EMPTY", kt_temp_dir(), 1);
	if (kt_in_guest()) {
		kt_write_file(TRACING "trace", "");
		kt_write_file(TRACING "events/ktrace/enable", "1");
	}
}

FIXTURE_TEARDOWN(jail)
{
	if (kt_in_guest())
		kt_write_file(TRACING "events/ktrace/enable", "0");
}

TEST_F(jail, a_filter_that_allows_only_write)
{
	int child = atoi(run_mode("", "jail", "crosvm 0"));
	json_t *events = kt_dump(" ");

	EXPECT_EQ(22, count_named(events, "tick"));
	EXPECT_EQ(1, count_named(events, "late"));
	EXPECT_CONTAINS(kt_string(only(events, "jailed_thread"), "text"), "first use: text 0.50");
	if (!kt_in_guest())
		return;
	/* The ring and tracefs number the threads alike, from outside the namespace. */
	EXPECT_EQ(child, kt_int(only(events, "late"), "tid"));
	EXPECT_EQ(child, kt_int(only(events, "jailed_thread"), "pid"));
	EXPECT_CONTAINS(kt_must_run("grep 'first use' " TRACING "trace"),
			kt_format("-%ld ", kt_int(only(events, "jailed_thread"), "tid")));
}

TEST_F(jail, after_the_seal_a_filter_that_allows_nothing)
{
	run_mode("", "jail", "crosvm 2");
	EXPECT_EQ(22, tally_ticks()->ticks);
	EXPECT_EQ(1, count_named(kt_dump(" "), "jailed_thread"));
	EXPECT_CONTAINS(kt_run("ktrace status --format json").out, "sealed");
	run_mode(WITHOUT_RSEQ, "jail", "sealed");
	EXPECT_EQ(2, count_named(kt_dump(" "), "jailed_thread"));
}

static int64_t producer_of(const json_t *event)
{
	return kt_int(event, "producer");
}

TEST_F(jail, a_child_takes_a_producer_of_its_own)
{
	json_t *events;

	run_mode("KTRACE_EVENTS=-unwanted", "jail", "own-producer");
	events = kt_dump(" ");
	ASSERT_EQ(12, json_array_size(events));
	EXPECT_NE(producer_of(json_array_get(events, 0)), producer_of(json_array_get(events, 1)));
	EXPECT_EQ(producer_of(json_array_get(events, 0)), producer_of(json_array_get(events, 11)));
	EXPECT_STREQ("vm", kt_string(json_array_get(events, 1), "instance"));
	/* Inside an empty root, only the module's descriptor leads anywhere. */
	if (!kt_in_guest())
		return;
	use_fresh_store();
	run_mode("", "jail", "crosvm 1");
	events = kt_dump(" ");
	EXPECT_NE(producer_of(json_array_get(events, 0)), producer_of(only(events, "late")));
}

/* As Firecracker's jailer does: a static program is started inside a bare root. */
TEST_F(jail, a_launcher_passes_a_descriptor_or_names_a_node)
{
	const char *root = getenv("EMPTY"),
		   *store = kt_in_guest() ? "/dev/ktrace" : getenv("KTRACE_DIR");
	char *enter = kt_format("unshare -r chroot %s /vmm ticks 5", root);

	kt_must_run("cp %s %s/vmm", kt_build_path("selftests/safety/plain-musl"), root);
	kt_must_run("PATH=$PATH:/usr/sbin; env -u KTRACE_DIR KTRACE_FD=7 %s 7<%s", enter, store);
	EXPECT_EQ(10, count_named(kt_dump(" "), "tick"));
	if (!kt_in_guest())
		return;
	kt_must_run("cp -a /dev/ktrace %s/node && KTRACE_DEVICE=/node chroot %s /vmm ticks 5", root,
		    root);
	EXPECT_EQ(20, count_named(kt_dump(" "), "tick"));
}

TEST_HARNESS_MAIN
