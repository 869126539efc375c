// SPDX-License-Identifier: MIT
/* ktrace-test: 6.12 */
/* What ktrace top learns from the kernel's events, about real VMs. */
#include "../report/script.h"
#include "harness.h"

#define INSTANCES "ls /sys/kernel/tracing/instances"

/* The VM's row in the first whole frame in which @key is at least 2, or NULL. */
static const json_t *row_with(const struct kt_process *top, const char *instance, const char *key)
{
	char *out = kt_output(top), *end = strrchr(out, '\n');
	const json_t *frames, *frame, *row;
	size_t i;

	if (!end)
		return NULL;
	end[1] = '\0';
	frames = kt_parse_events(out);
	json_array_foreach(frames, i, frame) {
		row = json_array_get(kt_select(kt_get(frame, "vms"), "instance", instance), 0);
		if (row && json_integer_value(kt_get(row, key)) > 1)
			return row;
	}
	return NULL;
}

TEST(vms_have_exits_and_vcpu_time_with_or_without_events_of_their_own)
{
	const char *vmm = "exec ktrace-sample-vmm --until-input --interval 20";
	struct kt_process traced = kt_start("KTRACE_INSTANCE=traced %s", vmm);
	struct kt_process silent = kt_start("KTRACE_DIR=%s KTRACE_INSTANCE=silent %s",
					    kt_temp_dir(), vmm);
	struct kt_process top = kt_start("exec ktrace top --interval 500ms --format json");
	const json_t *row;

	ASSERT_TRUE(KT_WAIT_FOR((row = row_with(&top, "traced", "requests"))));
	EXPECT_LT(0, number(row, "p99"));
	EXPECT_LT(0, number(row, "vcpu_time.guest"));
	ASSERT_TRUE(KT_WAIT_FOR((row = row_with(&top, "silent", "exits"))));
	EXPECT_EQ(silent.pid, number(row, "pid"));
	EXPECT_EQ(0, number(row, "requests"));
	EXPECT_LT(0, number(row, "vcpu_time.vmm"));
	EXPECT_LT(0, number(row, "exit_reasons.0.count"));

	EXPECT_CONTAINS(kt_must_run(INSTANCES), "ktrace");
	kill(top.pid, SIGKILL);
	kt_finish(&top);
	EXPECT_TRUE(KT_WAIT_FOR(!*kt_must_run(INSTANCES)));
	kt_finish(&traced);
	kt_finish(&silent);
}

TEST(a_misspelt_kernel_event_gets_a_suggestion)
{
	EXPECT_CONTAINS(
		kt_run("ktrace record -o %s/x -e sched:sched_swich true", kt_temp_dir()).err,
		"did you mean 'sched:sched_switch'? For a program's own");
}

TEST_HARNESS_MAIN
