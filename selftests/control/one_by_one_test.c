// SPDX-License-Identifier: MIT
/* ktrace-test: native 6.12 */
/* A rule changes only the events that it matches, and the result is what all the rules say. */
#include "own.h"

#define EVENTS 3200
#define GATES 4

static struct ktrace_site sites[EVENTS + GATES];

/* Events e0 and up in the categories c0 to c2, and a gate for each of c0 to c3. */
static void add_sites(int count)
{
	static const char texts[GATES][16] = { "c0\0a.c\0v\0\0", "c1\0b.c\0v\0\0", "c2\0a.c\0v\0\0",
					       "c3\0a.c\0v\0\0" };
	static const int flags[] = { 0, KTRACE_SITE_VCPU, KTRACE_SITE_DEFAULT_ON,
				     KTRACE_SITE_UNAVAILABLE };
	static struct ktrace_sites set;
	int i;

	for (i = 0; i < GATES; i++)
		sites[i] = (struct ktrace_site)KTRACE_SITE_INIT(KTRACE_SITE_GATE, 0, 0, "",
								texts[i], 1);
	for (i = 0; i < count; i++)
		sites[GATES + i] =
			(struct ktrace_site)KTRACE_SITE_INIT(KTRACE_SITE_INSTANT, flags[i % 4],
							     KTRACE_VALUE_UNSIGNED,
							     kt_format("e%d", i), texts[i % 3], 1);
	ktrace_sites_add(&set, sites, sites + GATES + count);
}

static char *states(int count)
{
	char *text = "";
	int i;

	for (i = 0; i < GATES + count; i++)
		text = kt_format("%s%d%d ", text, ktrace_site_is_on(&sites[i]),
				 i < GATES ? 0 : ktrace_get_state(sites[i].name, 1));
	return text;
}

TEST(each_of_thousands_is_switched_alone)
{
	int i, round;

	take_own_producer();
	add_sites(EVENTS);
	/* So many rules would overfill the list, if it kept the repeats. */
	for (round = 1; round <= 5; round++) {
		int on = round % 2;

		for (i = 0; i < EVENTS; i++) {
			int available = i % 4 != 3;

			ASSERT_EQ(available,
				  ktrace_set_state(kt_format("*:e%d", i), KTRACE_ANY_VCPU, on));
			ASSERT_EQ(available && on, ktrace_site_is_on(&sites[GATES + i]));
		}
		EXPECT_EQ(on, ktrace_site_is_on(&sites[0]));
	}
	ASSERT_EQ(0, ktrace_attach());
	for (i = 0; i < EVENTS; i++)
		ASSERT_EQ(i % 4 != 3, ktrace_site_is_on(&sites[GATES + i]));
}

TEST(a_method_is_found_by_its_plain_name)
{
	static struct ktrace_site method = KTRACE_SITE_INIT(KTRACE_SITE_BEGIN, 0, 0,
							    "<blk::Disk as Io>::read",
							    "func\0a.rs\0\0", 1);
	static struct ktrace_sites set;

	take_own_producer();
	ktrace_sites_add(&set, &method, &method + 1);
	EXPECT_EQ(1, ktrace_set_state("func:blk::Disk::read", KTRACE_ANY_VCPU, 1));
	EXPECT_TRUE(ktrace_site_is_on(&method));
}

/* A new producer works all states out afresh, from the same rules. */
TEST(rules_given_singly_end_as_they_do_together)
{
	static const char *const patterns[] = { "e0",	"e1", "c1:e1", "*:e5",	 "e?", "c0",   "c3",
						"c1:*", "*",  "@a.c",  "e1@b.c", "c2", "*:e1*" };
	unsigned int seed = 1;
	int round, i;

	take_own_producer();
	add_sites(12);
	for (round = 0; round < 20; round++) {
		char *singly;

		for (i = 0; i < 5; i++)
			ASSERT_LE(0,
				  ktrace_set_state(patterns[rand_r(&seed) % 13],
						   rand_r(&seed) % 3 ? KTRACE_ANY_VCPU : round % 2,
						   rand_r(&seed) % 2));
		singly = states(12);
		ASSERT_EQ(0, ktrace_attach());
		ASSERT_STREQ(states(12), singly);
	}
}

TEST_HARNESS_MAIN
