// SPDX-License-Identifier: MIT
/* Users who do not trust each other. */
/* ktrace-test: guest */
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "abi.h"
#include "harness.h"

static long job_hide(struct kt_producer *producer, long unused)
{
	return prctl(PR_SET_DUMPABLE, 0);
}

static long job_hide_in_child(struct kt_producer *producer, long unused)
{
	if (!fork())
		_exit(prctl(PR_SET_DUMPABLE, 0));
	return wait(NULL);
}

static long job_hide_and_exec_in_child(struct kt_producer *producer, long unused)
{
	if (!fork()) {
		prctl(PR_SET_DUMPABLE, 0);
		_exit(execlp("true", "true", NULL));
	}
	return wait(NULL);
}

static long job_fork(struct kt_producer *producer, long unused)
{
	if (!fork())
		_exit(0);
	return wait(NULL);
}

static long job_become(struct kt_producer *producer, long uid)
{
	kt_become(uid);
	return 0;
}

static void keep_only(uint64_t capabilities)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2];

	if (syscall(SYS_capget, &header, data))
		kt_die("cannot read capabilities: %m");
	data[0].effective = capabilities;
	data[1].effective = capabilities >> 32;
	if (syscall(SYS_capset, &header, data))
		kt_die("cannot set capabilities: %m");
}

TEST(a_user_reads_and_forgets_only_their_own)
{
	int device = kt_device();
	struct kt_holder alice = kt_hold(device, KT_ALICE, 0), bob = kt_hold(device, KT_BOB, 0);
	uint64_t dead = kt_leave_dead(device, KT_ALICE, 0);
	struct ktrace_list_args list = { .size = sizeof(list) };

	kt_act_as(KT_BOB);
	ASSERT_EQ(0, kt_ioctl(device, KTRACE_IOC_LIST, &list));
	EXPECT_EQ(1, list.count);
	EXPECT_EQ(2, list.hidden);
	EXPECT_EQ(1, kt_status(device).producers);
	EXPECT_FALSE(kt_status(device).flags & KTRACE_STATUS_PERFMON);
	EXPECT_GE(kt_open_reader(device, bob.id), 0);
	EXPECT_EQ(-EACCES, kt_open_reader(device, alice.id));
	EXPECT_EQ(-EACCES, kt_open_reader(device, dead));
	EXPECT_EQ(-EACCES, kt_forget(device, dead));
	EXPECT_EQ(0, kt_forget(device, 0));

	keep_only(1ULL << CAP_PERFMON);
	EXPECT_TRUE(kt_status(device).flags & KTRACE_STATUS_PERFMON);
	EXPECT_GE(kt_open_reader(device, dead), 0);
	kt_act_as(0);
	kt_holder_kill(&alice);
	kt_holder_kill(&bob);
}

TEST(root_of_a_user_namespace_is_nobody_special)
{
	int device = kt_device();
	uint64_t dead = kt_leave_dead(device, KT_ALICE, 0);

	kt_become(KT_BOB);
	ASSERT_EQ(0, unshare(CLONE_NEWUSER));
	kt_write_file("/proc/self/uid_map", kt_format("%d %d 1", KT_ALICE, KT_BOB));
	EXPECT_EQ(KT_ALICE, getuid());
	EXPECT_EQ(-EACCES, kt_open_reader(device, dead));
}

TEST(a_pid_namespace_reaches_nothing_outside_it)
{
	const uid_t users[] = { 0, KT_ALICE };
	int device = kt_device(), status;
	struct kt_holder outside = kt_hold(device, KT_ALICE, 0);
	uint64_t dead = kt_leave_dead(device, KT_ALICE, 0);

	for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
		pid_t jailed;

		kt_act_as(users[i]);
		ASSERT_EQ(0, KT_RULES(device, "held", .flags = KTRACE_RULES_RESET));
		kt_act_as(0);
		jailed = (pid_t)syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);
		if (!jailed) {
			kt_act_as(users[i]);
			_exit(kt_open_reader(device, outside.id) != -EACCES ||
			      kt_listed(device, dead, NULL) || kt_forget(device, 0) ||
			      KT_RULES(device, "-*", .flags = KTRACE_RULES_RESET));
		}
		ASSERT_EQ(jailed, waitpid(jailed, &status, 0));
		EXPECT_EQ(0, status);
		EXPECT_TRUE(kt_holder_is_on(&outside));
		EXPECT_TRUE(kt_listed(device, dead, NULL));
		ASSERT_EQ(0, KT_RULES(device, "", .flags = KTRACE_RULES_RESET));
	}
	kt_holder_kill(&outside);
}

TEST(a_user_namespace_does_not_see_its_parent)
{
	int device = kt_device();
	uint64_t dead = kt_leave_dead(device, KT_ALICE, 0);

	kt_become(KT_ALICE);
	EXPECT_GE(kt_open_reader(device, dead), 0);
	ASSERT_EQ(0, unshare(CLONE_NEWUSER));
	EXPECT_EQ(-EACCES, kt_open_reader(device, dead));
	EXPECT_GE(kt_open_reader(device, kt_attach(device, 0).info.id), 0);
}

TEST(nobody_sees_into_a_process_with_more_capabilities)
{
	int device = kt_device();
	uint64_t dead = kt_leave_dead(device, 0, 0);

	keep_only(1ULL << CAP_CHOWN);
	EXPECT_EQ(-EACCES, kt_open_reader(device, dead));
}

TEST(a_write_only_descriptor_only_attaches)
{
	int device = kt_device();
	int narrow[] = { open("/dev/ktrace", O_WRONLY), kt_ioctl(device, KTRACE_IOC_NARROW, NULL) };

	for (size_t i = 0; i < ARRAY_SIZE(narrow); i++) {
		struct ktrace_list_args list = { .size = sizeof(list) };
		struct kt_producer producer = kt_attach(narrow[i], 0);

		EXPECT_EQ(-EACCES, kt_ioctl(narrow[i], KTRACE_IOC_LIST, &list));
		EXPECT_EQ(-EACCES, kt_open_reader(narrow[i], producer.info.id));
		EXPECT_EQ(-EACCES, kt_forget(narrow[i], 0));
		EXPECT_EQ(-EACCES, KT_RULES(narrow[i], "*"));
	}
}

TEST(the_empty_write_serves_only_a_process_that_maps_the_producer)
{
	struct kt_producer producer = kt_attach(kt_device(), 0);
	struct ktrace_call_thread call;

	EXPECT_EQ(0, kt_call(&producer, KTRACE_CALL_THREAD, &call, sizeof(call)));
	munmap(producer.memory, producer.info.layout.size);
	EXPECT_EQ(-EBADF, kt_call(&producer, KTRACE_CALL_THREAD, &call, sizeof(call)));
	EXPECT_EQ(0, call.call.ack);
}

TEST(a_user_switches_only_their_own)
{
	int device = kt_device(), lease = kt_device_open();
	struct kt_holder alice = kt_hold(device, KT_ALICE, 0), bob = kt_hold(device, KT_BOB, 0);

	kt_act_as(KT_BOB);
	EXPECT_EQ(0, KT_RULES(lease, "held", .flags = KTRACE_RULES_LEASE));
	EXPECT_EQ(0, KT_RULES(device, "held", .pid = alice.pid));
	EXPECT_EQ(-EACCES, KT_RULES(device, "held", .producer = alice.id));
	EXPECT_TRUE(kt_holder_is_on(&bob));
	EXPECT_FALSE(kt_holder_is_on(&alice));
	close(lease);
	EXPECT_FALSE(kt_holder_is_on(&bob));

	kt_act_as(0);
	EXPECT_EQ(0, KT_RULES(device, "held"));
	kt_act_as(KT_BOB);
	EXPECT_EQ(0, KT_RULES(device, "-held", .flags = KTRACE_RULES_RESET));
	EXPECT_FALSE(kt_holder_is_on(&bob));
	EXPECT_TRUE(kt_holder_is_on(&alice));

	EXPECT_EQ(0, KT_RULES(device, "held"));
	kt_act_as(0);
	EXPECT_EQ(0, KT_RULES(device, "", .flags = KTRACE_RULES_RESET));
	EXPECT_FALSE(kt_holder_is_on(&bob));
	kt_holder_kill(&alice);
	kt_holder_kill(&bob);
}

TEST(a_program_that_stops_being_dumpable_shuts_its_readers_out)
{
	int device = kt_device(), reader;
	struct kt_holder holder = kt_hold(device, KT_ALICE, 0);
	struct ktrace_producer_info info;
	char byte;

	kt_holder_run(&holder, job_fork, 0);
	kt_act_as(KT_ALICE);
	reader = kt_open_reader(device, holder.id);
	EXPECT_EQ(1, kt_pread(reader, &byte, 1, 0));
	ASSERT_EQ(0, kt_holder_run(&holder, job_hide, 0));
	EXPECT_EQ(-EACCES, kt_pread(reader, &byte, 1, 0));
	EXPECT_EQ(-1, pwrite(reader, "", 1, holder.info.layout.areas[KTRACE_AREA_FILTERS].offset));
	EXPECT_EQ(-EACCES, kt_open_reader(device, holder.id));
	EXPECT_EQ(0, KT_RULES(device, "held"));
	EXPECT_FALSE(kt_holder_is_on(&holder));

	kt_act_as(0);
	EXPECT_EQ(0, KT_RULES(device, "held"));
	EXPECT_TRUE(kt_holder_is_on(&holder));
	ASSERT_TRUE(kt_listed(device, holder.id, &info));
	EXPECT_EQ(KTRACE_PRODUCER_PRIVILEGED, info.flags);
	kt_holder_kill(&holder);
}

/* Nobody asks for access while these programs run. */
TEST(privilege_is_remembered_after_death)
{
	int device = kt_device();
	struct kt_holder holders[] = { kt_hold(device, KT_ALICE, 0), kt_hold(device, KT_ALICE, 0),
				       kt_hold(device, 0, 0), kt_hold(device, KT_ALICE, 0) };
	struct ktrace_producer_info info;

	kt_holder_run(&holders[0], job_hide, 0);
	kt_holder_run(&holders[1], job_hide_in_child, 0);
	kt_holder_run(&holders[2], job_become, KT_ALICE);
	kt_holder_run(&holders[3], job_hide_and_exec_in_child, 0);
	for (size_t i = 0; i < ARRAY_SIZE(holders); i++) {
		kt_act_as(0);
		kt_holder_kill(&holders[i]);
		ASSERT_TRUE(kt_listed(device, holders[i].id, &info));
		EXPECT_EQ(KTRACE_PRODUCER_DEAD | KTRACE_PRODUCER_PRIVILEGED, info.flags);
		kt_act_as(KT_ALICE);
		EXPECT_EQ(-EACCES, kt_open_reader(device, holders[i].id));
	}
}

TEST(a_flood_of_deaths_evicts_nobody_else)
{
	int device = kt_device();
	uint64_t alice, first, last = 0;

	kt_parameter("dead_mb", "4");
	kt_parameter("user_dead_mb", "4");
	alice = kt_leave_dead(device, KT_ALICE, KT_MIB);
	first = kt_leave_dead(device, KT_BOB, KT_MIB);
	for (int i = 0; i < 4; i++)
		last = kt_leave_dead(device, KT_BOB, KT_MIB);
	EXPECT_TRUE(kt_listed(device, alice, NULL));
	EXPECT_FALSE(kt_listed(device, first, NULL));
	EXPECT_TRUE(kt_listed(device, last, NULL));
	/* Nor does one that would need the whole budget. */
	kt_leave_dead(device, KT_BOB, 7 * KT_MIB / 2);
	EXPECT_TRUE(kt_listed(device, alice, NULL));
}

TEST(the_total_budget_takes_from_who_holds_most)
{
	int device = kt_device();
	uint64_t bob[3], alice;

	kt_parameter("dead_mb", "4");
	for (int i = 0; i < 3; i++)
		bob[i] = kt_leave_dead(device, KT_BOB, KT_MIB);
	alice = kt_leave_dead(device, KT_ALICE, KT_MIB);
	EXPECT_TRUE(kt_listed(device, alice, NULL));
	EXPECT_FALSE(kt_listed(device, bob[0], NULL));
	EXPECT_TRUE(kt_listed(device, bob[1], NULL));
}

TEST_HARNESS_MAIN
