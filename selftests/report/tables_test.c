// SPDX-License-Identifier: MIT
/* The tables of spans, functions, flows, vCPUs and exits, on traces with known answers. */
#include "harness.h"
#include "script.h"

TEST(spans_have_exact_percentiles_and_self_time)
{
	json_t *row;

	for (int i = 1; i <= 200; i++)
		script(i * 1000,
		       "0 101 begin a:outer #1\n1 101 begin a:inner #2\n4 101 end a:inner #2\n"
		       "%d 101 end a:outer #1",
		       10 + i);
	row = find(report("%s", script_file()), "spans.name=outer");
	EXPECT_EQ(200, number(row, "count"));
	EXPECT_EQ(22100 * US, number(row, "total"));
	EXPECT_EQ(21500 * US, number(row, "self"));
	EXPECT_EQ(11 * US, number(row, "min"));
	EXPECT_EQ(110 * US, number(row, "p50"));
	EXPECT_EQ(208 * US, number(row, "p99"));
	EXPECT_EQ(210 * US, number(row, "max"));
	EXPECT_TRUE(json_is_true(find(row, "exact")));
}

TEST(many_values_stay_within_the_stated_error)
{
	struct ktrace_read_event *begin = script_parse("0 101 begin a:s #1");
	struct ktrace_read_event *end = script_parse("0 101 end a:s #1");
	const int64_t count = 100000;
	json_t *row;

	for (int64_t i = 0; i < count; i++) {
		begin->ts = end->ts + 1;
		end->ts = begin->ts + 37 * (i * 7919 % count + 1);
		script_write(begin);
		script_write(end);
	}
	row = find(report("%s", script_file()), "spans.0");
	EXPECT_TRUE(json_is_false(find(row, "exact")));
	EXPECT_EQ(37 * count * (count + 1) / 2, number(row, "total"));
	EXPECT_EQ(37 * count, number(row, "max"));
	EXPECT_GE(37 * 50000 / 128, llabs(number(row, "p50") - 37 * 50000LL));
	EXPECT_GE(37 * 99000 / 128, llabs(number(row, "p99") - 37 * 99000LL));
}

TEST(a_span_that_outlives_its_parent_is_no_child)
{
	json_t *spans;

	script(0, "0 101 begin a:loop #1\n10 101 begin a:kick #2\n20 101 begin a:request #3\n"
		  "30 101 begin a:map #4\n35 101 end a:map #4\n40 101 end a:kick #2\n"
		  "50 101 begin a:other #5\n60 102 end a:other #5\n"
		  "90 101 end a:request #3\n100 101 end a:loop #1");
	spans = find(report("%s", script_file()), "spans");
	EXPECT_EQ(70 * US, number(spans, "name=loop.self"));
	EXPECT_EQ(25 * US, number(spans, "name=kick.self"));
	EXPECT_EQ(70 * US, number(spans, "name=request.self"));
	EXPECT_EQ(10 * US, number(spans, "name=other.total"));
}

TEST(an_end_stamped_before_its_begin_is_one_span)
{
	json_t *document;

	script(0, "9.5 102 end a:s #1\n10 101 begin a:s #1");
	document = report("%s", script_file());
	EXPECT_EQ(1, number(document, "spans.0.count"));
	EXPECT_EQ(0, number(document, "spans.0.total"));
	EXPECT_EQ(NULL, strstr(notes(document), "span"));
}

TEST(recursion_is_counted_once_and_a_jump_is_told)
{
	json_t *document;

	script(0, "0 101 call func:main\n10 101 call func:fib\n20 101 call func:fib\n"
		  "30 101 return func:fib\n50 101 return func:fib\n"
		  "60 101 call func:jumps\n100 101 return func:main");
	document = report("%s", script_file());
	EXPECT_EQ(2, number(document, "functions.name=fib.count"));
	EXPECT_EQ(40 * US, number(document, "functions.name=fib.total"));
	EXPECT_EQ(40 * US, number(document, "functions.name=fib.self"));
	EXPECT_EQ(60 * US, number(document, "functions.name=main.self"));
	EXPECT_EQ(1, number(document, "functions.name=jumps.unfinished"));
	EXPECT_EQ(0, json_array_size(find(document, "spans")));
}

TEST(a_window_cuts_spans_and_says_so)
{
	json_t *document;

	script(0, "0 101 begin a:s #1\n20 101 end a:s #1\n30 101 begin a:s #2\n40 101 end a:s #2\n"
		  "50 101 begin a:s #3\n90 101 end a:s #3");
	document = report("--since +10us --until +60us --slowest 1 %s", script_file());
	EXPECT_EQ(1, number(document, "spans.0.count"));
	EXPECT_EQ(10 * US, number(document, "slowest.0.total"));
	EXPECT_CONTAINS(notes(document), "1 span had no begin");
	EXPECT_CONTAINS(notes(document), "1 span had no end");
}

TEST(a_vcpus_time_is_divided_among_its_layers)
{
	json_t *vcpu;

	script_switch(0, 0, 0, 101);
	script(0, "0 101 kernel kvm:kvm_entry");
	script_exit(100, 101, "io", 100);
	script(0, "110 101 kernel kvm:kvm_userspace_exit reason=2 errno=0\n"
		  "180 101 kernel kvm:kvm_fpu load=1");
	script_exit(300, 101, "interrupt", 50);
	script_switch(305, 101, 0x100, 900);
	script_switch(345, 900, 1, 101);
	script_exit(400, 101, "HLT", 600);
	script_switch(410, 101, 1, 0);
	script_wake(900, 0, 101);
	script_switch(980, 0, 0, 101);
	script(0, "990 101 kernel kvm:kvm_vcpu_wakeup ns=1");
	vcpu = find(report("%s", script_file()), "vcpus.0");
	EXPECT_EQ(0, number(vcpu, "vcpu"));
	EXPECT_EQ(1000 * US, number(vcpu, "total"));
	EXPECT_EQ(250 * US, number(vcpu, "guest"));
	EXPECT_EQ(50 * US, number(vcpu, "kvm"));
	EXPECT_EQ(70 * US, number(vcpu, "vmm"));
	EXPECT_EQ(510 * US, number(vcpu, "halted"));
	EXPECT_EQ(120 * US, number(vcpu, "preempted"));
}

TEST(time_across_a_kernel_loss_is_unattributed)
{
	json_t *document;

	script(0, "0 101 kernel kvm:kvm_entry\n500 0 dropped ktrace:lost #9");
	script_exit(100, 101, "io", 500);
	script_exit(700, 101, "io", 10);
	document = report("%s", script_file());
	EXPECT_EQ(200 * US, number(document, "vcpus.0.guest"));
	EXPECT_EQ(500 * US, number(document, "vcpus.0.unattributed"));
	EXPECT_EQ(10 * US, number(document, "exits.0.max"));
	EXPECT_EQ(9, number(document, "lost"));
	EXPECT_CONTAINS(notes(document), "The kernel lost 9 records");
	EXPECT_STREQ("kvm:kvm_userspace_exit", string(document, "not_recorded.0"));
}

TEST(exits_name_their_address_and_the_span_that_served_them)
{
	json_t *document;

	for (int i = 0; i < 3; i++) {
		script_exit(i * 1000, 101, "io", 100);
		/* KVM traces a read only on the way back in. */
		script(i * 1000, "5 101 kernel kvm:kvm_userspace_exit reason=2 errno=0\n"
				 "10 101 begin Vcpu:port_in #1\n20 101 begin uart:read #2\n"
				 "30 101 end uart:read #2\n40 101 end Vcpu:port_in #1\n"
				 "10 102 begin other:thread #3\n80 102 end other:thread #3\n"
				 "90 101 kernel kvm:kvm_pio rw=0 port=0x3f8");
		script_exit(i * 1000 + 500, 101, "npf", 7);
		script(i * 1000, "502 101 kernel kvm:kvm_mmio type=2 gpa=0xfee000b0");
	}
	document = report("%s", script_file());
	EXPECT_EQ(3, number(document, "exits.reason=io.to_vmm"));
	EXPECT_EQ(300 * US, number(document, "exits.reason=io.total"));
	EXPECT_STREQ("port_in", string(document, "exits.reason=io.served_by.0.name"));
	EXPECT_EQ(0x3f8, number(document, "accesses.space=port.address"));
	EXPECT_STREQ("read", string(document, "accesses.space=port.direction"));
	EXPECT_EQ(90 * US, number(document, "accesses.space=port.served_by.0.total"));
	EXPECT_EQ(0xfee000b0, number(document, "accesses.space=mmio.address"));
	EXPECT_STREQ("write", string(document, "accesses.space=mmio.direction"));
	EXPECT_EQ(0, number(document, "accesses.space=mmio.to_vmm"));
	EXPECT_EQ(NULL, find(document, "accesses.space=mmio.served_by.0"));
}

TEST(flows_link_within_a_producer_or_an_instance)
{
	json_t *document;

	script_instance(300, "vm1");
	script_instance(400, "vm1");
	script(0, "0 101 start a:own #7\n5 201 start a:other #7\n10 102 finish a:done #7\n"
		  "25 201 finish a:done #7\n30 301 start a:shared #7\n40 101 finish a:done #7\n"
		  "60 401 finish a:done #7");
	document = report("%s", script_file());
	EXPECT_EQ(10 * US, number(document, "flows.name=own.total"));
	EXPECT_EQ(20 * US, number(document, "flows.name=other.total"));
	EXPECT_EQ(30 * US, number(document, "flows.name=shared.total"));
	EXPECT_CONTAINS(notes(document), "1 flow ended with no begin");
}

TEST(unfinished_flows_are_told)
{
	json_t *document;

	script(0, "0 101 start a:r #1\n10 101 start a:r #1\n20 101 finish a:done #1\n"
		  "30 101 start a:r #2\n40 102 step a:stuck #2\n5030 101 event a:last");
	document = report("%s", script_file());
	EXPECT_EQ(1, number(document, "flows.0.count"));
	EXPECT_EQ(2, number(document, "flows.0.unfinished"));
	EXPECT_EQ(5000 * US, number(document, "unfinished.0.age"));
	EXPECT_CONTAINS(notes(document), "The 3rd a:r was unfinished after 5.00 ms");
	EXPECT_CONTAINS(notes(document), "reached stuck, on thread 102");
	EXPECT_CONTAINS(notes(document), "1 flow had no end before the same ID began again");
}

TEST(nothing_is_paired_across_a_break)
{
	json_t *document;

	script(0, "0 101 start a:r #7\n10 101 finish a:done #7\n20 101 start a:r #7\n"
		  "21 101 call func:f\n22 101 begin a:own #5\n23 102 kernel kvm:kvm_entry\n"
		  "9010 101 return func:f\n9020 101 finish a:done #7\n9022 101 end a:own #5");
	script_exit(9030, 102, "io", 5);
	script_break(9000, KTRACE_READ_BREAK_WINDOW);
	document = report("%s", script_file());
	EXPECT_EQ(10 * US, number(document, "flows.0.max"));
	EXPECT_EQ(0, number(document, "functions.0.count"));
	EXPECT_EQ(0, number(document, "vcpus.0.guest"));
	EXPECT_EQ(9000 * US, number(document, "spans.0.total"));
	EXPECT_EQ(1, number(document, "breaks.window"));
	EXPECT_CONTAINS(notes(document), "1 flow had no end before a break");
}

TEST(a_missing_part_and_another_run_are_told)
{
	const char *text;

	script(0, "0 101 event a:e\n20 101 event a:e\n40 101 event a:e");
	script_break(10, KTRACE_READ_BREAK_PART);
	script_break(30, KTRACE_READ_BREAK_RUN);
	text = kt_must_run("ktrace report %s", script_file());
	EXPECT_CONTAINS(text, "3 events in 40.0 µs, and some are missing");
	EXPECT_CONTAINS(text, "1 break between separate recordings");
}

TEST(a_lost_return_is_neither_recursion_nor_a_long_call)
{
	json_t *row;

	script(0, "0 101 call func:f\n500 101 lost ktrace:lost #9\n510 101 call func:f\n"
		  "520 101 return func:f\n900 101 return func:f");
	row = find(report("%s", script_file()), "functions.0");
	EXPECT_EQ(1, number(row, "count"));
	EXPECT_EQ(10 * US, number(row, "total"));
}

TEST(calls_inside_an_unfinished_one_of_their_name_count_once)
{
	script(0, "0 101 call func:f\n10 101 call func:f\n20 101 call func:f\n"
		  "30 101 return func:f\n50 101 return func:f");
	EXPECT_EQ(40 * US, number(report("%s", script_file()), "functions.0.total"));
}

TEST(an_fpu_load_outside_a_run_leaves_the_vcpu_in_the_vmm)
{
	json_t *vcpu;

	script_switch(0, 0, 0, 101);
	script_exit(0, 101, "io", 1000);
	script(0, "10 101 kernel kvm:kvm_userspace_exit reason=2 errno=0\n"
		  "20 101 kernel kvm:kvm_fpu load=1\n25 101 kernel kvm:kvm_fpu load=0\n"
		  "990 101 kernel kvm:kvm_fpu load=1");
	script_switch(30, 101, 1, 0);
	script_switch(980, 0, 0, 101);
	vcpu = find(report("%s", script_file()), "vcpus.0");
	EXPECT_EQ(0, number(vcpu, "halted"));
	EXPECT_EQ(975 * US, number(vcpu, "vmm"));
}

TEST(text_shows_the_top_rows_and_counts_the_rest)
{
	const char *path, *text;

	for (int i = 1; i <= 25; i++)
		script(i * 100, "0 101 begin a:s%d #1\n%d 101 end a:s%d #1", i, i, i);
	path = script_file();
	text = kt_must_run("ktrace report %s", path);
	EXPECT_CONTAINS(text, ": 50 events in 2.42 ms, none lost\n");
	EXPECT_CONTAINS(text, "MAX\na:s25      1  25.0 µs  25.0 µs  25.0 µs  25.0 µs  25.0 µs\n");
	EXPECT_CONTAINS(text, "... and 5 more");
	EXPECT_CONTAINS(kt_must_run("ktrace report --top 0 %s", path), "\na:s1 ");
	EXPECT_EQ(25, json_array_size(find(report("%s", path), "spans")));
}

TEST_HARNESS_MAIN
