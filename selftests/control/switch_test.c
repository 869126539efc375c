// SPDX-License-Identifier: MIT
/* ktrace-test: native guest */
/* Switching from outside. The same cases run over a directory and over the module. */
#include <poll.h>
#include <signal.h>

#include "target.h"

static struct ktrace_stores stores;

static struct target start(const char *settings)
{
	start_afresh(&stores);
	return start_target(settings);
}

TEST(a_running_program_and_a_later_one_are_switched)
{
	struct target target = start("");
	struct kt_result result = kt_run("ktrace enable blk");

	EXPECT_EQ(0, result.status);
	EXPECT_STREQ("", result.err);
	EXPECT_STREQ(BLK DEFAULTS, ask(&target, "fire"));
	kt_must_run("ktrace disable irq:raise blk:write");
	EXPECT_STREQ("blk:read ", ask(&target, "fire"));
	EXPECT_STREQ("blk:read ", kt_must_run("%s fire", TARGET));
	kt_must_run("ktrace reset");
	EXPECT_STREQ(DEFAULTS, ask(&target, "fire"));
	EXPECT_STREQ(DEFAULTS, kt_must_run("%s fire", TARGET));
	kt_finish(&target.process);
}

TEST(rules_apply_in_order)
{
	static const char *const cases[][2] = {
		{ "*,-read", "blk:write irq:raise net:queued net? " },
		{ "-read,*", BLK DEFAULTS NET },
		{ "-*,r?ad", "blk:read net:read net? " },
		{ "-*,*:r*,-net", "blk:read irq:raise " },
		{ "@hw/virtio/*", DEFAULTS NET },
		{ "read@net.c", DEFAULTS "net:read net? " },
		{ "@virtio", DEFAULTS },
		{ "net,-net:read,-queued", DEFAULTS },
	};
	struct target target = start("");
	size_t i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(0, ktrace_stores_reset_rules(&stores, 0));
		add_rules(&stores, cases[i][0], 0);
		EXPECT_STREQ(cases[i][1], ask(&target, "fire"))
		TH_LOG("with %s", cases[i][0]);
	}
	kt_finish(&target.process);
}

TEST(a_tool_overrides_the_start_up_rules_until_a_reset)
{
	struct target target;

	start_afresh(&stores);
	add_rules(&stores, "-blk:write", 0);
	target = start_target("KTRACE_EVENTS=blk,-irq");
	EXPECT_STREQ("blk:read ", ask(&target, "fire"));
	ASSERT_EQ(0, ktrace_stores_reset_rules(&stores, 0));
	EXPECT_STREQ(BLK, ask(&target, "fire"));
	kt_finish(&target.process);
}

TEST(a_pid_takes_in_its_descendants_and_nobody_else)
{
	struct target parent = start(""), other = start_target("");
	pid_t pid = parent.process.pid;

	kt_must_run("ktrace enable -p %d blk", pid);
	EXPECT_STREQ(BLK DEFAULTS, ask(&parent, "fire"));
	ASSERT_NE(pid, ask_pid(&parent, "spawn"));
	EXPECT_STREQ(BLK DEFAULTS, ask(&parent, "fire"));
	add_rules(&stores, "-blk:read", pid);
	EXPECT_STREQ("blk:write " DEFAULTS, ask(&parent, "fire"));
	EXPECT_STREQ(DEFAULTS, ask(&other, "fire"));

	add_rules(&stores, "net", other.process.pid);
	kt_must_run("ktrace reset -p %d", pid);
	EXPECT_STREQ(DEFAULTS, ask(&parent, "fire"));
	EXPECT_STREQ(DEFAULTS NET, ask(&other, "fire"));
	kt_finish(&parent.process);
	kt_finish(&other.process);
}

TEST(a_rule_for_a_spawned_child_leaves_its_parent)
{
	struct target target = start("");

	add_rules(&stores, "blk", ask_pid(&target, "spawn"));
	EXPECT_STREQ(BLK DEFAULTS, ask(&target, "fire"));
	ASSERT_EQ(target.process.pid, ask_pid(&target, "exit"));
	EXPECT_STREQ(DEFAULTS, ask(&target, "fire"));
	kt_finish(&target.process);
}

TEST(a_forked_child_is_found_through_the_producer_that_it_shares)
{
	struct target target = start("");
	pid_t child = ask_pid(&target, "fork");

	ASSERT_NE(target.process.pid, child);
	EXPECT_STREQ("", kt_run("ktrace enable -p%d net", child).err);
	EXPECT_STREQ(DEFAULTS NET, ask(&target, "fire"));
	ASSERT_EQ(0, ktrace_stores_reset_rules(&stores, child));
	EXPECT_STREQ(DEFAULTS, ask(&target, "fire"));
	kt_finish(&target.process);
}

TEST(the_later_of_a_rule_for_all_and_one_for_a_pid_wins)
{
	struct target target = start("");

	add_rules(&stores, "blk", target.process.pid);
	add_rules(&stores, "-read", 0);
	EXPECT_STREQ("blk:write " DEFAULTS, ask(&target, "fire"));
	add_rules(&stores, "read", target.process.pid);
	EXPECT_STREQ(BLK DEFAULTS "net:read net? ", ask(&target, "fire"));
	kt_finish(&target.process);
}

TEST(single_vcpus_are_switched)
{
	struct target target = start("");
	json_t *events;

	kt_must_run("ktrace enable guest_exit && ktrace disable --vcpu 1 guest_exit");
	events = kt_parse_events(kt_must_run("ktrace list --format json guest_exit"));
	EXPECT_STREQ("0,2-4095", kt_string(json_array_get(events, 0), "vcpus"));
	ask(&target, "vcpus");
	events = kt_dump("-p %d", target.process.pid);
	ASSERT_EQ(3, json_array_size(events));
	EXPECT_EQ(2, kt_int(json_array_get(events, 1), "vcpu"));
	kt_finish(&target.process);
}

TEST(a_lease_ends_and_leaves_the_other_rules)
{
	struct target target = start("");
	struct ktrace_lease *lease;

	add_rules(&stores, "blk:read", 0);
	ASSERT_EQ(0, ktrace_stores_lease_rules(&stores, rules_of("-blk:read,net"), 0, &lease));
	EXPECT_STREQ(DEFAULTS NET, ask(&target, "fire"));
	EXPECT_STREQ(DEFAULTS NET, kt_must_run("%s fire", TARGET));
	ktrace_lease_end(lease);
	EXPECT_STREQ("blk:read " DEFAULTS, ask(&target, "fire"));

	ASSERT_EQ(0, ktrace_stores_lease_rules(&stores, rules_of("net"), 0, &lease));
	ASSERT_EQ(0, ktrace_stores_reset_rules(&stores, 0));
	EXPECT_STREQ(DEFAULTS NET, ask(&target, "fire"));
	ktrace_lease_end(lease);
	kt_finish(&target.process);
}

TEST(the_lease_of_a_killed_tool_is_undone)
{
	struct target target = start("");
	struct ktrace_lease *lease;
	pid_t tool = fork();

	if (!tool) {
		if (!ktrace_stores_lease_rules(&stores, rules_of("net"), 0, &lease))
			raise(SIGSTOP);
		_exit(1);
	}
	ASSERT_EQ(tool, waitpid(tool, NULL, WUNTRACED));
	EXPECT_STREQ(DEFAULTS NET, ask(&target, "fire"));
	kill(tool, SIGKILL);
	waitpid(tool, NULL, 0);
	kt_must_run("ktrace list");
	EXPECT_STREQ(DEFAULTS, ask(&target, "fire"));
	kt_finish(&target.process);
}

/* Kept, these would take three times the room that there is. */
TEST(toggling_never_fills_the_rules)
{
	struct target target = start("");
	char *long_rules = "";
	int i;

	for (i = 0; i < 40; i++)
		long_rules = kt_format("%s,%01000d", long_rules, i);
	for (i = 0; i < 40; i++)
		add_rules(&stores, kt_format("%s,%sblk", long_rules, i % 2 ? "" : "-"),
			  i < 20 ? 0 : target.process.pid);
	EXPECT_STREQ(BLK DEFAULTS, ask(&target, "fire"));
	kt_finish(&target.process);
}

static struct ktrace_listing wake_and_list(int watch)
{
	struct ktrace_listing listing;

	if (poll(&(struct pollfd){ watch, POLLIN, 0 }, 1, KT_WAIT_SECONDS * 1000) != 1 ||
	    ktrace_stores_list(&stores, &listing))
		kt_die("the watch did not wake");
	return listing;
}

/* Natively, the directory does not exist at first. */
TEST(comings_and_goings_wake_a_watcher_and_clear_drops_the_dead)
{
	struct target ending, staying;
	struct ktrace_listing listing;
	int watch;

	start_afresh(&stores);
	watch = ktrace_stores_watch(&stores);
	ASSERT_GE(watch, 0);
	ASSERT_EQ(0, ktrace_stores_list(&stores, &listing));
	ending = start_target("");
	ASSERT_EQ(1, wake_and_list(watch).count);
	staying = start_target("");
	ASSERT_EQ(2, wake_and_list(watch).count);
	kt_finish(&ending.process);
	listing = wake_and_list(watch);
	EXPECT_EQ(KTRACE_PRODUCER_DEAD, listing.entries[0].info.flags);
	EXPECT_EQ(-EBUSY, ktrace_stores_forget(&stores, &listing.entries[1]));

	EXPECT_CONTAINS(kt_must_run("ktrace clear"), "Dropped 1 dead producer ");
	ASSERT_EQ(0, ktrace_stores_list(&stores, &listing));
	ASSERT_EQ(1, listing.count);
	EXPECT_EQ(staying.process.pid, (pid_t)listing.entries[0].info.pid);
	kt_finish(&staying.process);
}

TEST_HARNESS_MAIN
