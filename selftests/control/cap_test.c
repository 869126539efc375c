// SPDX-License-Identifier: MIT
/* ktrace-test: native 6.12 */
/* ktrace enable --rate: what a cap lets through, and that the rest is counted. */
#include <fcntl.h>
#include <signal.h>

#include "../write/store.h"
#include "flood.h"
#include "store/control/inventory.h"
#include "target.h"

#define PROGRAM kt_build_path("selftests/control/progs/flood")
#define RATE 10
#define REASON "held back by a rate cap"

/* Each tool takes a second to start in a guest. */
#define SKIP_IN_GUEST()    \
	if (kt_in_guest()) \
	SKIP(return, "the store plays no part in this; it runs natively")

static uint64_t began;

static void cap(const char *rules)
{
	use_fresh_store();
	began = kt_now_ns();
	kt_must_run("ktrace enable --rate %d/s %s", RATE, rules);
}

static struct target start_flood(void)
{
	struct target target = { kt_start("exec %s", PROGRAM), 0 };

	ask(&target, "hello");
	return target;
}

/* A second's worth at once, and then the rate, however slowly the test runs. */
static bool is_capped(size_t count)
{
	return count >= RATE && count <= RATE + 1 + RATE * (kt_now_ns() - began) / 1000000000;
}

/* No other loss may be there. */
static size_t held_back(const json_t *events)
{
	json_t *losses = kt_select(events, "kind", "lost"), *loss;
	size_t sum = 0, i;

	json_array_foreach(losses, i, loss) {
		if (strcmp(kt_string(loss, "reason"), REASON) != 0)
			kt_die("a loss is of another kind: %s", kt_string(loss, "reason"));
		sum += kt_u64(loss, "count");
	}
	return sum;
}

/* The flood's records, whether they were kept or counted. */
static size_t accounted(const json_t *events)
{
	return json_array_size(kt_select(events, "category", "guest")) + held_back(events);
}

static int64_t rate_of(const char *name)
{
	json_t *row = only(kt_parse_events(kt_must_run("ktrace list --live --format json")), name);

	return json_integer_value(kt_get(row, "rate"));
}

TEST(each_site_has_a_cap_of_its_own)
{
	static const char *const names[] = {
		"kick", "five", "string", "bytes", "shapes", "counter"
	};
	json_t *events;
	size_t i;

	cap("guest");
	kt_must_run("%s kicks shapes", PROGRAM);
	events = kt_dump(" ");
	for (i = 0; i < KTRACE_ARRAY_SIZE(names); i++)
		EXPECT_TRUE(is_capped(count_named(events, names[i])));
	EXPECT_EQ(6 * FLOOD, accounted(events));
	EXPECT_EQ(2, count_named(events, "command"));
	EXPECT_CONTAINS(kt_must_run("ktrace-dump"), REASON);
}

TEST(a_flood_no_longer_erases_other_events)
{
	char *flood = kt_format("KTRACE_BUFFER=64K %s $(yes kicks | head -100)", PROGRAM);

	SKIP_IN_GUEST();
	cap("guest");
	kt_must_run("%s", flood);
	EXPECT_EQ(100, count_named(kt_dump("-e vmm"), "command"));
	kt_must_run("ktrace clear && ktrace enable guest && %s", flood);
	EXPECT_GT(100, count_named(kt_dump("-e vmm"), "command"));
}

TEST(threads_and_children_share_a_cap)
{
	json_t *events;

	cap("kick");
	kt_must_run("%s crowd", PROGRAM);
	events = kt_dump(" ");
	EXPECT_TRUE(is_capped(count_named(events, "kick")));
	EXPECT_EQ(4 * FLOOD, accounted(events));
}

TEST(a_span_is_kept_or_held_back_whole)
{
	json_t *events, *begins, *ends;

	SKIP_IN_GUEST();
	cap("'*'");
	kt_must_run("%s spans", PROGRAM);
	events = kt_dump(" ");
	begins = kt_select(events, "kind", "begin");
	ends = kt_select(events, "kind", "end");
	EXPECT_TRUE(is_capped(count_named(begins, "scope")));
	EXPECT_TRUE(is_capped(count_named(begins, "valued")));
	EXPECT_EQ(count_named(begins, "scope"), count_named(ends, "scope"));
	EXPECT_EQ(count_named(begins, "valued"), count_named(ends, "valued"));
	EXPECT_EQ(4 * FLOOD, accounted(events));
}

TEST(a_flow_ends_if_and_only_if_it_began)
{
	bool is_open[FLOOD] = { false };
	json_t *events, *flows, *event;
	size_t i;

	SKIP_IN_GUEST();
	cap("guest");
	kt_must_run("%s flows", PROGRAM);
	events = kt_dump(" ");
	flows = kt_select(events, "category", "guest");
	json_array_foreach(flows, i, event) {
		bool *open = &is_open[kt_int(event, "args.request")];

		EXPECT_EQ(strcmp(kt_string(event, "name"), "submit") != 0, *open);
		*open = strcmp(kt_string(event, "name"), "complete") != 0;
	}
	EXPECT_TRUE(is_capped(count_named(events, "submit")));
	EXPECT_EQ(count_named(events, "submit"), count_named(events, "complete"));
	EXPECT_EQ(3 * FLOOD, accounted(events));
}

TEST(the_count_needs_no_system_call_and_survives_a_kill)
{
	cap("kick");
	EXPECT_EQ(128 + SIGSYS, kt_run("ulimit -c 0; %s jail", PROGRAM).status);
	EXPECT_EQ(FLOOD, accounted(kt_dump(" ")));
}

TEST(trace_files_hold_the_loss_and_its_reason)
{
	char *dir = kt_temp_dir();
	json_t *events;

	SKIP_IN_GUEST();
	cap("kick");
	EXPECT_CONTAINS(kt_run("ktrace record -o %s/recorded -- %s kicks crowd", dir, PROGRAM).err,
			REASON);
	EXPECT_EQ(5 * FLOOD, accounted(kt_dump("%s/recorded", dir)));

	kt_must_run("KTRACE_BACKENDS=file=%s/own %s kicks", dir, PROGRAM);
	events = kt_dump("%s/own", dir);
	EXPECT_TRUE(is_capped(count_named(events, "kick")));
	EXPECT_EQ(FLOOD, accounted(events));
}

TEST(a_site_records_again_as_time_passes)
{
	struct target target;

	SKIP_IN_GUEST();
	cap("kick");
	target = start_flood();
	EXPECT_TRUE(
		KT_WAIT_FOR(ask(&target, "kicks") && count_named(kt_dump(" "), "kick") > RATE + 2));
	EXPECT_TRUE(is_capped(count_named(kt_dump(" "), "kick")));
	kt_finish(&target.process);
}

TEST(a_cap_lasts_until_it_is_replaced_or_reset)
{
	struct ktrace_stores stores;
	struct ktrace_lease *lease;
	struct target target;

	start_afresh(&stores);
	target = start_flood();
	EXPECT_STREQ("", kt_run("ktrace enable --rate 5/s guest").err);
	EXPECT_CONTAINS(kt_must_run("ktrace list kick"), "at most 5/s");
	EXPECT_CONTAINS(kt_must_run("ktrace status"), "rules from tools: guest (at most 5/s)\n");
	EXPECT_EQ(0, rate_of("command"));

	/* Neither a recorder nor the program lifts it. */
	ASSERT_EQ(0, ktrace_stores_lease_rules(&stores, rules_of("*,guest"), 0, &lease));
	ask(&target, "switch");
	ask(&target, "kicks");
	ktrace_lease_end(lease);
	EXPECT_LT(FLOOD / 2, held_back(kt_dump(" ")));

	kt_must_run("ktrace enable --rate 7/s kick && ktrace enable --rate off -p %d five",
		    target.process.pid);
	EXPECT_EQ(7, rate_of("kick"));
	EXPECT_EQ(0, rate_of("five"));
	EXPECT_EQ(5, rate_of("string"));
	kt_must_run("ktrace enable guest");
	EXPECT_EQ(7, rate_of("kick"));
	EXPECT_EQ(0, rate_of("string"));
	kt_must_run("ktrace reset");
	EXPECT_EQ(0, rate_of("kick"));
	ask(&target, "kicks");
	EXPECT_LT(FLOOD, count_named(kt_dump("-e kick"), "kick"));
	kt_finish(&target.process);
}

/* The first release throws away a whole list in which one rule has anything else. */
TEST(older_programs_can_read_the_rules_and_are_named)
{
	struct ktrace_rules rules = { .data = malloc(4096), .room = 4096 };
	const struct ktrace_rule *rule;
	struct ktrace_inventory inventory;
	struct ktrace_stores stores;
	struct target target;
	__u32 notices = 0;
	int fd;

	SKIP_IN_GUEST();
	start_afresh(&stores);
	target = start_flood();
	kt_must_run("ktrace enable --rate 5/s guest");
	ASSERT_EQ(0,
		  ktrace_inventory_take(&inventory, &stores, &(struct ktrace_family){ 0 }, false));
	ASSERT_EQ(0, ktrace_view_rules(&inventory.producers->view, KTRACE_AREA_TOOL_RULES, &rules));
	EXPECT_STREQ("guest", ktrace_rule_pattern(rules.data));
	ktrace_rules_for_each(rule, &rules)
		EXPECT_TRUE(rule->flags == KTRACE_RULE_ENABLE && !rule->vcpu);
	fd = open(kt_format("%s/%016llx.producer", stores.dir_path,
			    inventory.producers->header.info.id),
		  O_WRONLY | O_CLOEXEC);
	ASSERT_EQ(4, pwrite(fd, &notices, 4, offsetof(struct ktrace_header, notices)));
	EXPECT_CONTAINS(kt_run("ktrace enable --rate 5/s kick").err, "its libktrace is older");
	EXPECT_EQ(0, rate_of("kick"));
	kt_finish(&target.process);
}

TEST_HARNESS_MAIN
