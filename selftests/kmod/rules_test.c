// SPDX-License-Identifier: MIT
/* Switching events: the program's rules, the tools', and their scopes. */
/* ktrace-test: guest */
#include <linux/sched.h>
#include <sched.h>
#include <sys/syscall.h>

#include "abi.h"
#include "harness.h"

static struct ktrace_rule_list *mirror(const struct kt_producer *producer, int area)
{
	return kt_area(producer, area);
}

TEST(the_latest_rule_wins_across_both_lists)
{
	int device = kt_device();
	struct kt_producer producer = kt_attach(device, 0);
	int kick = kt_event(&producer, "net", "kick"), pop = kt_event(&producer, "net", "pop");

	ASSERT_EQ(0, KT_RULES(device, "net,-pop"));
	ASSERT_EQ(0, kt_own_rules(&producer, "-kick,pop", KTRACE_CALL_RULES_STARTUP));
	EXPECT_TRUE(kt_is_on(&producer, kick));
	EXPECT_FALSE(kt_is_on(&producer, pop));
	ASSERT_EQ(0, kt_own_rules(&producer, "-net:k*", 0));
	EXPECT_FALSE(kt_is_on(&producer, kick));
	ASSERT_EQ(0, KT_RULES(device, "@virtio/*"));
	EXPECT_TRUE(kt_is_on(&producer, kick));
	ASSERT_EQ(0, KT_RULES(device, "", .flags = KTRACE_RULES_RESET));
	EXPECT_FALSE(kt_is_on(&producer, kick));
	EXPECT_TRUE(kt_is_on(&producer, pop));
}

TEST(rules_reach_later_programs_and_sites_and_are_mirrored)
{
	int device = kt_device();
	uint64_t began = kt_now_ns();
	struct ktrace_rule_list *list;
	struct kt_producer producer;
	struct ktrace_rule *rule;

	ASSERT_EQ(0, KT_RULES(device, "late"));
	producer = kt_attach(device, 0);
	EXPECT_TRUE(kt_is_on(&producer, kt_event(&producer, "a", "late")));
	EXPECT_FALSE(kt_is_on(&producer, kt_register(&producer, "b", "late", KTRACE_KIND_INSTANT,
						     KTRACE_SCHEMA_UNAVAILABLE)));
	list = mirror(&producer, KTRACE_AREA_TOOL_RULES);
	rule = (void *)(list + 1);
	EXPECT_EQ(2, list->sequence);
	EXPECT_EQ(rule->size, list->bytes);
	EXPECT_STREQ("late", ktrace_rule_pattern(rule));
	EXPECT_TRUE(began < rule->stamp && rule->stamp < kt_now_ns());
}

TEST(a_gate_is_on_while_any_event_of_its_category_is)
{
	int device = kt_device();
	struct kt_producer producer = kt_attach(device, 0);
	int gate = kt_register(&producer, "net", "", KTRACE_KIND_GATE, KTRACE_SCHEMA_DEFAULT_ON);

	EXPECT_TRUE(kt_is_on(&producer, gate));
	kt_event(&producer, "net", "off");
	EXPECT_FALSE(kt_is_on(&producer, gate));
	kt_register(&producer, "other", "on", KTRACE_KIND_INSTANT, KTRACE_SCHEMA_DEFAULT_ON);
	EXPECT_FALSE(kt_is_on(&producer, gate));
	kt_register(&producer, "net", "on", KTRACE_KIND_BEGIN, KTRACE_SCHEMA_DEFAULT_ON);
	EXPECT_TRUE(kt_is_on(&producer, gate));
	EXPECT_TRUE(kt_is_on(&producer, kt_register(&producer, "net", "", KTRACE_KIND_GATE, 0)));
	ASSERT_EQ(0, KT_RULES(device, "-on"));
	EXPECT_FALSE(kt_is_on(&producer, gate));
	ASSERT_EQ(0, KT_RULES(device, "off"));
	EXPECT_TRUE(kt_is_on(&producer, gate));
}

TEST(vcpus_are_switched_one_by_one)
{
	int device = kt_device();
	struct kt_producer producer = kt_attach(device, 0);
	int id = kt_register(&producer, "cpu", "exit", KTRACE_KIND_INSTANT, KTRACE_SCHEMA_VCPU);
	const struct ktrace_schema *schema = kt_area(&producer, KTRACE_AREA_SCHEMAS);
	const uint8_t *map = (const uint8_t *)schema + schema->size;

	EXPECT_EQ(schema->size + KTRACE_VCPU_MAP_BYTES, producer.header->schema_bytes);
	ASSERT_EQ(0, KT_RULES(device, "exit#9,exit#4095"));
	EXPECT_TRUE(kt_is_on(&producer, id));
	EXPECT_EQ(0, map[0]);
	EXPECT_EQ(2, map[1]);
	EXPECT_EQ(0x80, map[KTRACE_VCPU_MAP_BYTES - 1]);
	ASSERT_EQ(0, KT_RULES(device, "-exit#9,-exit#4095"));
	EXPECT_FALSE(kt_is_on(&producer, id));
}

TEST(a_pid_covers_its_descendants_and_a_producer_itself)
{
	int device = kt_device();
	struct kt_holder first = kt_hold(device, 0, 0), second = kt_hold(device, 0, 0), later;

	ASSERT_EQ(0, KT_RULES(device, "held", .pid = first.pid));
	EXPECT_TRUE(kt_holder_is_on(&first));
	EXPECT_FALSE(kt_holder_is_on(&second));
	ASSERT_EQ(0, KT_RULES(device, "held", .pid = getpid()));
	later = kt_hold(device, 0, 0);
	EXPECT_TRUE(kt_holder_is_on(&second));
	EXPECT_TRUE(kt_holder_is_on(&later));
	ASSERT_EQ(0, KT_RULES(device, "-held", .producer = later.id));
	EXPECT_FALSE(kt_holder_is_on(&later));
	EXPECT_TRUE(kt_holder_is_on(&second));
	ASSERT_EQ(0, KT_RULES(device, "", .flags = KTRACE_RULES_RESET, .pid = getpid()));
	EXPECT_TRUE(kt_holder_is_on(&first));
	EXPECT_FALSE(kt_holder_is_on(&second));

	kt_holder_kill(&first);
	kt_holder_kill(&second);
	kt_holder_kill(&later);
	EXPECT_EQ(-ESRCH, KT_RULES(device, "held", .pid = first.pid));
	EXPECT_EQ(-ENOENT, KT_RULES(device, "held", .producer = later.id + 1));
}

TEST(a_reused_pid_is_another_process)
{
	int device = kt_device(), status;
	struct kt_holder old = kt_hold(device, 0, 0);
	struct clone_args same_pid = { .exit_signal = SIGCHLD,
				       .set_tid = (uintptr_t)&old.pid,
				       .set_tid_size = 1 };

	ASSERT_EQ(0, KT_RULES(device, "held", .pid = old.pid));
	kt_holder_kill(&old);
	if (!syscall(SYS_clone3, &same_pid, sizeof(same_pid))) {
		struct kt_producer producer = kt_attach(device, 0);

		_exit(kt_is_on(&producer, kt_event(&producer, "held", "event")));
	}
	ASSERT_EQ(old.pid, wait(&status));
	EXPECT_EQ(0, status);
}

TEST(pids_are_in_the_callers_namespace)
{
	int device = kt_device(), status;
	struct kt_holder outside = kt_hold(device, 0, 0);

	ASSERT_EQ(0, unshare(CLONE_NEWPID));
	if (!fork()) {
		struct kt_producer producer = kt_attach(device, 0);

		_exit(KT_RULES(device, "held", .pid = 1) ||
		      !kt_is_on(&producer, kt_event(&producer, "held", "event")));
	}
	ASSERT_GT(wait(&status), 0);
	EXPECT_EQ(0, status);
	EXPECT_FALSE(kt_holder_is_on(&outside));
	kt_holder_kill(&outside);
}

TEST(a_lease_ends_with_its_descriptor_and_uncovers_older_rules)
{
	int device = kt_device(), lease = kt_device_open();
	struct kt_producer producer = kt_attach(device, 0);
	int kick = kt_event(&producer, "net", "kick"), pop = kt_event(&producer, "net", "pop");

	ASSERT_EQ(0, KT_RULES(lease, "pop", .flags = KTRACE_RULES_LEASE));
	ASSERT_EQ(0, KT_RULES(device, "kick", .flags = KTRACE_RULES_RESET));
	ASSERT_EQ(0, KT_RULES(lease, "-kick", .flags = KTRACE_RULES_LEASE));
	EXPECT_FALSE(kt_is_on(&producer, kick));
	EXPECT_TRUE(kt_is_on(&producer, pop));
	close(lease);
	EXPECT_TRUE(kt_is_on(&producer, kick));
	EXPECT_FALSE(kt_is_on(&producer, pop));
}

TEST(toggling_fills_no_list)
{
	int device = kt_device();
	struct kt_producer producer = kt_attach(device, 0);

	for (int i = 0; i < 50; i++) {
		ASSERT_EQ(0, KT_RULES(device, i % 2 ? "-a" : "a", .pid = getpid()));
		ASSERT_EQ(0, KT_RULES(device, i % 2 ? "-b" : "b"));
		ASSERT_EQ(0, kt_own_rules(&producer, i % 2 ? "-c" : "c", 0));
	}
	EXPECT_EQ(kt_rules("a,b").bytes, mirror(&producer, KTRACE_AREA_TOOL_RULES)->bytes);
	EXPECT_EQ(kt_rules("c").bytes, mirror(&producer, KTRACE_AREA_OWN_RULES)->bytes);
}

TEST(rules_for_ended_processes_fill_no_list)
{
	char *text = kt_format("%01000d", 0);
	int device = kt_device();

	for (int i = 0; i < 70; i++)
		text = kt_format("%s,%01000d", text, i);
	for (int i = 0; i < 3; i++) {
		struct kt_holder holder = kt_hold(device, 0, 0);

		EXPECT_EQ(0, KT_RULES(device, text, .pid = holder.pid));
		kt_holder_kill(&holder);
	}
}

TEST(malformed_rules_change_nothing)
{
	struct ktrace_rules rules = kt_rules("a,b");
	struct ktrace_rules_args args = { .size = sizeof(args),
					  .rules = (uintptr_t)rules.data,
					  .bytes = rules.bytes - 8 };
	int device = kt_device();
	struct kt_producer producer = kt_attach(device, 0);

	EXPECT_EQ(-EINVAL, kt_ioctl(device, KTRACE_IOC_RULES, &args));
	args.rules = 0;
	EXPECT_EQ(-EFAULT, kt_ioctl(device, KTRACE_IOC_RULES, &args));
	EXPECT_FALSE(kt_is_on(&producer, kt_event(&producer, "a", "a")));
}

TEST_HARNESS_MAIN
