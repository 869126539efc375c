// SPDX-License-Identifier: MIT
/* The limit on matching rules. It takes ten seconds, so the everyday suite leaves it out. */
/* ktrace-test: debug */
#include "abi.h"
#include "harness.h"

TEST(contrived_rules_are_given_up_on)
{
	struct kt_producer producer = kt_attach(kt_device(), 0);
	char *rules = "first";

	/* Each rule matches nearly all of each name, from each of its characters. */
	for (int i = 0; i < 1000; i++)
		rules = kt_format("-*%0125dx%d,%s", 0, i, rules);
	kt_register(&producer, "a", "first", KTRACE_KIND_INSTANT, 0);
	for (int i = 0; i < 2000; i++)
		kt_register(&producer, kt_format("%0255d", 0), kt_format("%0255d", i),
			    KTRACE_KIND_INSTANT, KTRACE_SCHEMA_DEFAULT_ON);
	EXPECT_EQ(-ETIME, kt_own_rules(&producer, rules, 0));
	EXPECT_TRUE(kt_is_on(&producer, KTRACE_ID_FIRST));
	EXPECT_EQ(0, kt_own_rules(&producer, "-*", 0));
	EXPECT_FALSE(kt_is_on(&producer, KTRACE_ID_FIRST + 2000));
}

TEST_HARNESS_MAIN
