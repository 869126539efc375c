// SPDX-License-Identifier: MIT
/* --baseline finds what changed from one run to another, and nothing where only noise did. */
#include "harness.h"
#include "script.h"

struct run {
	int requests;
	int seed;
	double pace; /* all times are so much longer */
	double serving; /* more µs in the span, for each request */
	double stall; /* and for every .period-th, waiting for a CPU */
	int period;
	int exits; /* more for each request */
	bool has_no_kernel;
};

static double noisy(const struct run *run, double time)
{
	return time * (run->pace ?: 1) * (0.8 + 0.4 * drand48());
}

static const char *write_run(struct run run)
{
	double at = 0;

	srand48(run.seed);
	for (int n = 1; n <= run.requests; n++) {
		double wait = noisy(&run, 40) + (run.period && n % run.period == 0 ? run.stall : 0);
		double work = noisy(&run, 200) + run.serving, picked = at + 10 + wait;

		script(at, "0 101 start blk:request #1");
		script(picked, "1 102 step blk:picked #1\n2 102 begin blk:serve #%d", n);
		script(picked + work, "2 102 end blk:serve #%d\n9 102 finish blk:done #1", n);
		if (!run.has_no_kernel) {
			script_switch(at, 102, 1, 0);
			script_wake(at + 10, 101, 102);
			script_switch(picked, 0, 0, 102);
		}
		at = picked + work + 100;
		for (int i = 0; i <= run.exits && !run.has_no_kernel; i++, at += 50)
			script_exit(at, 101, "io", noisy(&run, 20));
	}
	return script_file();
}

static const json_t *compare(struct run before, struct run after)
{
	const char *good = write_run(before);

	return find(report("--baseline %s %s", good, write_run(after)), "baseline");
}

static int count_changes(const json_t *baseline)
{
	const json_t *changes = find(baseline, "changes");

	return (int)(json_array_size(changes) -
		     json_array_size(kt_select(changes, "change", "same")));
}

static const struct run usual = { .requests = 200, .seed = 1 };

TEST(noise_a_busier_host_and_a_longer_run_are_no_changes)
{
	static const struct run others[] = {
		{ .requests = 200, .seed = 2 },
		{ .requests = 200, .seed = 3, .pace = 1.6 },
		{ .requests = 900, .seed = 4 },
		{ .requests = 200, .seed = 5, .stall = 12000, .period = 70 },
		{ .requests = 3, .seed = 6 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		EXPECT_EQ(0, count_changes(compare(usual, others[i])));
		EXPECT_CONTAINS(string(compare(others[i], usual), "verdict"), "Nothing changed");
	}
}

TEST(time_that_only_moves_between_stages_is_no_change)
{
	const struct run moved = { .requests = 200,
				   .seed = 2,
				   .serving = -150,
				   .stall = 150,
				   .period = 1 };

	EXPECT_EQ(0, json_array_size(kt_select(kt_select(find(compare(usual, moved), "changes"),
							 "kind", "stage"),
					       "change", "slower")));
}

TEST(stalls_in_every_stage_are_the_hosts_and_the_verdict_says_what_they_hide)
{
	const char *paths[2];
	const json_t *baseline;

	for (int is_busy = 0; is_busy < 2; is_busy++) {
		for (int n = 0; n < 20; n++) {
			double at = 100000.0 * n;

			for (int step = 0; step <= 3; step++) {
				const char *kind = step == 3 ? "finish" : "step";

				script(at, "0 101 %s blk:s%d #1", step ? kind : "start", step);
				at += is_busy && n == step ? 40010 : 10;
			}
		}
		paths[is_busy] = script_file();
	}
	baseline = find(report("--baseline %s %s", paths[0], paths[1]), "baseline");
	EXPECT_EQ(0, count_changes(baseline));
	EXPECT_CONTAINS(string(baseline, "verdict"), "delay of under 120 ms would not show");
}

TEST(slower_work_is_found_in_its_request_stage_cause_and_span)
{
	const struct run slow = { .requests = 200, .seed = 1, .serving = 1000 };
	const json_t *baseline = compare(usual, slow), *span = find(baseline, "changes.kind=span");

	EXPECT_EQ(4, count_changes(baseline));
	EXPECT_STREQ("slower", string(span, "change"));
	EXPECT_EQ(200 * US * 1000, number(span, "effect"));
	EXPECT_EQ(200, number(span, "before.count"));
	EXPECT_EQ(1000 * US, number(span, "after.p50") - number(span, "before.p50"));
	EXPECT_EQ(1000 * US, number(span, "after.p99") - number(span, "before.p99"));
	EXPECT_STREQ("blk:request", string(baseline, "changes.kind=stage.of"));
	EXPECT_CONTAINS(string(baseline, "verdict"), "The request blk:request is slower");
	EXPECT_CONTAINS(
		string(baseline, "verdict"),
		"adds 200 ms in all. Most of it is in the stage picked -> done. "
		"Most of it has the cause running. The span whose own time changed most is blk:serve.");
	baseline = compare(slow, usual);
	EXPECT_STREQ("faster", string(baseline, "changes.0.change"));
	EXPECT_EQ(-200 * US * 1000, number(baseline, "changes.0.effect"));
}

TEST(a_longer_tail_is_found_though_the_median_stays)
{
	static const struct run others[] = {
		{ .requests = 200, .seed = 2, .stall = 50000, .period = 150 },
		{ .requests = 200, .seed = 2, .stall = 2000, .period = 8 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		const json_t *baseline = compare(usual, others[i]);

		EXPECT_EQ(3, count_changes(baseline));
		EXPECT_STREQ("slower_tail", string(baseline, "changes.0.change"));
		EXPECT_CONTAINS(string(baseline, "verdict"),
				"stage request -> picked. Most of it has the cause cpu_wait.");
	}
}

/* Each VM's reads take 100 µs, but those of @odd take @usual_us, and one of them @once_us. */
static const char *write_host(int odd, double usual_us, double once_us)
{
	for (int vm = 1; vm <= 12; vm++) {
		script_instance(100 * vm, kt_format("vm%d", vm));
		for (int n = 1; n <= 30; n++) {
			double odd_us = n == 1 ? once_us : usual_us;

			script(100000.0 * n, "0 %d begin blk:read #%d\n%f %d end blk:read #%d",
			       100 * vm + 1, n, vm == odd ? odd_us : 100, 100 * vm + 1, n);
		}
	}
	return script_file();
}

TEST(one_slower_vm_of_many_is_named)
{
	const char *good = write_host(0, 0, 0), *bad = write_host(7, 1800, 1800);
	const json_t *baseline = find(report("--baseline %s %s", good, bad), "baseline");

	EXPECT_EQ(1, count_changes(baseline));
	EXPECT_STREQ("vm7", string(baseline, "changes.0.instance"));
	EXPECT_EQ(US * 30 * 1700, number(baseline, "changes.0.effect"));
	EXPECT_CONTAINS(string(baseline, "verdict"), "blk:read of vm \"vm7\" is slower");
	EXPECT_CONTAINS(kt_must_run("ktrace report --baseline %s %s", bad, good),
			"request blk:read, of vm \"vm7\"");
}

TEST(bad_luck_that_goes_from_one_vm_to_another_is_no_change)
{
	const char *one = write_host(3, 250, 50000), *other = write_host(7, 250, 50000);

	EXPECT_EQ(0, count_changes(find(report("--baseline %s %s", one, other), "baseline")));
}

TEST(the_largest_effect_comes_first)
{
	const char *good = write_run(usual);
	const char *bad =
		write_run((struct run){ .requests = 200, .seed = 2, .serving = 400, .exits = 40 });
	const json_t *baseline = find(report("--baseline %s %s", good, bad), "baseline");

	EXPECT_STREQ("io", string(baseline, "changes.0.name"));
	EXPECT_STREQ("more", string(baseline, "changes.0.change"));
	EXPECT_EQ(41 * 200, number(baseline, "changes.0.after.count"));
	EXPECT_STREQ("slower", string(baseline, "changes.1.change"));
	EXPECT_CONTAINS(kt_must_run("ktrace report --slowest 1 --baseline %s - <%s", good, bad),
			"\nThe exit io occurs more often: its count went from 200 to 8,200.");
}

TEST(what_only_one_run_recorded_is_not_compared)
{
	const json_t *baseline =
		compare(usual, (struct run){ .requests = 200, .seed = 2, .has_no_kernel = true });

	EXPECT_EQ(0, count_changes(baseline));
	EXPECT_CONTAINS(string(baseline, "verdict"), "Causes are not compared");
}

TEST(a_bad_baseline_is_named_and_a_good_one_is_never_overwritten)
{
	const char *empty = script_file(), *good = write_run(usual);
	struct kt_result result = kt_run("ktrace report --baseline %s %s", empty, good);

	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, kt_format("--baseline: %s: the trace holds no events", empty));
	EXPECT_CONTAINS(kt_run("ktrace report --baseline missing %s", good).err,
			"missing: No such file");
	EXPECT_EQ(2, kt_run("ktrace report --baseline %s -o %s %s", good, good, empty).status);
}

TEST_HARNESS_MAIN
