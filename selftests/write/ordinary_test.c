// SPDX-License-Identifier: MIT
/* ktrace-test: native */
/* The code around a site may be whatever the language allows. */
#include "store.h"

static json_t *events_of(const char *settings, const char *program)
{
	use_fresh_store();
	kt_must_run("%s %s", settings, kt_build_path(kt_format("selftests/write/%s", program)));
	return kt_dump(" ");
}

static char *args_of(const json_t *events, const char *name)
{
	return json_dumps(kt_get(only(events, name), "args"), JSON_COMPACT);
}

TEST(a_jump_past_a_scope_ends_nothing)
{
	static const char *const levels[] = { "O0", "Og", "O1", "O2", "O3", "Os" };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(levels); i++) {
		char *program = kt_format("jumps.gcc-%s", levels[i]);
		json_t *events = events_of("", program);

		EXPECT_EQ(2, count_named(events, "by_goto"));
		EXPECT_EQ(2, count_named(events, "by_case"));
		EXPECT_EQ(24, json_array_size(events));
		EXPECT_EQ(0, json_array_size(events_of("KTRACE_DIR=", program)));
	}
}

TEST(function_scopes_heed_the_depth)
{
	EXPECT_EQ(2 * 2 * 3,
		  count_named(events_of("KTRACE_EVENTS=func:depth=3", "jumps.gcc-O2"), "recurse"));
	EXPECT_EQ(2 * 2, count_named(events_of("KTRACE_EVENTS=func:depth=1", "jumps.clang-O2"),
				     "recurse"));
}

static const char *const programs[] = { "ordinary.g++-O0", "ordinary.clang++-O2" };

TEST(ordinary_cxx_is_traced)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(programs); i++) {
		json_t *events = events_of("", programs[i]);

		EXPECT_EQ(1, count_named(events, "first_object"));
		EXPECT_EQ(1, count_named(events, "first_function"));
		EXPECT_STREQ("{\"n\":2,\"[low, high] { return low + high; }()\":5}",
			     args_of(events, "lambda"));
		EXPECT_STREQ("{\"low < high\":true,\"sum<3, 7>()\":10,\"h\":16,\"high\":4}",
			     args_of(events, "commas"));
		EXPECT_STREQ("10 more", kt_string(only(events, "main"), "text"));
		EXPECT_CONTAINS(args_of(events, "atomics"),
				"\"depth\":-4,\"dev.busy\":true,\"again\":-4,\"name\":\"vda\"");
		EXPECT_STREQ("{\"dev.ready\":1,\"name\":\"vda\"}", args_of(events, "bits"));
		EXPECT_STREQ("{\"low\":1,\"bump\":1,\"after\":2}", args_of(events, "order"));
		EXPECT_STREQ("generic 7", kt_string(only(events, "operator()"), "text"));
		EXPECT_STREQ("{\"x\":1}", args_of(events, "in_constexpr"));
		EXPECT_EQ(2, count_named(events, "twice"));
		EXPECT_STREQ("{\"flags[0]\":true,\"flags[1]\":false,\"h\":1}",
			     args_of(events, "elements"));
		EXPECT_EQ(10, kt_int(only(events, "id_alone"), "flow"));
		EXPECT_EQ(10, kt_int(only(events, "id_and_more"), "flow"));
		EXPECT_STREQ("{\"high\":4,\"sum<1, 1>()\":2,\"n\":5}",
			     args_of(events, "id_and_more"));
	}
}

/* The values of each event called @name, without quotes. */
static char *all_args_of(const json_t *events, const char *name)
{
	char *all = "", *quote;
	json_t *event;
	size_t i;

	json_array_foreach(kt_select(events, "name", name), i, event)
		all = kt_format("%s%s", all, json_dumps(kt_get(event, "args"), JSON_COMPACT));
	while ((quote = strchr(all, '"')))
		memmove(quote, quote + 1, strlen(quote));
	return all;
}

TEST(a_parameter_pack_gives_any_number_of_values)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(programs); i++) {
		json_t *events = events_of("", programs[i]);

		EXPECT_STREQ("1 two 3", kt_string(only(events, "print_pack"), "text"));
		EXPECT_STREQ("nothing", kt_string(only(events, "print_nothing"), "text"));
		EXPECT_STREQ("{arg0:5,arg1:six}{}", all_args_of(events, "pack"));
		EXPECT_STREQ("{n:9,sum<1, 2>():3,arg2:5,arg3:six,last:9,sum<2, 2>():4}"
			     "{n:9,sum<1, 2>():3,last:9,sum<2, 2>():4}",
			     all_args_of(events, "around"));
		EXPECT_STREQ("{n:9,arg1:5,arg2:six,arg3:9,arg4:5,arg5:six,sizeof...(a):2}"
			     "{n:9,arg1:9,sizeof...(a):0}",
			     all_args_of(events, "two_packs"));
		EXPECT_STREQ("{n:9,arg1:5,arg2:six}{n:9}", all_args_of(events, "flow_pack"));
		EXPECT_STREQ("{arg0:5,arg1:six}{arg0:5,arg1:six}{}{}",
			     all_args_of(events, "span_pack"));
	}
}

TEST(the_program_s_own_file_holds_only_the_names_in_use)
{
	char *path = kt_format("%s/own.ktrace", kt_temp_dir());

	events_of(kt_format("KTRACE_EVENTS=-by_goto KTRACE_BACKENDS=file=%s", path),
		  "jumps.gcc-O2");
	EXPECT_EQ(20, count_named(kt_dump("%s", path), "recurse"));
	EXPECT_EQ(0, kt_run("grep -q by_case %s", path).status);
	EXPECT_EQ(1, kt_run("grep -q by_goto %s", path).status);
}

TEST_HARNESS_MAIN
