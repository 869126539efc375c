// SPDX-License-Identifier: MIT
/* ktrace-test: 6.1 */
/* What trace-cmd really writes, merged with the rings of the same run. */
#include "harness.h"

static size_t count_named(const char *inputs, const char *name)
{
	return json_array_size(kt_dump("-e %s %s", name, inputs));
}

static bool merges_once(const char *options)
{
	const char *format = "ktrace-dump --format json -e Vcpu,Device,ftrace %s";
	char *ring;

	if (chdir(kt_temp_dir()))
		kt_die("cannot enter a new folder");
	kt_must_run("trace-cmd record %s ktrace record -o ring -- ktrace-sample-vmm -n 5", options);
	kt_must_run("ktrace merge -o both ring trace.dat");
	ring = kt_must_run(format, "ring");
	return json_array_size(kt_parse_events(ring)) ==
		       json_array_size(kt_parse_events(kt_must_run(format, "both"))) &&
	       strstr(ring, "port_out");
}

TEST(trace_cmds_print_lines_and_the_ring_give_each_event_once)
{
	ASSERT_TRUE(merges_once("-C mono -e kvm"));
	EXPECT_EQ(10, count_named("trace.dat", "port_out"));
	EXPECT_EQ(1, json_array_size(kt_select(kt_dump("both"), "args.reason_name", "hlt")));
}

TEST(so_do_the_tracepoints_in_an_instance_on_the_tsc)
{
	ASSERT_TRUE(merges_once("--file-version 6 -C x86-tsc -e task -B own -C x86-tsc -e ktrace"));
	kt_must_run("ktrace record -o none -- true");
	EXPECT_EQ(10, count_named("none trace.dat", "port_out"));
}

TEST_HARNESS_MAIN
