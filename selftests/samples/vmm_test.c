// SPDX-License-Identifier: MIT
/* ktrace-test: 6.12 */
/* The sample VMM and the demo do what the manual says. */
#include "harness.h"

#define DELAY_MS 100

static json_t *events_of(const char *arguments)
{
	struct kt_process vmm = kt_start("exec ktrace-sample-vmm %s", arguments);
	struct kt_result result = kt_finish(&vmm);

	if (result.status)
		kt_die("the VMM ended with status %d: %s", result.status, result.err);
	return kt_dump("-p %d", vmm.pid);
}

static json_t *nth_named(const json_t *events, const char *name, size_t index)
{
	return json_array_get(kt_select(events, "name", name), index);
}

TEST(a_request_flows_through_both_threads)
{
	static const char *const steps[][2] = {
		{ "request", "vcpu0" },	   { "kicked", "vcpu0" },  { "queued", "vcpu0" },
		{ "picked_up", "worker" }, { "served", "worker" }, { "completed", "vcpu0" },
	};
	json_t *events = events_of("--requests 2"), *flows = kt_select(events, "kind", "flow");

	ASSERT_EQ(2 * ARRAY_SIZE(steps), json_array_size(flows));
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		EXPECT_STREQ(steps[i][1], kt_string(nth_named(flows, steps[i][0], 1), "comm"));
	EXPECT_EQ(4, json_array_size(kt_select(events, "kind", "counter")));
	EXPECT_EQ(1, json_array_size(kt_select(events, "text", "2 squared is 4")));
}

TEST(a_delay_lands_in_its_stage)
{
	static const char *const stages[][3] = {
		{ "guest", "request", "kicked" },
		{ "handler", "kicked", "queued" },
		{ "worker", "picked_up", "served" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		json_t *events = events_of(kt_format("--delay %s --delay-request 3 --delay-ms %d",
						     stages[i][0], DELAY_MS));
		int64_t ns = kt_int(nth_named(events, stages[i][2], 2), "ts") -
			     kt_int(nth_named(events, stages[i][1], 2), "ts");

		/* The guest counts in TSC cycles, whose rate is known only roughly. */
		EXPECT_GE(ns, DELAY_MS * 1000000LL * 9 / 10);
	}
}

TEST(bad_options_are_refused)
{
	EXPECT_CONTAINS(kt_run("ktrace-sample-vmm -n -1").err, "'-1' is not a number");
	EXPECT_CONTAINS(kt_run("ktrace-sample-vmm --delay host").err, "guest, handler or worker");
	EXPECT_CONTAINS(kt_run("ktrace-sample-vmm -n 1 --delay guest").err,
			"cannot delay request 2");
}

TEST(the_demo_shows_both_views)
{
	char *output = kt_must_run("%s", kt_source_path("Documentation/samples/vmm/demo.sh"));
	char *dump = strstr(output, "$ ktrace-dump");

	ASSERT_NE(NULL, dump);
	EXPECT_CONTAINS(dump, "1 squared is 1");
	EXPECT_CONTAINS(dump, "SLOWEST REQUESTS\n1. The ");
	*dump = '\0';
	EXPECT_CONTAINS(output, "kvm_userspace_exit");
	EXPECT_CONTAINS(output, "Vcpu Enter: port_out");
}

TEST_HARNESS_MAIN
