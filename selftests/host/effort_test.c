// SPDX-License-Identifier: MIT
/* What rules may cost. */
/* ktrace-test: guest */
#include "abi.h"
#include "harness.h"

/* Each rule matches nearly all of each long name, from each of its characters. */
static char *slow_rules(void)
{
	char *rules = "first";

	for (int i = 0; i < 100; i++)
		rules = kt_format("-*%0125dx%d,%s", 0, i, rules);
	return rules;
}

/* Returns the last ID or error. */
static int add_long_names(const struct kt_producer *producer)
{
	int id = kt_event(producer, "a", "first");

	for (int i = 0; i < 100 && id > 0; i++)
		id = kt_register(producer, kt_format("%0255d", 1), kt_format("%0255d", i),
				 KTRACE_KIND_INSTANT, 0);
	return id;
}

TEST(slow_rules_are_refused_and_change_nothing)
{
	int device = kt_device();
	struct kt_producer producer;

	kt_become(KT_ALICE);
	producer = kt_attach(device, 0);
	ASSERT_GT(add_long_names(&producer), 0);
	EXPECT_EQ(-ETIME, kt_own_rules(&producer, slow_rules(), 0));
	EXPECT_EQ(-ETIME, KT_RULES(device, slow_rules()));
	EXPECT_FALSE(kt_is_on(&producer, KTRACE_ID_FIRST));
	EXPECT_EQ(0, KT_RULES(device, "first"));
	EXPECT_TRUE(kt_is_on(&producer, KTRACE_ID_FIRST));
}

TEST(events_that_would_make_rules_slow_are_refused)
{
	struct kt_producer producer = kt_attach(kt_device(), 0);

	ASSERT_EQ(0, kt_own_rules(&producer, slow_rules(), 0));
	EXPECT_EQ(-ETIME, add_long_names(&producer));
	EXPECT_TRUE(kt_is_on(&producer, KTRACE_ID_FIRST));
	ASSERT_EQ(0, kt_own_rules(&producer, "-*", 0));
	EXPECT_GT(add_long_names(&producer), 0);
}

TEST(a_producer_whose_rules_stay_the_same_is_left_alone)
{
	int device = kt_device();
	struct kt_holder other = kt_hold(device, 0, 0);
	struct kt_producer producer = kt_attach(device, 0);
	const struct ktrace_rule_list *list = kt_area(&producer, KTRACE_AREA_TOOL_RULES);

	ASSERT_EQ(0, KT_RULES(device, "a"));
	ASSERT_EQ(0, KT_RULES(device, "b", .pid = other.pid));
	ASSERT_EQ(0, KT_RULES(device, "", .flags = KTRACE_RULES_RESET, .pid = other.pid));
	EXPECT_EQ(2, list->sequence);
	kt_holder_kill(&other);
}

TEST(thousands_of_events_are_switched_one_by_one_again_and_again)
{
	const int count = 3200;
	struct kt_producer producer = kt_attach(kt_device(), 0);
	uint64_t began;

	for (int i = 0; i < count; i++)
		kt_event(&producer, "dev", kt_format("event_%d", i));
	for (int round = 0; round < 4; round++) {
		const char *sign = round % 2 ? "-" : "";

		began = kt_now_ns();
		for (int i = 0; i < count; i++) {
			ASSERT_EQ(!!*sign, kt_is_on(&producer, KTRACE_ID_FIRST + i));
			ASSERT_EQ(0,
				  kt_own_rules(&producer, kt_format("%s*:event_%d", sign, i), 0));
			ASSERT_EQ(!*sign, kt_is_on(&producer, KTRACE_ID_FIRST + i));
		}
		TH_LOG("%lu ns a call", (kt_now_ns() - began) / count);
	}
}

TEST_HARNESS_MAIN
