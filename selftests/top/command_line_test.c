// SPDX-License-Identifier: MIT
/* ktrace list on files, and the suggestions for misspelt words. */
#include "../report/script.h"
#include "harness.h"

static const char *small_trace(void)
{
	script(0, "0 101 start a:read #1\n1 101 finish a:done #1\n"
		  "2 101 begin b:serve #1 queue=1\n3 101 event b:copy\n4 101 end b:serve #1\n"
		  "5 101 begin b:serve #2 queue=2\n6 101 end b:serve #2");
	return script_file();
}

TEST(list_shows_the_events_of_a_file)
{
	const char *path = small_trace(), *dir = kt_temp_dir();
	const json_t *sites = kt_parse_events(kt_must_run("ktrace list --format json %s b", path));

	ASSERT_EQ(2, json_array_size(sites));
	EXPECT_EQ(2, number(sites, "name=serve.count"));
	EXPECT_STREQ("span", string(sites, "name=serve.kind"));
	EXPECT_STREQ("queue", string(sites, "name=serve.fields.0.name"));
	EXPECT_CONTAINS(kt_must_run("cd %s && cp %s trace && ktrace list trace", dir, path),
			"1  user  a:read   flow");
	EXPECT_CONTAINS(kt_run("ktrace list %s/none.ktrace", dir).err, "No such file");
	EXPECT_CONTAINS(kt_run("cd %s && cp /bin/true vmm && KTRACE_DIR=%s ktrace list vmm", dir,
			       kt_temp_dir())
				.err,
			"there is no traced program");
}

TEST(a_misspelt_word_gets_a_suggestion)
{
	EXPECT_CONTAINS(kt_run("ktrace reprot").err, "no command 'reprot'; did you mean 'report'?");
	EXPECT_CONTAINS(kt_run("ktrace --verison").err, "did you mean '--version'?");
	EXPECT_CONTAINS(kt_run("ktrace report --slwoest=3").err, "did you mean '--slowest'?");
	EXPECT_CONTAINS(kt_run("ktrace report --zzz").err, "there is no option '--zzz'\n");
}

TEST_HARNESS_MAIN
