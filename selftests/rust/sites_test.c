// SPDX-License-Identifier: MIT
/* The crate's macros, optimized and not. */
#include "../write/store.h"

FIXTURE(rust)
{
	char *sites;
};

FIXTURE_VARIANT(rust)
{
	const char *folder;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(rust, release) { "on/release" };
FIXTURE_VARIANT_ADD(rust, debug) { "unoptimized/debug" };
/* clang-format on */

FIXTURE_SETUP(rust)
{
	use_fresh_store();
	self->sites = kt_build_path(kt_format("selftests/rust/%s/sites", variant->folder));
}

FIXTURE_TEARDOWN(rust)
{
}

static char *args_of(const json_t *event)
{
	return json_dumps(kt_get(event, "args"), JSON_COMPACT);
}

/* Sealed, so that nothing can be registered at its first use. */
TEST_F(rust, values_keep_their_types)
{
	json_t *events, *generic;

	EXPECT_STREQ("3 true false\n", kt_must_run("%s sealed", self->sites));
	events = kt_dump("%s", "");
	EXPECT_STREQ(
		"{\"max\":\"18446744073709551615\",\"min\":-9223372036854775808,\"small\":-1,"
		"\"yes\":true,\"real\":0.10000000000000001,\"single\":0.10000000000000001,"
		"\"hex\":65535,\"at\":16,\"by_ref\":7,"
		"\"wide\":\"340282366920938463463374607431768211455\",\"first\":1,\"second\":2}",
		args_of(only(events, "numbers")));
	EXPECT_STREQ("{\"&text[..1]\":\"a\",\"empty\":\"\",\"device.tag\":\"vda\",\"path\":\"/a\","
		     "\"c\":\"c\",\"raw bytes\":\"01ff\",\"text\":\"a\\u0000é\"}",
		     args_of(only(events, "strings")));
	EXPECT_STREQ("{\"device\":\"Device { tag: \\\"vda\\\" }\",\"list\":\"[300, 2]\","
		     "\"none\":\"None\"}",
		     args_of(only(events, "debug")));
	EXPECT_TRUE(json_is_true(kt_get(only(events, "long"), "truncated")));
	EXPECT_STREQ("counter", kt_string(only(events, "depth"), "kind"));
	EXPECT_EQ(0, count_named(events, "quiet"));
	generic = kt_select(events, "name", "generic");
	ASSERT_EQ(2, json_array_size(generic));
	EXPECT_STREQ("1", kt_string(json_array_get(generic, 0), "args.value"));
	EXPECT_STREQ("\"two\"", kt_string(json_array_get(generic, 1), "args.value"));
}

TEST_F(rust, a_message_reads_as_rust_prints_it)
{
	char *printed = kt_must_run("%s prints", self->sites);
	json_t *events = kt_dump("%s", ""), *event;
	const char *read = "";
	size_t i;

	json_array_foreach(events, i, event)
		read = kt_format("%s%s\n", read, kt_string(event, "text"));
	EXPECT_STREQ(printed, read);
	EXPECT_STREQ("{\"count\":-5,\"name\":\"tap0\"}", args_of(json_array_get(events, 0)));
	EXPECT_STREQ("misc", kt_string(json_array_get(events, i - 1), "category"));
	EXPECT_EQ(i, count_named(events, "prints"));
}

TEST_F(rust, spans_pair_and_flows_link)
{
	const char *order = "";
	json_t *events, *event;
	size_t i;

	kt_must_run("KTRACE_EVENTS=-disabled %s spans", self->sites);
	events = kt_dump("%s", "");
	json_array_foreach(events, i, event)
		order = kt_format("%s%c:%s ", order, *kt_string(event, "kind"),
				  kt_string(event, "name"));
	EXPECT_STREQ("b:request f:popped f:submitted f:completed e:request "
		     "b:outer b:spans i:still_open e:outer e:spans b:unwound e:unwound "
		     "b:sites::Device::reset e:sites::Device::reset ",
		     order);
	EXPECT_EQ(-5, kt_int(json_array_get(events, 4), "args.status"));
	EXPECT_EQ(kt_u64(only(events, "popped"), "flow"),
		  kt_u64(only(events, "completed"), "flow"));
	EXPECT_EQ(2, json_array_size(kt_select(events, "category", "func")));
}

TEST_F(rust, begins_past_the_greatest_depth_still_end)
{
	kt_must_run("%s deep", self->sites);
	EXPECT_EQ(70, json_array_size(kt_select(kt_dump("%s", ""), "kind", "end")));
}

TEST_F(rust, a_program_switches_and_names_itself)
{
	json_t *event;

	kt_must_run("%s switched", self->sites);
	event = only(kt_dump("%s", ""), "switched");
	EXPECT_STREQ("Quiet", kt_string(event, "args.rule"));
	EXPECT_STREQ("vm1", kt_string(event, "instance"));
	EXPECT_STREQ("a name that is ", kt_string(event, "comm"));
}

TEST_F(rust, crosvms_spelling_gives_crosvms_lines)
{
	const char *lines = kt_must_run("%s crosvm && ktrace-dump --format crosvm", self->sites);

	EXPECT_NE(NULL,
		  strstr(lines, "VirtioFs Enter: release - (self.tag: \"root\")(inode: 42)\n"));
	EXPECT_NE(NULL, strstr(lines, "VirtioFs Exit: release\n"));
}

TEST_HARNESS_MAIN
