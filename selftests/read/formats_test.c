// SPDX-License-Identifier: MIT
/* ktrace-dump's output formats and options. */
#include <regex.h>

#include "fake.h"

static bool matches(const char *text, const char *pattern)
{
	regex_t regex;

	if (!regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE) &&
	    !regexec(&regex, text, 0, NULL, 0))
		return true;
	fprintf(stderr, "# no '%s' in:\n%s", pattern, text);
	return false;
}

TEST(json_has_the_keys_of_each_kind)
{
	json_t *events, *begin, *end, *event;

	emit_prepare();
	kt_must_run("KTRACE_INSTANCE=vm1 emit kinds=77");
	events = kt_dump("%s", "");
	ASSERT_EQ(8, json_array_size(events));
	begin = json_array_get(events, 0);
	end = json_array_get(events, 7);
	EXPECT_STREQ("user", kt_string(begin, "source"));
	EXPECT_STREQ("vm1", kt_string(begin, "instance"));
	EXPECT_STREQ("begin", kt_string(begin, "kind"));
	EXPECT_EQ(1, kt_int(begin, "producer"));
	EXPECT_EQ(1, kt_int(begin, "span"));
	EXPECT_EQ(kt_int(begin, "pid"), kt_int(begin, "tid"));
	EXPECT_STREQ("end", kt_string(end, "kind"));
	EXPECT_STREQ("blk", kt_string(end, "category"));
	EXPECT_STREQ("request", kt_string(end, "name"));
	EXPECT_EQ(1, kt_int(end, "span"));
	EXPECT_EQ(-5, kt_int(end, "args.status"));
	EXPECT_EQ(kt_int(end, "ts") - kt_int(begin, "ts"), kt_int(end, "duration"));

	EXPECT_EQ(0xfee00000, kt_int(first_named(events, "kick"), "args.gpa"));
	event = first_named(events, "kinds");
	EXPECT_STREQ("print", kt_string(event, "kind"));
	EXPECT_STREQ("read 512 bytes of disk.img\n", kt_string(event, "text"));
	EXPECT_EQ(512, kt_int(event, "args.512"));
	event = first_named(events, "inflight");
	EXPECT_EQ(7, kt_int(event, "value"));
	EXPECT_EQ(2, kt_int(event, "key"));
	event = first_named(events, "served");
	EXPECT_STREQ("flow", kt_string(event, "kind"));
	EXPECT_STREQ("step", kt_string(event, "phase"));
	EXPECT_EQ(77, kt_int(event, "flow"));
}

TEST(json_values_are_exact)
{
	json_t *events, *event;
	char all[511];
	size_t i;

	emit_prepare();
	kt_must_run("emit values=100000");
	events = kt_dump("%s", "");
	event = first_named(events, "numbers");
	EXPECT_EQ(UINT64_MAX, kt_u64(event, "args.max"));
	EXPECT_EQ(INT64_MIN, kt_int(event, "args.min"));
	EXPECT_TRUE(json_is_true(kt_get(event, "args.yes")));
	EXPECT_TRUE(json_real_value(kt_get(event, "args.tenth")) == 0.1);
	EXPECT_STREQ("NaN", kt_string(event, "args.nan"));
	EXPECT_STREQ("-inf", kt_string(event, "args.low"));
	EXPECT_EQ(255, kt_int(event, "args.i#2"));

	event = first_named(events, "strings");
	for (i = 0; i < 255; i++)
		snprintf(all + 2 * i, 3, "%02zx", i + 1);
	EXPECT_TRUE(json_is_null(kt_get(event, "args.nothing")));
	EXPECT_STREQ(all, kt_string(event, "raw.all"));
	EXPECT_CONTAINS(kt_string(event, "args.all"), "}~\x7f\\x80\\x81");
	EXPECT_STREQ("caf\xc3\xa9 \xc2\x9b \xe2\x80\xa8", kt_string(event, "args.unicode"));
	EXPECT_EQ(1, json_object_size(kt_get(event, "raw")));
	EXPECT_CONTAINS(json_dumps(event, 0), ": \"0001ff\"");
	EXPECT_TRUE(json_is_true(kt_get(first_named(events, "large"), "truncated")));
}

TEST(traced_text_stays_text_in_every_format)
{
	static const char *const formats[] = { "text", "json", "qemu", "crosvm", "stratovirt" };
	size_t i;

	emit_prepare();
	kt_must_run("KTRACE_INSTANCE=\"$(printf 'a\\nb\\033')\" emit values=10");
	for (i = 0; i < ARRAY_SIZE(formats); i++) {
		const char *out = kt_must_run("ktrace-dump --format %s", formats[i]), *at;
		int lines = 0, controls = 0;

		for (at = out; *at; at++) {
			lines += *at == '\n';
			controls += (unsigned char)*at < ' ' || *at == 0x7f ||
				    (unsigned char)*at == 0x9b;
		}
		EXPECT_EQ(4, lines);
		EXPECT_EQ(4, controls);
		EXPECT_EQ(NULL, strstr(out, "\xe2\x80\xa8"));
	}
}

TEST(text_is_aligned_with_durations)
{
	char *out;

	emit_prepare();
	kt_must_run("emit kinds=77 request=2");
	out = kt_must_run("ktrace-dump");
	EXPECT_TRUE(matches(
		out,
		"^ *[0-9]+\\.[0-9]{9} \\[[0-9]{3}\\] emit {12}[ 0-9]{7}/[ 0-9]{7}  > blk:request {18}id=77$"));
	EXPECT_TRUE(matches(out, " \\. net:kick {21}queue=2 gpa=0xfee00000$"));
	EXPECT_TRUE(matches(out, " \\. blk:kinds +read 512 bytes of disk.img$"));
	EXPECT_TRUE(matches(out, "o- blk:popped +flow=0x4d$"));
	EXPECT_TRUE(matches(out, " < blk:request +\\([0-9.]+ .?s\\) status=-5$"));
	EXPECT_TRUE(matches(out, " < blk:request +\\([0-9]+\\.[0-9]{3} m?s\\)$"));
	EXPECT_EQ(NULL, strchr(out, '\033'));

	EXPECT_TRUE(
		matches(kt_must_run("ktrace-dump -t relative"), "^     0\\.000000000 .*id=77$"));
	EXPECT_TRUE(matches(kt_must_run("ktrace-dump -t wall"),
			    "^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:]{8}\\.[0-9]{9} "));
	EXPECT_CONTAINS(kt_must_run("ktrace-dump --color always"), "\033[");
	EXPECT_CONTAINS(kt_must_run("TERM=xterm NO_COLOR= script -qec ktrace-dump /dev/null"),
			"\033[");
}

TEST(numbers_of_every_length_print_as_printf_does)
{
	struct fake fake = (emit_prepare(), fake_create(100));
	char *expected = "";
	__u64 power, n;

	for (power = 1; power < UINT64_MAX / 10; power *= 10) {
		const __u64 numbers[] = { power - 1, power, power * 10,
					  12345678987654321234ULL / power };

		for (n = 0; n < ARRAY_SIZE(numbers); n++) {
			fake_record(&fake, FAKE_TICK, numbers[n]);
			expected = kt_format("%s%llu.%09llu n=%llu\n", expected,
					     fake.time / 1000000000, fake.time % 1000000000,
					     numbers[n]);
		}
	}
	EXPECT_STREQ(expected, kt_must_run("ktrace-dump | awk '{ print $1, $NF }'"));
}

TEST(other_vmms_lines)
{
	emit_prepare();
	kt_must_run("emit kinds=77");
	EXPECT_CONTAINS(kt_must_run("ktrace-dump --format crosvm"),
			"1 blk Enter: request - (id: 77)\n");
	EXPECT_CONTAINS(kt_must_run("ktrace-dump --format crosvm"), "\n1 blk Exit: request");
	EXPECT_CONTAINS(kt_must_run("ktrace-dump --format qemu"),
			"\nkinds read 512 bytes of disk.img\n");
	EXPECT_TRUE(matches(kt_must_run("ktrace-dump --format qemu -t wall"),
			    "^[0-9]+@[0-9]+\\.[0-9]{6}:kinds read"));
	EXPECT_CONTAINS(kt_must_run("ktrace-dump --format stratovirt"),
			"\n[kinds] read 512 bytes of disk.img\n");
}

TEST(rules_and_times_choose_events)
{
	json_t *events;
	uint64_t ts;

	emit_prepare();
	kt_must_run("emit kinds=1 tick=1 sleep=200 request=200 tick=1");
	EXPECT_EQ(1, json_array_size(kt_dump("-e net")));
	EXPECT_EQ(11, json_array_size(kt_dump("-e -net")));
	EXPECT_EQ(3, json_array_size(kt_dump("-e 'blk:p*,-pushed' -e tick")));
	EXPECT_EQ(12, json_array_size(kt_dump("-e '@*/emit.c'")));

	events = kt_dump("-e request");
	ts = kt_u64(json_array_get(events, 2), "ts") + 100000000;
	EXPECT_EQ(10, json_array_size(kt_dump("--until %luns", ts)));
	events = kt_dump("--since %lu.%09lu", ts / 1000000000, ts % 1000000000);
	ASSERT_EQ(2, json_array_size(events));
	EXPECT_LE(200000000 - 100000, kt_int(json_array_get(events, 0), "duration"));
	EXPECT_EQ(1, json_array_size(kt_dump("--until +0")));
	EXPECT_EQ(0, json_array_size(kt_dump("--since +1000s")));
	EXPECT_EQ(12, json_array_size(kt_dump("--since -1000s")));
}

TEST(mistakes_are_named)
{
	static const char *const cases[][2] = {
		{ "--format xml", "json" },	      { "--since soon", "--since" },
		{ "--since 9 --until 8", "earlier" }, { "-p x", "-p" },
		{ "-f file", "takes no file" },	      { "missing", "missing: No such file" },
		{ "> /dev/full", "No space left" },
	};
	size_t i;

	emit_prepare();
	kt_must_run("emit tick=1");
	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct kt_result result = kt_run("ktrace-dump %s", cases[i][0]);

		EXPECT_NE(0, result.status);
		EXPECT_CONTAINS(result.err, cases[i][1]);
	}
}

TEST(the_sample_reader_sums_spans)
{
	emit_prepare();
	kt_must_run("ktrace record -o trace -- emit request request=30 kinds");
	EXPECT_TRUE(matches(kt_must_run("%s trace", kt_build_path("selftests/read/span_times")),
			    "^ +3 spans +[0-9]{8,} ns in all +[0-9]{8,} ns at most  blk:request$"));
}

TEST_HARNESS_MAIN
