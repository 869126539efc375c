// SPDX-License-Identifier: MIT
/* ktrace-test: guest */
/* With -e ktrace, a program's events are tracepoints with fields. */
#include <x86intrin.h>

#include "exits.h"
#include "harness.h"
#include "tracefs.h"

#define REQUESTS 5

static json_t *record(const char *arguments)
{
	tracefs_reset();
	return trace_record(kt_format("%s ktrace-sample-vmm --requests %d", arguments, REQUESTS));
}

static size_t count(const json_t *lines, const char *event)
{
	return json_array_size(kt_select(lines, "event", event));
}

TEST(each_handler_stands_once_between_its_exit_and_the_next_entry)
{
	json_t *lines = record("-e kvm -e ktrace");

	EXPECT_STREQ(exits_expected(REQUESTS), exits_seen(lines));
	EXPECT_EQ(0, count(lines, "print"));
	EXPECT_EQ(REQUESTS + 1, count(lines, "ktrace_print"));
	EXPECT_EQ(REQUESTS * 2, count(lines, "ktrace_counter"));
	EXPECT_EQ(REQUESTS * 6, count(lines, "ktrace_flow"));
}

TEST(a_filter_sees_names_and_values)
{
	json_t *lines = record("-e kvm -e ktrace -f "
			       "'slice_name == \"port_out\" && arg0 == 0x14 && arg1 > 3'");
	json_t *begins = kt_select(lines, "event", "ktrace_begin");

	ASSERT_EQ(2, json_array_size(begins));
	EXPECT_CONTAINS(kt_string(json_array_get(begins, 0), "text"), "(value: 4)");
	EXPECT_CONTAINS(kt_string(json_array_get(begins, 1), "text"), "(value: 5)");
	EXPECT_EQ(2, json_array_size(trace_grep(lines, "producer=")));
	EXPECT_EQ(0, count(lines, "print"));
}

TEST(in_an_instance)
{
	json_t *lines = kt_select(record("-B vm -e kvm -e ktrace"), "instance", "vm");

	EXPECT_STREQ(exits_expected(REQUESTS), exits_seen(lines));
}

TEST(on_the_tsc_clock)
{
	uint64_t before = __rdtsc();
	json_t *lines = record("-C x86-tsc -e kvm -e ktrace");
	uint64_t time = kt_u64(json_array_get(kt_select(lines, "event", "ktrace_end"), 0), "time");

	EXPECT_STREQ(exits_expected(REQUESTS), exits_seen(lines));
	EXPECT_GT(time, before);
	EXPECT_LT(time, __rdtsc());
}

TEST(a_program_that_was_running_before_the_recorder)
{
	struct exits exits;

	tracefs_reset();
	exits = exits_of_running_vmm("-e kvm -e ktrace");
	EXPECT_STREQ(exits.expected, exits.seen);
}

TEST_HARNESS_MAIN
