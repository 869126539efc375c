// SPDX-License-Identifier: MIT
/* ktrace-test: native */
/* Kconfig's options, as the out-of-tree build of the module resolves them. */
#include "harness.h"

#define KERNEL "CONFIG_64BIT=y\nCONFIG_MMU=y\n"
#define TRACING_KERNEL KERNEL "CONFIG_EVENT_TRACING=y\n"

static struct kt_result resolve(const char *kernel, const char *options)
{
	char *path = kt_format("%s/auto.conf", kt_temp_dir());

	kt_write_file(path, kernel);
	return kt_run("awk -v options='%s' -v kernel='%s' -f '%s' '%s'", options, path,
		      kt_source_path("tools/make/kconfig.awk"), kt_source_path("Kconfig"));
}

TEST(defaults_come_from_kconfig)
{
	char *config = resolve(TRACING_KERNEL, "").out;

	EXPECT_CONTAINS(config, "CONFIG_KTRACE=m\n");
	EXPECT_CONTAINS(config, "CONFIG_KTRACE_FOLLOW_KVM=y\n");
	EXPECT_CONTAINS(config, "CONFIG_KTRACE_DEAD_MB=512\n");
}

TEST(the_caller_overrides_them)
{
	EXPECT_CONTAINS(resolve(TRACING_KERNEL, "CONFIG_KTRACE_DEAD_MB=0").out,
			"CONFIG_KTRACE_DEAD_MB=0\n");
}

TEST(an_option_goes_off_with_what_it_depends_on)
{
	const char *off = "CONFIG_KTRACE_TRACEFS=\nCONFIG_KTRACE_FOLLOW_KVM=\n";

	EXPECT_CONTAINS(resolve(TRACING_KERNEL, "CONFIG_KTRACE_TRACEFS=n").out, off);
	EXPECT_CONTAINS(resolve(KERNEL, "").out, off);
}

TEST(bad_settings_are_refused)
{
	static const char *const cases[][2] = {
		{ "CONFIG_KTRACE_DEAD=1", "there is no option CONFIG_KTRACE_DEAD" },
		{ "CONFIG_KTRACE_DEAD_MB=1G", "expected a number" },
		{ "CONFIG_KTRACE_USER_PRODUCERS=0", "expected a number from 1 to" },
		{ "CONFIG_KTRACE_TRACEFS=yes", "expected y or n" },
		{ "CONFIG_KTRACE_TRACEFS=y", "needs CONFIG_EVENT_TRACING" },
		{ "CONFIG_KTRACE=y", "can only be a module" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct kt_result result = resolve(KERNEL, cases[i][0]);

		EXPECT_EQ(1, result.status);
		EXPECT_CONTAINS(result.err, cases[i][1]);
	}
}

TEST_HARNESS_MAIN
