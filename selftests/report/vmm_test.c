// SPDX-License-Identifier: MIT
/* ktrace-test: 6.12 */
/* The tutorial's commands work, and a delay in the sample VMM is found where it was put. */
#include "harness.h"
#include "script.h"

#define DELAY_MS 500
#define PROMPT "    $ "

/* A loaded host may stall another request for longer, so this goes by number and not by rank. */
static const json_t *delayed_request(const json_t *document)
{
	const json_t *request;
	size_t i;

	json_array_foreach(find(document, "slowest"), i, request) {
		if (number(request, "number") == 2)
			return request;
	}
	kt_die("the second request is missing");
}

/* The stage must hold the whole delay, and be the culprit unless the host stalled another more. */
static const json_t *delayed_stage(const json_t *document, const char *name)
{
	const json_t *request = delayed_request(document);
	const json_t *stage = find(request, kt_format("stages.name=%s", name));
	int64_t least = DELAY_MS * 1000 * US * 9 / 10;

	if (number(stage, "duration") < least ||
	    (stage != culprit(request) && number(culprit(request), "duration") < least))
		kt_die("the delay is not in %s: %s", name, json_dumps(request, 0));
	return stage;
}

static int run_tutorial(const char *dir)
{
	char *text = kt_read_file(kt_source_path("Documentation/tutorial.md"), NULL);
	int count = 0;

	while (text) {
		const char *line = strsep(&text, "\n");

		if (strncmp(line, PROMPT, strlen(PROMPT)) != 0)
			continue;
		kt_must_run("cd %s && %s", dir, line + strlen(PROMPT));
		count++;
	}
	return count;
}

TEST(the_tutorial_finds_the_worker_and_then_the_guest)
{
	const char *dir = kt_temp_dir();
	const json_t *document, *stage;

	ASSERT_EQ(9, run_tutorial(dir));
	EXPECT_CONTAINS(kt_read_file(kt_format("%s/vm.html", dir), NULL), "\"timeline\":");

	document = report("--slowest 20 %s/vm.ktrace", dir);
	stage = delayed_stage(document, "picked_up -> served");
	EXPECT_STREQ("worker", string(stage, "thread.comm"));
	EXPECT_STREQ("serve", string(stage, "span.name"));
	EXPECT_LE(DELAY_MS * 1000 * US / 2, number(stage, "sleeping"));
	EXPECT_EQ(20, number(document, "flows.0.count"));
	EXPECT_EQ(61, number(document, "exits.reason=io.to_vmm"));
	EXPECT_EQ(20, number(document, "accesses.direction=write.count"));
	EXPECT_EQ(0x14, number(document, "accesses.direction=write.address"));
	EXPECT_STREQ("port_out", string(document, "accesses.direction=write.served_by.0.name"));
	EXPECT_EQ(0, number(document, "vcpus.0.unattributed"));
	EXPECT_EQ(0, json_array_size(find(document, "not_recorded")));

	stage = delayed_stage(report("--slowest 20 %s/guest.ktrace", dir), "request -> kicked");
	EXPECT_STREQ("vcpu0", string(stage, "thread.comm"));
	/* It shares two CPUs with the recorder. */
	EXPECT_CONTAINS("guest preempted", string(stage, "where"));
	EXPECT_LT(number(stage, "vcpu.vmm"), number(stage, "vcpu.guest"));
}

TEST(a_delay_in_the_exit_handler_is_the_vmms)
{
	const char *file = kt_format("%s/vm.ktrace", kt_temp_dir());
	const json_t *stage;

	kt_must_run("ktrace record --vm -o %s -- ktrace-sample-vmm --delay handler --delay-ms %d",
		    file, DELAY_MS);
	stage = delayed_stage(report("--slowest 3 %s", file), "kicked -> queued");
	EXPECT_STREQ("vmm", string(stage, "where"));
	EXPECT_STREQ("port_out", string(stage, "span.name"));
	EXPECT_EQ(0, number(stage, "vcpu.guest"));
}

TEST_HARNESS_MAIN
