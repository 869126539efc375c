// SPDX-License-Identifier: MIT
/* The module's stated limits: the last that fits, and the refusal after it. */
/* ktrace-test: guest */
#include "abi.h"
#include "harness.h"

/* @count rules of 1 KiB each, numbered from @first. */
static char *long_rules(int first, int count)
{
	char *text = calloc(count, 1024), *at = text;

	for (int i = 0; i < count; i++)
		at += sprintf(at, "%s%01000d", i ? "," : "", first + i);
	return text;
}

/* Packs a schema with strings of any length, which ktrace_schema_pack() would refuse. */
static int register_long(const struct kt_producer *producer, int name, int format, int line)
{
	static uint64_t words[2 * KTRACE_MAX_SCHEMA / 8];
	struct ktrace_schema *schema = (void *)words;
	size_t size = ktrace_round_up(sizeof(*schema) + name + format + 4, 8);
	char *strings = (char *)words + sizeof(*schema);
	int32_t id;

	memset(words, 0, size);
	*schema = (struct ktrace_schema){ .size = size, .kind = KTRACE_KIND_PRINT, .line = line };
	memset(strings + 1, 'n', name);
	memset(strings + name + 3, 'f', format);
	return kt_register_batch(producer, words, size, &id, 1) ?: id;
}

TEST(producers_a_user)
{
	int device = kt_device();
	struct kt_producer first = kt_attach(device, 0), refused;

	kt_parameter("user_producers", "2");
	kt_attach(device, 0);
	EXPECT_EQ(-EDQUOT, kt_try_attach(device, 0, &refused));
	EXPECT_EQ(-EDQUOT, kt_try_attach(first.fd, 0, &refused));
	EXPECT_EQ(2, kt_status(device).max_producers);
	EXPECT_TRUE(kt_listed(device, kt_leave_dead(device, KT_ALICE, 0), NULL));
	kt_detach(&first);
	EXPECT_EQ(0, kt_try_attach(device, 0, &first));
}

TEST(memory_a_user)
{
	int device = kt_device();
	struct kt_producer first = kt_attach(device, 64 * KT_MIB), other;

	kt_parameter("user_mb", "128");
	EXPECT_EQ(first.info.layout.size, kt_status(device).live_bytes);
	EXPECT_EQ(-EDQUOT, kt_try_attach(device, 64 * KT_MIB, &other));
	EXPECT_EQ(0, kt_try_attach(device, KT_MIB, &other));
	/* What was granted stays usable, whatever the limit becomes. */
	kt_parameter("user_mb", "1");
	kt_fill(&first, 2 * KT_MIB);
	EXPECT_GT(kt_resident(device, first.info.id), 2 * KT_MIB);
}

TEST(pages_stay_on_the_quota_until_they_go)
{
	int device = kt_device();
	struct kt_producer producer = kt_attach(device, 0);

	kt_parameter("user_dead_mb", "1");
	kt_fill(&producer, 2 * KT_MIB);
	ASSERT_GE(kt_open_reader(device, producer.info.id), 0);
	kt_detach(&producer);
	EXPECT_GT(kt_status(device).live_bytes, 2 * KT_MIB);
	ASSERT_EQ(0, kt_forget(device, producer.info.id));
	EXPECT_EQ(0, kt_status(device).live_bytes);
}

TEST(the_default_quota_is_half_of_the_memory)
{
	uint64_t total = sysconf(_SC_PHYS_PAGES) * getpagesize();

	kt_must_run("rmmod ktrace && insmod \"$KTRACE_TEST_KO\"");
	EXPECT_EQ(total / 2 / KT_MIB * KT_MIB, kt_status(kt_device_open()).max_live_bytes);
}

TEST(a_large_hosts_rings_have_a_mebibyte_each)
{
	const struct ktrace_attach_args args = { .size = sizeof(args) };
	struct ktrace_layout layout;

	ASSERT_EQ(0, ktrace_layout_plan(&layout, &args, 256));
	EXPECT_EQ(KT_MIB, layout.cpu_blocks * layout.block_size);
	ASSERT_EQ(0, ktrace_layout_plan(&layout, &args, 8192));
	EXPECT_EQ(512 * KT_MIB, layout.areas[KTRACE_AREA_CPU_RINGS].size);
}

TEST(refused_and_evicted_programs_are_remembered)
{
	struct ktrace_missed_args missed = { .size = sizeof(missed), .serial = UINT64_MAX }, start;
	int device = kt_device();
	struct kt_producer producer;
	uint64_t evicted;

	ASSERT_EQ(0, kt_ioctl(device, KTRACE_IOC_MISSED, &missed));
	start = missed;
	kt_parameter("user_dead_mb", "0");
	evicted = kt_leave_dead(device, KT_ALICE, 0);
	kt_parameter("user_producers", "0");
	ASSERT_EQ(-EDQUOT, kt_try_attach(device, 0, &producer));

	ASSERT_EQ(0, kt_ioctl(device, KTRACE_IOC_MISSED, &missed));
	EXPECT_EQ(-ESTALE, missed.error);
	EXPECT_EQ(evicted, missed.info.id);
	ASSERT_EQ(0, kt_ioctl(device, KTRACE_IOC_MISSED, &missed));
	EXPECT_EQ(-EDQUOT, missed.error);
	EXPECT_EQ((uint32_t)getpid(), missed.info.pid);
	ASSERT_EQ(0, kt_ioctl(device, KTRACE_IOC_MISSED, &missed));
	EXPECT_EQ(0, missed.error);
	kt_act_as(KT_BOB);
	ASSERT_EQ(0, kt_ioctl(device, KTRACE_IOC_MISSED, &start));
	EXPECT_EQ(0, start.error);
}

TEST(budget_and_spare_rings)
{
	struct ktrace_attach_args args = { .size = sizeof(args),
					   .budget = KTRACE_MAX_BUDGET,
					   .spares = KTRACE_MAX_SPARES };
	int device = kt_device();

	EXPECT_EQ(0, kt_ioctl(device, KTRACE_IOC_ATTACH, &args));
	args.spares++;
	EXPECT_EQ(-E2BIG, kt_ioctl(device, KTRACE_IOC_ATTACH, &args));
	args.spares--;
	args.budget++;
	EXPECT_EQ(-E2BIG, kt_ioctl(device, KTRACE_IOC_ATTACH, &args));
}

TEST(events)
{
	enum {
		COUNT = KTRACE_MAX_EVENTS - KTRACE_ID_FIRST + 1
	};
	static struct {
		struct ktrace_schema head;
		char strings[8];
	} schemas[COUNT];
	static int32_t ids[COUNT];
	struct kt_producer producer = kt_attach(kt_device(), 0);

	for (int i = 0; i < COUNT; i++)
		schemas[i].head = (struct ktrace_schema){ .size = sizeof(schemas[i]),
							  .kind = KTRACE_KIND_INSTANT,
							  .line = i };
	ASSERT_EQ(0, kt_register_batch(&producer, schemas, sizeof(schemas), ids, COUNT));
	EXPECT_EQ(KTRACE_MAX_EVENTS - 1, ids[COUNT - 2]);
	EXPECT_EQ(-ENOSPC, ids[COUNT - 1]);
	ASSERT_EQ(0, kt_register_batch(&producer, &schemas[5], sizeof(schemas[5]), ids, 1));
	EXPECT_EQ(KTRACE_ID_FIRST + 5, ids[0]);
}

TEST(names_and_schemas)
{
	struct kt_producer producer = kt_attach(kt_device(), 0);
	int longest = KTRACE_MAX_SCHEMA - sizeof(struct ktrace_schema) - 4;
	int fit = producer.info.layout.areas[KTRACE_AREA_SCHEMAS].size / KTRACE_MAX_SCHEMA;

	EXPECT_EQ(KTRACE_ID_FIRST, register_long(&producer, KTRACE_MAX_NAME, 0, 0));
	EXPECT_EQ(-ENAMETOOLONG, register_long(&producer, KTRACE_MAX_NAME + 1, 0, 0));
	EXPECT_EQ(-E2BIG, register_long(&producer, 0, longest + 1, 0));
	for (int line = 1; line < fit; line++)
		ASSERT_EQ(KTRACE_ID_FIRST + line, register_long(&producer, 0, longest, line));
	EXPECT_EQ(-ENOSPC, register_long(&producer, 0, longest, fit));
}

TEST(rules)
{
	int device = kt_device();
	struct kt_holder holder = kt_hold(device, KT_ALICE, 0);
	struct kt_producer producer = kt_attach(device, 0);

	EXPECT_EQ(0, kt_own_rules(&producer, long_rules(0, 255), 0));
	EXPECT_EQ(-E2BIG, kt_own_rules(&producer, long_rules(255, 1), 0));
	EXPECT_EQ(0, kt_own_rules(&producer, "-*", 0));

	EXPECT_EQ(0, KT_RULES(device, long_rules(0, 127)));
	EXPECT_EQ(-E2BIG, KT_RULES(device, kt_format("held,%s", long_rules(127, 1))));
	EXPECT_FALSE(kt_holder_is_on(&holder));
	/* A user's share is apart from everybody's, and a producer has room for both. */
	kt_act_as(KT_ALICE);
	EXPECT_EQ(0, KT_RULES(device, kt_format("%s,held", long_rules(200, 127))));
	EXPECT_EQ(-E2BIG, KT_RULES(device, long_rules(400, 128), .flags = KTRACE_RULES_RESET));
	EXPECT_TRUE(kt_holder_is_on(&holder));
	kt_act_as(0);
	kt_holder_kill(&holder);
}

TEST(dead_producers_count_for_64_kib_at_least)
{
	int device = kt_device();
	struct ktrace_list_args list = { .size = sizeof(list) };

	kt_parameter("user_dead_mb", "1");
	for (int i = 0; i < 20; i++) {
		struct kt_producer producer = kt_attach(device, 0);

		kt_detach(&producer);
	}
	ASSERT_EQ(0, kt_ioctl(device, KTRACE_IOC_LIST, &list));
	EXPECT_EQ(16, list.count);
}

TEST(dead_producers_that_wait_for_room)
{
	int device = kt_device();
	struct ktrace_list_args list = { .size = sizeof(list) };

	kt_parameter("user_dead_mb", "0");
	for (int i = 0; i < 258; i++) {
		struct kt_producer producer = kt_attach(device, 0);

		ASSERT_GE(kt_open_reader(device, producer.info.id), 0);
		kt_detach(&producer);
	}
	ASSERT_EQ(0, kt_ioctl(device, KTRACE_IOC_LIST, &list));
	EXPECT_EQ(256, list.count);
}

TEST(ancestors)
{
	int device = kt_device(), status;
	struct kt_producer producer;
	pid_t top = getpid();

	ASSERT_EQ(0, KT_RULES(device, "held", .pid = top));
	for (int depth = 1; depth <= KTRACE_MAX_ANCESTORS + 1 && !fork(); depth++) {
		if (depth < KTRACE_MAX_ANCESTORS)
			continue;
		producer = kt_attach(device, 0);
		if (kt_is_on(&producer, kt_event(&producer, "held", "event")) !=
		    (depth == KTRACE_MAX_ANCESTORS))
			_exit(1);
	}
	if (getpid() != top)
		_exit(wait(&status) > 0 && status);
	ASSERT_GT(wait(&status), 0);
	EXPECT_EQ(0, status);
}

TEST_HARNESS_MAIN
