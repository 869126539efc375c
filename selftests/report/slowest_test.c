// SPDX-License-Identifier: MIT
/* --slowest names the right request and the right stage, on traces with known answers. */
#include "harness.h"
#include "script.h"

#define PAIR "--from submit --to complete --key req"

static json_t *slowest(const char *options)
{
	return find(report("--slowest 1 %s %s", options, script_file()), "slowest.0");
}

/* vCPU 101 hands a request to thread 102, which wakes after @wait and works for @work. */
static void handed_over(double at, double wait, double work)
{
	script(at, "0 101 start blk:request #7 sector=%.0f\n10 101 step blk:queued #7", at);
	script_wake(at + 12, 101, 102);
	script_switch(at + 12 + wait, 0, 0, 102);
	script(at + wait, "18 102 begin blk:serve #1\n20 102 step blk:picked #7");
	script(at + wait + work, "20 102 finish blk:done #7\n21 102 end blk:serve #1");
	script_switch(at + wait + work + 25, 102, 1, 0);
}

static void five_handed_over(double wait, double work)
{
	script_switch(0, 102, 1, 0);
	for (int i = 1; i <= 5; i++)
		handed_over(i * 100000, i == 4 ? wait : 5, i == 4 ? work : 100 + i);
}

TEST(a_polling_vcpu_is_not_blamed_for_a_slow_back_end)
{
	const json_t *request, *stage;

	five_handed_over(5, 50000);
	for (int at = 400100; at < 450000; at += 100) {
		script_exit(at, 101, "io", 10);
		script(at, "2 101 begin Vcpu:port_in #2\n4 101 end Vcpu:port_in #2");
	}
	request = slowest("");
	stage = culprit(request);
	EXPECT_EQ(4, number(request, "number"));
	EXPECT_EQ(5, number(request, "of"));
	EXPECT_EQ(50025 * US, number(request, "total"));
	EXPECT_EQ(128 * US, number(request, "median"));
	EXPECT_STREQ("sector=400000", string(request, "first.text"));
	EXPECT_STREQ("picked -> done", string(stage, "name"));
	EXPECT_EQ(103 * US, number(stage, "median"));
	EXPECT_EQ(102, number(stage, "thread.tid"));
	EXPECT_EQ(50000 * US, number(stage, "running"));
	EXPECT_STREQ("serve", string(stage, "span.name"));
	EXPECT_EQ(50000 * US, number(request, "gap.duration"));
	EXPECT_EQ(NULL, strstr(string(request, "verdict"), "guest"));
}

TEST(a_wait_for_a_cpu_is_the_woken_threads)
{
	const json_t *request, *stage;

	five_handed_over(30000, 100);
	request = slowest("");
	stage = culprit(request);
	EXPECT_STREQ("queued -> picked", string(stage, "name"));
	EXPECT_STREQ("runnable", string(stage, "where"));
	EXPECT_EQ(2 * US, number(stage, "sleeping"));
	EXPECT_EQ(30000 * US, number(stage, "runnable"));
	EXPECT_EQ(8 * US, number(stage, "running"));
	EXPECT_STREQ("sched_waking", string(request, "gap.inside.0.name"));
	EXPECT_CONTAINS(string(request, "verdict"), "t102 (102) was mostly waiting for a CPU");
}

TEST(the_culprit_is_the_excess_and_not_the_longest_stage)
{
	script_switch(0, 102, 1, 0);
	for (int i = 1; i <= 3; i++)
		handed_over(i * 100000, i == 2 ? 900 : 5, 5000);
	EXPECT_STREQ("queued -> picked", string(culprit(slowest("")), "name"));
}

/* Both of the request's marks are on vCPU 101, with 9 ms in the guest between them. */
static void seen_by_the_vcpu_alone(void)
{
	script_exit(0, 101, "io", 20);
	script(0, "10 101 start blk:kick #1\n9030 101 finish blk:seen #1");
	script_exit(9020, 101, "io", 20);
}

TEST(a_guest_that_alone_was_busy_is_named)
{
	seen_by_the_vcpu_alone();
	for (int at = 0; at < 9000; at += 500)
		script(at, "0 102 event timer:tick");
	EXPECT_STREQ("guest", string(culprit(slowest("")), "where"));
}

TEST(a_share_under_half_is_not_called_most)
{
	seen_by_the_vcpu_alone();
	script_exit(1000, 101, "msr", 3000);
	script_exit(5000, 101, "hlt", 2000);
	EXPECT_CONTAINS(string(slowest(""), "verdict"),
			"in the guest for the largest share, 44.3%");
}

TEST(a_guest_that_may_be_polling_is_unattributed)
{
	static const char *const back_ends[] = {
		"50 102 begin blk:read #1\n9000 102 end blk:read #1",
		"50 102 begin blk:read #1\n9100 102 end blk:read #1",
		"50 102 event blk:read\n9000 102 event blk:complete",
	};

	for (size_t i = 0; i < ARRAY_SIZE(back_ends); i++) {
		const json_t *request;

		seen_by_the_vcpu_alone();
		script(0, "%s", back_ends[i]);
		request = slowest("");
		EXPECT_STREQ("unattributed", string(culprit(request), "where"));
		EXPECT_EQ(9000 * US, number(culprit(request), "vcpu.guest"));
		EXPECT_CONTAINS(string(request, "verdict"),
				"Meanwhile thread t102 (102) spent 8,9");
	}
}

/* As in QEMU: one pointer for every request, and events in between that lack it or have another. */
static void throttled_reads(void)
{
	script_switch(0, 0, 0, 101);
	for (int i = 1; i <= 9; i++) {
		double at = i * 200000, pause = i == 6 ? 127000 : 100;

		script(at, "0 101 event q:submit req=0xa0\n30 101 event q:preadv bytes=512");
		script(at + pause, "30 101 event q:pool req=0xb0\n80 101 event q:done req=0xa0\n"
				   "90 101 event q:complete req=0xa0");
	}
	script(1200040, "0 101 kernel kvm:kvm_unmap_hva_range");
	script_switch(1200050, 101, 1, 0);
	script_wake(1327000, 0, 101);
	script_switch(1327010, 0, 0, 101);
}

TEST(keyed_requests_take_in_the_events_of_their_thread)
{
	const json_t *request, *stage;

	throttled_reads();
	request = slowest(PAIR);
	stage = culprit(request);
	EXPECT_EQ(6, number(request, "number"));
	EXPECT_EQ(4, json_array_size(find(request, "stages")));
	EXPECT_STREQ("preadv -> pool", string(stage, "name"));
	EXPECT_EQ(100 * US, number(stage, "median"));
	EXPECT_EQ(126950 * US, number(stage, "sleeping"));
	EXPECT_EQ(127000 * US, number(request, "gap.duration"));
	EXPECT_STREQ("bytes=512", string(request, "gap.before.1.text"));
	EXPECT_EQ(4, json_array_size(find(request, "gap.inside")));
	EXPECT_STREQ("complete", string(request, "gap.after.2.name"));
}

TEST(the_text_begins_with_the_answer)
{
	throttled_reads();
	EXPECT_CONTAINS(kt_must_run("ktrace report " PAIR " %s | sed -n 3,4p", script_file()),
			"The 6th q:submit of 9 took 127,090 µs, 669 times the median of 190 µs.\n"
			"127,000 µs (99.9%) passed between preadv and pool (median: 100 µs).");
}

TEST(events_that_the_median_lacks_make_no_stages)
{
	throttled_reads();
	for (int at = 1201000; at < 1300000; at += 1000)
		script(at, "0 101 event q:tick");
	EXPECT_EQ(127000 * US, number(slowest(PAIR), "stages.name=preadv -> pool.duration"));
}

TEST(other_requests_do_not_divide_a_gap)
{
	const json_t *request;

	script(0, "0 101 event q:submit req=1\n50000 101 event q:complete req=1");
	for (int at = 100; at < 49000; at += 1000)
		script(at, "0 101 event q:submit req=2\n5 101 event q:preadv\n"
			   "10 101 event q:complete req=2");
	request = slowest(PAIR);
	EXPECT_EQ(1, json_array_size(find(request, "stages")));
	EXPECT_EQ(50000 * US, number(request, "gap.duration"));
	EXPECT_EQ(49 * 3 - 6, number(request, "gap.omitted"));
}

TEST(keys_keep_to_their_process_and_cross_to_a_back_end)
{
	json_t *document;

	script(0, "0 101 event q:submit req=1\n10 201 event q:submit req=1\n"
		  "30 101 event q:complete req=1\n35 101 event q:complete req=1\n"
		  "60 201 event q:complete req=1\n"
		  "100 101 event q:submit req=a/b\n110 101 event q:submit req=a/c\n"
		  "500 301 event q:complete tag=a/b");
	document = report(PAIR " --key tag --slowest 9 %s", script_file());
	EXPECT_EQ(3, json_array_size(find(document, "slowest")));
	EXPECT_EQ(400 * US, number(document, "slowest.0.total"));
	EXPECT_EQ(50 * US, number(document, "slowest.1.total"));
	EXPECT_EQ(30 * US, number(document, "slowest.2.total"));
	EXPECT_EQ(1, number(document, "pairs.0.unfinished"));
}

TEST(without_a_key_events_pair_by_thread)
{
	const char *path;

	script_exit(0, 101, "io", 100);
	script(5, "0 102 kernel kvm:kvm_entry");
	script_exit(10, 102, "io", 20);
	script_exit(400, 101, "io", 5);
	path = script_file();
	EXPECT_EQ(125 * US,
		  number(report("--from kvm_exit --to kvm:kvm_entry %s", path), "pairs.0.total"));
	EXPECT_EQ(400 * US,
		  number(report("--from kvm_exit --to kvm_exit %s", path), "slowest.0.total"));
}

TEST(a_span_named_by_to_counts_to_its_end)
{
	script(0, "0 101 event q:submit req=4\n10 102 begin q:complete #1 req=4\n"
		  "70 102 end q:complete #1");
	EXPECT_EQ(70 * US, number(slowest(PAIR), "total"));
}

TEST(a_spans_stages_are_its_children_and_what_lies_between)
{
	const json_t *request;

	script(0, "0 101 begin a:main #9\n90000 101 end a:main #9");
	for (int i = 1; i <= 5; i++) {
		script(i * 10000,
		       "0 101 begin a:request #1\n1 101 begin a:parse #2\n"
		       "5 101 end a:parse #2\n7 101 begin a:read #2\n9 101 end a:read #2\n"
		       "10 101 begin a:read #2\n11 101 begin a:seek #3");
		script(i * 10000 + (i == 2 ? 4000 : 0),
		       "12 101 end a:seek #3\n13 101 end a:read #2\n20 101 end a:request #1");
	}
	request = slowest("");
	EXPECT_STREQ("request", string(request, "name"));
	EXPECT_EQ(2, number(request, "number"));
	EXPECT_STREQ("read", string(culprit(request), "name"));
	EXPECT_EQ(2, number(culprit(request), "count"));
	EXPECT_EQ(4005 * US, number(culprit(request), "duration"));
	EXPECT_EQ(5 * US, number(culprit(request), "median"));
	EXPECT_STREQ("seek", string(culprit(request), "span.name"));
	EXPECT_STREQ("unattributed", string(culprit(request), "where"));
	EXPECT_EQ(7 * US, number(request, "stages.name=read -> end.duration"));
	EXPECT_EQ(4001 * US, number(request, "gap.duration"));
}

TEST(functions_and_named_spans_can_be_requests)
{
	const char *path;

	script(0, "0 101 call func:main\n900 101 return func:main");
	for (int i = 1; i <= 3; i++)
		script(i * 100,
		       "0 101 call func:handle\n1 101 call func:copy\n%d 101 return func:copy\n"
		       "%d 101 return func:handle",
		       9 - i, 10 * i);
	path = script_file();
	EXPECT_STREQ("handle", string(report("--slowest 1 %s", path), "slowest.0.name"));
	EXPECT_EQ(7 * US, number(report("--request 'co*' %s", path), "slowest.0.total"));
}

TEST(an_effect_may_be_stamped_before_its_cause)
{
	json_t *document;

	/* A step before its begin; a begin before the ID's last end; a step after its end. */
	script(0, "9.6 102 step a:picked #1\n10 101 start a:r #1\n110.4 102 finish a:done #1\n"
		  "110 101 start a:r #1\n150 102 finish a:done #1\n150.9 101 step a:queued #1\n"
		  "199.5 102 finish a:done #1\n200 101 start a:r #1");
	document = report("--slowest 3 %s", script_file());
	EXPECT_EQ(3, number(document, "flows.0.count"));
	EXPECT_EQ(0, number(document, "flows.0.unfinished"));
	EXPECT_EQ(100400, number(document, "slowest.0.stages.name=picked -> done.duration"));
	EXPECT_EQ(40 * US, number(document, "slowest.1.stages.name=r -> queued.duration"));
	EXPECT_EQ(0, number(document, "slowest.2.total"));
	EXPECT_EQ(NULL, strstr(notes(document), "flow"));
}

TEST(steps_within_the_skew_take_the_usual_order)
{
	for (int i = 0; i < 3; i++)
		script(i * 10000,
		       "0 101 start a:r #1\n10 101 step a:queued #1\n%s 102 step a:picked #1\n"
		       "%d 102 finish a:done #1",
		       i == 1 ? "9.7" : "15", i == 1 ? 5000 : 50);
	EXPECT_STREQ("picked -> done", string(culprit(slowest("")), "name"));
}

TEST(a_request_across_a_loss_says_so)
{
	const json_t *request;

	script(0, "0 101 start a:r #1\n10 101 step a:queued #1\n700 201 lost ktrace:lost #5\n"
		  "800 101 lost ktrace:lost #40\n900 101 finish a:done #1");
	request = slowest("");
	EXPECT_EQ(40, number(request, "lost"));
	EXPECT_EQ(40, number(culprit(request), "lost"));
	EXPECT_CONTAINS(string(request, "verdict"), "40 records went missing");
}

TEST(states_are_unknown_after_the_kernels_events_end)
{
	script_switch(0, 0, 0, 101);
	script(0, "10 101 start a:r #1\n3000000 101 finish a:done #1");
	EXPECT_STREQ("unattributed", string(culprit(slowest("")), "where"));
}

TEST(a_request_of_very_many_steps_keeps_its_long_stage)
{
	const json_t *request;

	script(0, "0 101 start a:r #1\n90000 101 finish a:done #1");
	for (int i = 1; i < 1000; i++)
		script(i < 400 ? i * 10 : i * 10 + 80000, "0 101 step a:s%d #1", i);
	request = slowest("");
	EXPECT_STREQ("s399 -> s400", string(culprit(request), "name"));
	EXPECT_EQ(80010 * US, number(request, "gap.duration"));
	EXPECT_LT(0, number(request, "stages.name=unattributed.duration"));
}

TEST(a_span_of_very_many_children_keeps_its_slow_one)
{
	const json_t *request;

	for (int r = 0; r < 3; r++) {
		script(r * 100000, "0 101 call func:request\n%d 101 return func:request",
		       r == 1 ? 90000 : 30000);
		for (int i = 1; i <= 2500; i++) {
			int delay = r == 1 ? 60000 : 0;

			script(r * 100000 + i * 10 + (i > 2400 ? delay : 0),
			       "0 101 call func:s%d\n%d 101 return func:s%d", i,
			       i == 2400 ? delay + 5 : 5, i);
		}
	}
	request = slowest("--request request");
	EXPECT_STREQ("s2400", string(culprit(request), "name"));
	EXPECT_GE(193, json_array_size(find(request, "stages")));
}

TEST(a_key_may_be_several_fields)
{
	json_t *document;

	script(0, "0 101 event q:submit dev=1 sector=2\n10 101 event q:submit dev=2 sector=1\n"
		  "20 101 event q:submit dev=1 sector=1\n30 101 event q:complete d=2 s=1\n"
		  "70 101 event q:complete d=1 s=1\n90 101 event q:complete d=1 s=2");
	document = report("--from submit --to complete --key dev,sector --key d,s %s",
			  script_file());
	EXPECT_EQ(160 * US, number(document, "pairs.0.total"));
	EXPECT_EQ(90 * US, number(document, "pairs.0.max"));
	EXPECT_EQ(2, number(document, "slowest.0.args.sector"));
}

TEST(the_slowest_come_in_order_from_among_many)
{
	json_t *document;

	for (int i = 0; i < 20000; i++)
		script(i * 30, "0 101 start a:r #%d\n%d 102 finish a:done #%d", i,
		       i * 7919 % 20000 + 1, i);
	document = report("--slowest 50 %s", script_file());
	for (int i = 0; i < 50; i++)
		EXPECT_EQ((20000 - i) * US, number(document, kt_format("slowest.%d.total", i)));
	EXPECT_GT(100 * US, llabs(number(document, "slowest.0.median") - 10000 * US));
}

TEST_HARNESS_MAIN
