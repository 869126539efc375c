// SPDX-License-Identifier: MIT
/* A host of many VMs: each has its row, and alone it has the figures that it has among the others. */
#include "harness.h"
#include "script.h"

#define NR_VMS 50
#define NR_ROUNDS 12
#define NR_QUEUES 3
#define SLOW_ROUND 7
#define SLOW_US 20000
#define HOG 9901
#define UNNAMED 49

/* A VM's number is its pid over 100. Odd ones have a disk, and even ones flows. */
static bool has_disk(int vm)
{
	return vm % 2;
}

static const char *name_of(int vm)
{
	return vm >= UNNAMED ? kt_format("vmm-%d", 100 * vm) : kt_format("vm%d", vm);
}

/* What varies in a request's time. */
static int delay_of(int vm, int round)
{
	return round == SLOW_ROUND ? SLOW_US + vm : 10 * vm + round % NR_QUEUES;
}

/* The worker waits for a CPU that the hog took before it was woken. */
static void flow_request(double at, int vm, int round)
{
	int vcpu = 100 * vm + 1, worker = vcpu + 1, delay = delay_of(vm, round);

	script(at, "11 %d start blk:request #%d queue=%d", vcpu, round, round % NR_QUEUES);
	script_wake(at + 25, HOG, worker);
	script_switch(at + 30 + delay, HOG, 0, worker);
	script(at + delay, "31 %d begin blk:serve #%.0f queue=%d\n33 %d end blk:serve #%.0f",
	       worker, at, round % NR_QUEUES, worker, at);
	script(at + delay, "34 %d counter blk:depth value=%d key=%d", worker, round, round % 2);
	script(at + delay, "41 %d finish blk:done #%d", worker, round);
	script_switch(at + 45 + delay, worker, 1, 0);
}

/* All VMs use the same pointers, and another task's interrupt completes the bio. */
static void disk_request(double at, int vm, int round)
{
	int io = 100 * vm + 2, sector = 8 * round, delay = delay_of(vm, round);

	script_wake(at + 22, HOG, io);
	script_switch(at + 23, HOG, 0, io);
	script(at, "24 %d event qemu:virtqueue_pop vq=16 elem=160 in_num=2 out_num=1", io);
	script(at, "25 %d event qemu:virtio_blk_handle_read vdev=32 req=160 sector=%d nsectors=%d",
	       io, sector, 1 + round % 2);
	script(at, "26 %d event qemu:blk_co_preadv offset=%d bytes=%d", io, 512 * sector,
	       512 << round % 2);
	script(at, "27 %d kernel block:block_bio_queue dev=%d sector=%d nr_sector=1 rwbs=R", io, vm,
	       sector);
	script_switch(at + 28, io, 1, HOG);
	script(at + delay,
	       "30 %d kernel block:block_rq_complete dev=%d sector=%d nr_sector=2 rwbs=R", HOG, vm,
	       sector);
	script_wake(at + 31 + delay, HOG, io);
	script_switch(at + 32 + delay, HOG, 0, io);
	script(at + delay, "54 %d event qemu:virtio_blk_req_complete req=160", io);
	script_switch(at + 55 + delay, io, 1, 0);
}

static const char *many_vms(void)
{
	double at = 0;

	for (int vm = 1; vm < UNNAMED; vm++)
		script_instance(100 * vm, name_of(vm));
	for (int round = 0; round < NR_ROUNDS; round++) {
		for (int vm = 1; vm <= NR_VMS; vm++) {
			int vcpu = 100 * vm + 1;

			script_switch(at, 0, 0, vcpu);
			script(at, "1 %d kernel kvm:kvm_entry", vcpu);
			script_exit(at + 10, vcpu, "io", 4);
			script(at, "20 %d kernel kvm:kvm_exit exit_reason=2 reason_name=hlt", vcpu);
			script_switch(at + 21, vcpu, 1, HOG);
			(has_disk(vm) ? disk_request : flow_request)(at, vm, round);
			at += 100 + delay_of(vm, round);
		}
	}
	script(at, "0 202 lost ktrace:lost #5");
	return script_file();
}

static void check_equal(const json_t *whole, const json_t *alone)
{
	if (!whole || !json_equal(whole, alone))
		kt_die("the whole trace has %s, and the VM alone %s", json_dumps(whole, 0),
		       json_dumps(alone, 0));
}

TEST(each_vm_has_a_row_with_its_own_requests)
{
	const char *path = many_vms(), *text = kt_must_run("ktrace report %s", path);
	const json_t *document = report("%s", path);

	ASSERT_EQ(NR_VMS, json_array_size(find(document, "instances")));
	for (int vm = 1; vm <= NR_VMS; vm++) {
		const json_t *row = find(document, kt_format("instances.instance=%s", name_of(vm)));

		EXPECT_EQ(NR_ROUNDS, number(row, "count"));
		EXPECT_EQ((30 + 10 * vm + 1) * US, number(row, "p50"));
		EXPECT_EQ((30 + SLOW_US + vm) * US, number(row, "p99"));
		EXPECT_EQ((has_disk(vm) ? 12 : 11) * NR_ROUNDS, number(row, "events"));
		EXPECT_EQ(vm == 2 ? 5 : 0, number(row, "lost"));
		EXPECT_EQ(2 * NR_ROUNDS, number(row, "exits"));
		EXPECT_EQ(15 * NR_ROUNDS * US, number(row, "vcpu_time.guest"));
		EXPECT_CONTAINS(text, kt_format("\n%s  ", name_of(vm)));
	}
	EXPECT_STREQ(name_of(NR_VMS), string(document, "instances.0.instance"));
	EXPECT_CONTAINS(text, "Of 12 reads of vm \"vmm-4900\"");
	EXPECT_CONTAINS(string(report("--request request %s", path), "slowest.0.headline"),
			"in vm \"vmm-5000\"");
}

TEST(a_vm_alone_has_the_figures_that_it_has_in_the_whole_trace)
{
	const char *path = many_vms();
	const json_t *disks = report("--slowest 50 %s", path);
	const json_t *flows = report("--slowest 50 --request request %s", path);
	static const int vms[] = { 1, 2, 24, 25, 49, 50 };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(vms); i++) {
		int vm = vms[i / 2];
		const char *name = name_of(vm), *row = kt_format("instances.instance=%s", name);
		const json_t *alone = i % 2 ? report("--slowest 1 --instance %s %s", name, path) :
					      report("--slowest 1 -p %d - <%s", 100 * vm, path);
		const json_t *slow = find(has_disk(vm) ? disks : flows,
					  kt_format("slowest.instance=%s", name));

		ASSERT_EQ(1, json_array_size(find(alone, "instances")));
		ASSERT_EQ(1, json_array_size(find(alone, "vcpus")));
		check_equal(find(disks, row), find(alone, row));
		check_equal(find(disks, kt_format("vcpus.instance=%s", name)),
			    find(alone, "vcpus.0"));
		check_equal(find(slow, "total"), find(alone, "slowest.0.total"));
		check_equal(find(slow, "cause"), find(alone, "slowest.0.cause"));
		EXPECT_EQ(NR_ROUNDS, number(alone, "exits.reason=io.count"));
		if (has_disk(vm))
			check_equal(slow, find(alone, "slowest.0"));
		else
			EXPECT_EQ(HOG, number(alone, "slowest.0.cause.holder.tid"));
	}
}

TEST(a_vm_keeps_the_completions_of_its_merged_split_and_slow_bios)
{
	static const char queue[] =
		"0 101 kernel block:block_bio_queue dev=8 sector=%d nr_sector=%d";
	static const char done[] =
		"0 901 kernel block:block_rq_complete dev=%d sector=%d nr_sector=%d";
	/* Each is the device, sector and length of a completion, and whether it is of the VM's bio. */
	static const int ends[][4] = {
		{ 8, 100, 8, true },  { 8, 192, 24, true }, { 8, 300, 32, true },
		{ 8, 332, 32, true }, { 8, 408, 0, true },  { 9, 100, 8, false },
		{ 8, 92, 8, false },  { 8, 108, 8, false },
	};
	const int nr_quick = 20000;
	size_t wanted = nr_quick, found = 0;
	const char *text;

	script_plain_vm(100, "shop");
	for (int i = 1; i <= 4; i++)
		script(i, queue, 100 * i, i == 3 ? 64 : 8);
	for (int i = 1; i <= nr_quick; i++) {
		script(10 * i, queue, 1000 * i, 8);
		script(10 * i + 1, done, 8, 1000 * i, 8);
	}
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		script(11 * nr_quick + i, done, ends[i][0], ends[i][1], ends[i][2]);
	text = kt_must_run("ktrace dump --instance shop %s | grep _complete", script_file());
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		const char *values = kt_format("dev=%d sector=%d nr_sector=%d\n", ends[i][0],
					       ends[i][1], ends[i][2]);

		EXPECT_EQ(ends[i][3], strstr(text, values) != NULL);
		wanted += ends[i][3];
	}
	for (; *text; text++)
		found += *text == '\n';
	EXPECT_EQ(wanted, found);
}

TEST(a_vm_that_only_held_a_cpu_is_named_for_that_and_has_no_row)
{
	const json_t *document;
	const char *path;

	script_instance(200, "shop");
	script_plain_vm(HOG - 1, "noisy");
	for (int round = 0; round < NR_ROUNDS; round++) {
		script_switch(100000 * round, 0, 0, HOG);
		flow_request(100000 * round, 2, round);
	}
	path = script_file();
	document = report("--slowest 1 %s", path);
	EXPECT_STREQ("noisy", string(document, "slowest.0.cause.holder.instance"));
	EXPECT_CONTAINS(string(document, "slowest.0.verdict"), "(9901) of vm \"noisy\" held");
	ASSERT_EQ(1, json_array_size(find(document, "instances")));
	EXPECT_STREQ("shop", string(document, "instances.0.instance"));
	EXPECT_EQ(NULL, strstr(kt_must_run("ktrace top %s", path), "noisy"));
	EXPECT_STREQ("vm\n\"noisy\"\n",
		     kt_must_run("ktrace query --format csv 'SELECT holder_instance AS vm "
				 "FROM stages ORDER BY duration DESC LIMIT 1' %s | tr -d '\\r'",
				 path));
}

TEST(requests_that_are_chosen_by_value_keep_their_causes)
{
	const char *path = many_vms();
	const json_t *document = report("--slowest 1 --where 'queue == 1' --request request %s",
					path);

	EXPECT_EQ(NR_VMS / 2 * NR_ROUNDS / NR_QUEUES, number(document, "flows.0.count"));
	EXPECT_EQ(0, number(document, "flows.0.unfinished"));
	EXPECT_EQ(HOG, number(document, "slowest.0.cause.holder.tid"));
	EXPECT_EQ(0, json_array_size(find(document, "vcpus")));

	document = report("--instance vm3 --where 'bytes == 1024 && direction == \"read\"' %s",
			  path);
	EXPECT_EQ(NR_ROUNDS / 2, number(document, "slowest.0.of"));
	EXPECT_EQ(0, number(document, "requests.0.unfinished"));
	EXPECT_EQ(8 * SLOW_ROUND, number(document, "slowest.0.args.sector"));
	EXPECT_STREQ("disk", string(document, "slowest.0.cause.kind"));
	EXPECT_EQ(0, json_array_size(find(document, "warnings")));

	document = report("--from virtio_blk_handle_read --to virtio_blk_req_complete --key req "
			  "--where 'nsectors == 2' --instance vm3 %s",
			  path);
	EXPECT_EQ(NR_ROUNDS / 2, number(document, "pairs.0.count"));

	document = report("--where 'reason_name == \"io\"' %s", path);
	ASSERT_EQ(1, json_array_size(find(document, "exits")));
	EXPECT_EQ(4 * US, number(document, "exits.0.p99"));

	EXPECT_CONTAINS(notes(report("--where 'queu == 1' %s", path)), "field called 'queu'");
}

TEST(a_field_groups_spans_flows_and_disk_requests)
{
	const char *path = many_vms();
	const json_t *document = report("--instance vm4 --by queue %s", path);
	struct kt_result result = kt_run("ktrace report --instance vm4 --by queu %s", path);

	ASSERT_EQ(2 * NR_QUEUES, json_array_size(find(document, "groups")));
	EXPECT_STREQ("1", string(document, "groups.0.value"));
	EXPECT_EQ(NR_ROUNDS / NR_QUEUES, number(document, "groups.0.count"));
	EXPECT_EQ((30 + SLOW_US + 4) * US, number(document, "groups.0.p99"));
	EXPECT_STREQ("2", string(document, "groups.1.value"));
	EXPECT_EQ(72 * US, number(document, "groups.1.p99"));
	EXPECT_EQ(2 * US, number(document, "groups.name=serve.p99"));

	document = report("--by bytes %s", path);
	ASSERT_EQ(2, json_array_size(find(document, "groups")));
	EXPECT_EQ(NR_VMS / 2 * NR_ROUNDS / 2, number(document, "groups.value=512.count"));
	EXPECT_EQ((30 + SLOW_US + 49) * US, number(document, "groups.value=1024.max"));
	EXPECT_EQ(NR_ROUNDS, number(report("--by instance %s", path), "groups.value=vm3.count"));
	EXPECT_CONTAINS(kt_must_run("ktrace report --by direction %s", path),
			"\nvirtio-blk:read  read  ");

	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err,
			"no span or request that ended has a field 'queu'; try: queue, ");
}

TEST(a_counter_has_a_row_for_each_key_and_vm)
{
	const char *path = many_vms();
	const json_t *row = find(report("--instance vm4 %s", path), "counters.key=1");

	EXPECT_EQ(NR_VMS, json_array_size(find(report("%s", path), "counters")));
	check_equal(json_pack("{ss ss ss si ss si si si si si si}", "category", "blk", "name",
			      "depth", "instance", "vm4", "pid", 400, "key", "1", "count", 6,
			      "first", 1, "last", 11, "min", 1, "mean", 6, "max", 11),
		    row);
	EXPECT_CONTAINS(kt_must_run("ktrace report %s", path), "\nblk:depth  1  ");
}

TEST(a_verdict_tells_the_cause_from_a_total_that_is_close)
{
	static const struct {
		int vm;
		const char *total;
		const char *part;
	} cases[] = {
		{ 1, "took 20.03 ms,", "20.00 ms of it" },
		{ 25, "took 20.1 ms,", "20.0 ms of it" },
		{ 49, "took 20.1 ms,", "20.05 ms of it" },
	};
	const char *path = many_vms();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const json_t *document = report("-p %d %s", 100 * cases[i].vm, path);

		EXPECT_CONTAINS(string(document, "slowest.0.headline"), cases[i].total);
		EXPECT_CONTAINS(string(document, "slowest.0.verdict"), cases[i].part);
	}
}

TEST_HARNESS_MAIN
