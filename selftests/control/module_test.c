// SPDX-License-Identifier: MIT
/* ktrace-test: 6.1 */
/* What 'ktrace status' and 'ktrace enable' say of the module, and the marker beside it. */
#include <sys/stat.h>

#include "target.h"

#define NOBODY 65534

static struct ktrace_stores stores;

/* The saved ID lets the case come back; the commands that it runs do not inherit that. */
static void become(uid_t uid)
{
	if (setresuid(uid, uid, 0))
		kt_die("cannot become user %u: %m", uid);
}

/* The build folder may be inside a store that other users cannot enter. */
static void share_the_tool(void)
{
	char *folder = kt_temp_dir();

	kt_must_run("cp %1$s %2$s && chmod -R a+rX %2$s", kt_build_path("ktrace"), folder);
	setenv("PATH", kt_format("%s:%s", getenv("PATH"), folder), 1);
}

static json_t *status(void)
{
	return json_array_get(kt_parse_events(kt_must_run("ktrace status --format json")), 0);
}

static bool has_hint(json_t *report, const char *code)
{
	return json_array_size(kt_select(kt_get(report, "hints"), "code", code));
}

TEST(status_shows_who_listens)
{
	const char *enable = "/sys/kernel/tracing/events/ktrace/enable";
	json_t *report;

	start_afresh(&stores);
	EXPECT_CONTAINS(kt_must_run("ktrace status"), "nobody listens");
	kt_write_file(enable, "1");
	report = status();
	kt_write_file(enable, "0");
	EXPECT_TRUE(json_is_true(kt_get(kt_get(report, "module"), "tracefs.tracepoints")));
	EXPECT_TRUE(has_hint(report, "no-producers"));
}

TEST(a_user_is_told_what_is_out_of_reach)
{
	struct kt_result result;
	struct target target;

	start_afresh(&stores);
	target = start_target("");
	share_the_tool();
	become(NOBODY);
	EXPECT_TRUE(has_hint(status(), "no-permission"));
	result = kt_run("ktrace enable blk");
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "no permission");

	become(0);
	ASSERT_EQ(0, chmod(KTRACE_STORES_DEVICE, 0666));
	become(NOBODY);
	EXPECT_TRUE(has_hint(status(), "hidden"));
	result = kt_run("ktrace enable -p %d blk", target.process.pid);
	become(0);
	chmod(KTRACE_STORES_DEVICE, 0600);
	EXPECT_STRNE("", result.err);
	EXPECT_STREQ(DEFAULTS, ask(&target, "fire"));
	kt_finish(&target.process);
}

TEST(both_stores_are_switched_at_once)
{
	struct target in_module, in_dir;

	start_afresh(&stores);
	in_module = start_target("");
	in_dir = start_target(kt_format("KTRACE_DIR=%s", stores.dir_path));
	add_rules(&stores, "blk", 0);
	EXPECT_STREQ(BLK DEFAULTS, ask(&in_module, "fire"));
	EXPECT_STREQ(BLK DEFAULTS, ask(&in_dir, "fire"));
	EXPECT_TRUE(has_hint(status(), "not-in-tracefs"));
	kt_finish(&in_module.process);
	kt_finish(&in_dir.process);
}

TEST(the_marker_works_without_the_module_and_never_doubles_its_lines)
{
	const char *count = "grep -c 'irq.*raise' /sys/kernel/tracing/trace";
	const char *kvm = "/sys/kernel/tracing/events/kvm/kvm_entry/enable";

	start_afresh(&stores);
	kt_write_file("/sys/kernel/tracing/trace", "");
	kt_must_run("KTRACE_DEVICE=%s/none KTRACE_BACKENDS=marker %s fire", kt_temp_dir(), TARGET);
	EXPECT_STREQ("1\n", kt_run("%s", count).out);
	kt_write_file(kvm, "1");
	kt_must_run("KTRACE_BACKENDS=marker %s fire", TARGET);
	kt_write_file(kvm, "0");
	EXPECT_STREQ("2\n", kt_run("%s", count).out);
}

TEST_HARNESS_MAIN
