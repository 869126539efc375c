// SPDX-License-Identifier: MIT
/* ktrace-test: native */
/* What the macros record, with each compiler and language. */
#include "store.h"

FIXTURE(built)
{
	struct kt_result run;
	json_t *events;
};

FIXTURE_VARIANT(built)
{
	const char *way;
	const char *environment;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(built, gcc) { "gcc", "" };
FIXTURE_VARIANT_ADD(built, gcc_spare) { "gcc", "GLIBC_TUNABLES=glibc.pthread.rseq=0" };
FIXTURE_VARIANT_ADD(built, gcc_unoptimised) { "gcc-O0", "" };
FIXTURE_VARIANT_ADD(built, gcc_lto) { "gcc-lto", "" };
FIXTURE_VARIANT_ADD(built, clang_shared) { "clang", "" };
FIXTURE_VARIANT_ADD(built, gxx) { "g++", "" };
FIXTURE_VARIANT_ADD(built, gxx_lto) { "g++-lto", "" };
FIXTURE_VARIANT_ADD(built, clangxx_shared) { "clang++", "" };
/* clang-format on */

static char *program(const char *way)
{
	return kt_build_path(kt_format("selftests/write/values-%s", way));
}

FIXTURE_SETUP(built)
{
	use_fresh_store();
	self->run = kt_run("%s %s", variant->environment, program(variant->way));
	ASSERT_EQ(0, self->run.status) TH_LOG("%s", self->run.err);
	self->events = kt_dump(" ");
}

FIXTURE_TEARDOWN(built)
{
}

static char *args_of(const json_t *event)
{
	return json_dumps(kt_get(event, "args"), JSON_COMPACT | JSON_REAL_PRECISION(15));
}

#define EXPECT_ARGS(name, expected) EXPECT_STREQ(expected, args_of(only(self->events, name)))

static json_t *nth(const json_t *events, const char *name, size_t index)
{
	return json_array_get(kt_select(events, "name", name), index);
}

TEST_F(built, strings_of_each_length_come_back_whole)
{
	json_t *events = kt_select(self->events, "name", "short"), *event;
	size_t i;

	ASSERT_EQ(2 * 130, json_array_size(events));
	json_array_foreach(events, i, event) {
		const char *text = kt_string(event, "args.text");

		EXPECT_EQ(i / 2, kt_u64(event, "args.length"));
		EXPECT_EQ(i / 2, strspn(text, "a"));
		EXPECT_EQ(i / 2, strlen(text));
		EXPECT_STREQ(text + i / 4, kt_string(event, "args.again"));
	}
	EXPECT_EQ(1, kt_run("grep -aq SSSS $KTRACE_DIR/*.producer").status);
}

TEST_F(built, values_come_back_as_given)
{
	EXPECT_ARGS(
		"integers",
		"{\"i8\":-128,\"u16\":65535,\"i64\":-9223372036854775808,\"u64\":\"18446744073709551615\",\"colour\":-1,\"yes\":true,\"pointer\":4660}");
	EXPECT_ARGS("members",
		    "{\"dev->low\":5,\"dev->negative\":-3,\"dev->status\":7,\"dev->tag\":\"tag\"}");
	EXPECT_ARGS("reals", "{\"f\":0.1,\"d\":-2.5e-300,\"third\":1.25}");
	EXPECT_ARGS("text", "{\"null\":null,\"empty\":\"\",\"raw\":\"00ff\"}");
	EXPECT_ARGS(
		"names",
		"{\"errno\":9,\"pair(1, 2)\":3,\"','\":44,\"(int)f + 1\":1,\"queue\":4,\"gpa\":4294967294}");
	EXPECT_ARGS("several", "{\"arg0\":1,\"arg1\":2}");
	EXPECT_ARGS("none", "{}");
	EXPECT_EQ(12, kt_int(only(self->events, "twelve"), "args.12"));
}

TEST_F(built, prints_read_as_printf_wrote_them)
{
	json_t *event, *prints = kt_select(self->events, "name", "prints");
	char *text = "";
	size_t i;

	json_array_foreach(prints, i, event)
		text = kt_format("%s%s\n", text, kt_string(event, "text"));
	EXPECT_EQ(48, json_array_size(prints));
	EXPECT_STREQ(self->run.out, text);
}

TEST_F(built, an_oversized_value_is_cut_and_marked)
{
	json_t *cut = only(self->events, "oversized"), *whole = only(self->events, "large");

	EXPECT_TRUE(json_is_true(kt_get(cut, "truncated")));
	EXPECT_EQ(1328, strspn(kt_string(cut, "args.huge"), "x"));
	EXPECT_STREQ("kept", kt_string(cut, "args.small"));
	EXPECT_EQ(7, kt_int(cut, "args.n"));
	EXPECT_EQ(NULL, kt_get(whole, "truncated"));
	EXPECT_EQ(3000, strlen(kt_string(whole, "args.s")));
}

TEST_F(built, spans_end_once_and_in_any_order)
{
	static const char *const names[] = { "first", "second", "spans" };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(names); i++) {
		ASSERT_EQ(2, count_named(self->events, names[i]));
		EXPECT_STREQ("begin", kt_string(nth(self->events, names[i], 0), "kind"));
		EXPECT_STREQ("end", kt_string(nth(self->events, names[i], 1), "kind"));
		EXPECT_EQ(kt_int(nth(self->events, names[i], 0), "span"),
			  kt_int(nth(self->events, names[i], 1), "span"));
	}
	EXPECT_STREQ("{\"status\":-5}", args_of(nth(self->events, "first", 1)));
	EXPECT_EQ(0, count_named(self->events, "unrecorded"));
}

TEST_F(built, counters_and_flows)
{
	EXPECT_EQ(3, kt_int(only(self->events, "depth"), "value"));
	EXPECT_STREQ("rx", kt_string(only(self->events, "keyed"), "key"));
	EXPECT_EQ(0x1000, kt_int(only(self->events, "popped"), "flow"));
	EXPECT_EQ(0x1000, kt_int(only(self->events, "queued"), "flow"));
	EXPECT_EQ(0x1000, kt_int(only(self->events, "done"), "flow"));
	EXPECT_ARGS("done", "{\"s\":\"ok\"}");
}

TEST_F(built, values_are_evaluated_once_in_order_or_never)
{
	EXPECT_ARGS("order", "{\"a\":1,\"b\":2}");
	EXPECT_STREQ("evaluated 2\n", self->run.err);
	EXPECT_ARGS("gates", "{\"on\":true,\"off\":false,\"never\":false}");
	EXPECT_EQ(NULL, strstr(kt_must_run("ktrace list"), "Never"));
}

TEST_F(built, sites_work_wherever_they_stand)
{
	EXPECT_EQ(2, count_named(self->events, "header"));
	EXPECT_EQ(1, count_named(self->events, "constructor"));
	EXPECT_EQ(1, count_named(self->events, "destructor"));
	if (!strstr(variant->way, "++"))
		return;
	EXPECT_EQ(1, count_named(self->events, "global"));
	EXPECT_STREQ("{\"value\":1}", args_of(nth(self->events, "template", 0)));
	EXPECT_STREQ("{\"value\":2.5}", args_of(nth(self->events, "template", 1)));
	EXPECT_EQ(2, count_named(self->events, "operator()"));
	EXPECT_EQ(2, count_named(self->events, "thrown"));
	EXPECT_EQ(40, strlen(kt_string(only(self->events, "classes"), "args.text")));
	EXPECT_EQ(41, strlen(kt_string(only(self->events, "classes"), "args.temporary")));
	EXPECT_STREQ("view", kt_string(only(self->events, "classes"), "args.view"));
	EXPECT_EQ(200, kt_int(only(self->events, "classes"), "args.Mode::FAST"));
}

TEST(with_no_settings_a_program_runs_as_if_it_had_no_sites)
{
	static const char *const ways[] = { "gcc", "clang++", "disabled", "disabled++" };
	size_t i;

	if (!access("/dev/ktrace", F_OK))
		SKIP(return, "this machine has the module loaded");
	for (i = 0; i < ARRAY_SIZE(ways); i++) {
		struct kt_result run = kt_run("env -u KTRACE_DIR %s", program(ways[i]));

		EXPECT_EQ(0, run.status);
		EXPECT_STREQ("evaluated 0\n", run.err);
	}
	EXPECT_STREQ("", kt_run("nm -u %s | grep ktrace", program("disabled")).out);
}

static struct kt_result compile(const char *compiler, const char *statement)
{
	char *path = kt_format("%s/x.c", kt_temp_dir());

	kt_write_file(
		path,
		kt_format("#include <ktrace.h>\nstruct s { int a; };\nvoid f(struct s s) { %s; }\n",
			  statement));
	return kt_run("%s -I%s -Werror=format -Wall -fsyntax-only %s", compiler,
		      kt_source_path("include"), path);
}

TEST(mistakes_do_not_compile)
{
	static const char *const compilers[] = { "gcc", "gcc -DKTRACE_DISABLE",
						 "clang++ -std=c++17 -xc++" };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(compilers); i++) {
		EXPECT_EQ(0, compile(compilers[i], "KTRACE_PRINT(misc, \"%d\", s.a)").status);
		EXPECT_NE(0, compile(compilers[i], "KTRACE_PRINT(misc, \"%s\", s.a)").status);
		EXPECT_NE(0, compile(compilers[i], "KTRACE_EVENT(misc, \"e\", s)").status);
		EXPECT_CONTAINS(compile(compilers[i], "KTRACE_EVENT(Typo, \"e\")").err,
				"ktrace_category_Typo");
		EXPECT_CONTAINS(compile(compilers[i],
					"KTRACE_EVENT(misc, \"e\", 1,2,3,4,5,6,7,8,9,10,11,12,13)")
					.err,
				"at most 12 values");
	}
}

TEST_HARNESS_MAIN
