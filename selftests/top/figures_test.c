// SPDX-License-Identifier: MIT
/* The figures of ktrace top, on traces whose answers are known. */
#include "../report/script.h"
#include "harness.h"

static json_t *frames(const char *options, const char *path)
{
	return kt_parse_events(kt_must_run("ktrace top --format json %s %s", options, path));
}

/* "web" has 100 flows of 1 to 100 µs. "db" has only spans, of 500 µs, and one a second later. */
static const char *two_vms(void)
{
	int i;

	script_instance(100, "web");
	script_instance(200, "db");
	for (i = 1; i <= 100; i++)
		script(i * 1000, "0 101 start a:read #%d queue=%d\n%d 101 finish a:done #%d", i,
		       i % 2, i, i);
	for (i = 1; i <= 3; i++)
		script(i * 1000,
		       "0 201 begin b:serve #%d queue=%d\n10 201 begin b:copy #%d\n"
		       "20 201 end b:copy #%d\n500 201 end b:serve #%d",
		       i, i, 10 + i, 10 + i, i);
	script(200000, "0 201 lost ktrace:lost #7");
	script(1500000, "0 201 begin b:serve #4 queue=4\n9 201 end b:serve #4");
	return script_file();
}

TEST(each_vm_has_its_own_requests_in_each_interval)
{
	const json_t *all = frames("", two_vms());
	const json_t *web = find(all, "0.vms.instance=web"), *db = find(all, "0.vms.instance=db");

	ASSERT_EQ(2, json_array_size(all));
	EXPECT_STREQ("db", string(all, "0.vms.0.instance"));
	EXPECT_EQ(200, number(web, "events"));
	EXPECT_EQ(100, number(web, "requests"));
	EXPECT_EQ(50 * US, number(web, "p50"));
	EXPECT_EQ(99 * US, number(web, "p99"));
	EXPECT_EQ(100 * US, number(web, "slowest.0.duration"));
	EXPECT_EQ(96 * US, number(web, "slowest.4.duration"));
	EXPECT_EQ(0, number(web, "lost"));
	EXPECT_EQ(NULL, kt_get(web, "exits"));
	EXPECT_EQ(3, number(db, "requests"));
	EXPECT_EQ(500 * US, number(db, "p50"));
	EXPECT_EQ(3, number(db, "spans.name=copy.count"));
	EXPECT_EQ(7, number(db, "lost"));

	EXPECT_EQ(9 * US, number(all, "1.vms.instance=db.p99"));
	EXPECT_EQ(0, number(all, "1.vms.instance=db.lost"));
	EXPECT_EQ(0, number(all, "1.vms.instance=web.requests"));
	EXPECT_EQ(NULL, kt_get(find(all, "1.vms.instance=web"), "p99"));
}

TEST(options_choose_and_sort)
{
	const char *path = two_vms();
	const json_t *one = frames("-n 1 --instance web", path);

	ASSERT_EQ(1, json_array_size(one));
	EXPECT_EQ(1, json_array_size(find(one, "0.vms")));
	EXPECT_TRUE(json_equal(find(one, "0.vms.0"), find(frames("", path), "0.vms.instance=web")));
	EXPECT_STREQ("web", string(frames("--sort events", path), "0.vms.0.instance"));
	EXPECT_EQ(1, number(frames("--where 'queue == 2'", path), "0.vms.instance=db.requests"));
	EXPECT_CONTAINS(kt_must_run("ktrace top -n 1 %s", path),
			"VM   EVENTS/s  REQ/s      P50      P99  LOST\n"
			"db         12      3   500 µs   500 µs     7\n"
			"web       200    100  50.0 µs  99.0 µs     0\n");
	EXPECT_CONTAINS(kt_must_run("ktrace top -n 1 --instance db %s", path), "b:copy");
	EXPECT_CONTAINS(kt_run("ktrace top --interval 0 %s", path).err, "at least 1ms");
}

TEST(a_vcpu_that_stays_in_its_guest_is_counted_in_each_interval)
{
	const json_t *all;

	script_switch(0, 0, 0, 101);
	script(0, "0 101 kernel kvm:kvm_entry");
	script_exit(100, 101, "io", 50);
	script_wake(999, 901, 902);
	script_wake(1999, 901, 903);
	script_wake(2500, 901, 904);
	all = frames("--interval 1ms", script_file());
	EXPECT_EQ(1, json_array_size(find(all, "0.vms")));
	EXPECT_EQ(1, number(all, "0.vms.0.exits"));
	EXPECT_EQ(50 * US, number(all, "0.vms.0.exit_reasons.reason=io.total"));
	EXPECT_EQ(50 * US, number(all, "0.vms.0.vcpu_time.kvm"));
	EXPECT_EQ(949 * US, number(all, "0.vms.0.vcpu_time.guest"));
	EXPECT_EQ(0, number(all, "1.vms.0.exits"));
	EXPECT_EQ(1000 * US, number(all, "1.vms.0.vcpu_time.guest"));
}

TEST(a_file_names_its_vms_as_the_report_does)
{
	const char *path, *name;

	script_exit(0, 101, "io", 50);
	script_wake(2500, 100, 101);
	path = script_file();
	name = string(report("%s", path), "instances.0.instance");
	EXPECT_STREQ("t100-100", name);
	EXPECT_STREQ(name, string(frames("--interval 1ms", path), "0.vms.0.instance"));
	EXPECT_EQ(1, number(frames("--instance t100-100", path), "0.vms.0.exits"));
}

TEST(the_threads_of_a_log_are_one_vm)
{
	const char *path = kt_format("%s/qemu.log", kt_temp_dir());
	const json_t *vms;

	kt_must_run("printf '7@1.000001:take 1\\n8@1.000002:take 2\\n' >%s", path);
	vms = find(frames("", path), "0.vms");
	EXPECT_EQ(1, json_array_size(vms));
	EXPECT_EQ(2, number(vms, "instance=qemu-7.events"));
}

TEST(disk_requests_are_chosen_by_their_values)
{
	const json_t *vm;

	for (int n = 1; n <= 3; n++)
		script(1000 * n,
		       "0 101 event qemu:virtqueue_pop vq=16 elem=160 in_num=2 out_num=1\n"
		       "1 101 event qemu:virtio_blk_handle_read vdev=32 req=160 sector=%d nsectors=1\n"
		       "%d 101 event qemu:virtio_blk_req_complete req=160",
		       8 * n, 100 * n);
	vm = find(frames("--where 'sector == 16 && bytes == 512'", script_file()), "0.vms.0");
	EXPECT_EQ(1, number(vm, "requests"));
	EXPECT_EQ(200 * US, number(vm, "p99"));
	EXPECT_EQ(0, number(vm, "events"));
}

TEST_HARNESS_MAIN
