// SPDX-License-Identifier: MIT
/* Each allocation and each access to user memory fails in turn, in each call. */
/* ktrace-test: debug */
#include <fcntl.h>

#include "abi.h"
#include "harness.h"

#define DEBUGFS "/sys/kernel/debug/"

static int device, fail_nth, reader;
static struct kt_producer producer;

static void set_up(void)
{
	kt_write_file(DEBUGFS "failslab/ignore-gfp-wait", "N");
	kt_write_file(DEBUGFS "failslab/verbose", "0");
	kt_write_file(DEBUGFS "fail_page_alloc/ignore-gfp-wait", "N");
	kt_write_file(DEBUGFS "fail_page_alloc/min-order", "0");
	kt_write_file(DEBUGFS "fail_page_alloc/verbose", "0");
	kt_write_file(DEBUGFS "fail_usercopy/verbose", "0");
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	if (fail_nth < 0)
		kt_die("this kernel cannot inject faults: %m");
	device = kt_device();
}

/* Returns whether the fault was spent before this call, which may itself meet it. */
static bool disarm(void)
{
	char left[16] = "";
	bool spent = pread(fail_nth, left, sizeof(left), 0) > 0 && *left == '0';

	while (pwrite(fail_nth, "0", 1, 0) != 1)
		continue;
	return spent;
}

/*
 * Runs @step on a new producer with its first, second, ... chance failing, until it has no more.
 * A step that failed must work when tried again. Returns how often it failed.
 */
static unsigned int sweep(int (*step)(void))
{
	unsigned int failures = 0;
	bool spent = true;

	for (unsigned int round = 1; spent; round++) {
		char *number = kt_format("%u", round);
		int result;

		producer = kt_attach(device, 0);
		kt_event(&producer, "old", "event");
		reader = kt_open_reader(device, producer.info.id);
		if (pwrite(fail_nth, number, strlen(number), 0) < 0)
			kt_die("cannot arm a fault: %m");
		result = step();
		spent = disarm();
		if (result == -ENOMEM || result == -EFAULT) {
			failures++;
			result = step();
		}
		if (result < 0)
			kt_die("with fault %u: %s", round, strerror(-result));
		close(reader);
		if (producer.memory)
			kt_detach(&producer);
		if (KT_RULES(device, "", .flags = KTRACE_RULES_RESET) ||
		    kt_status(device).live_bytes)
			kt_die("fault %u left something behind", round);
	}
	return failures;
}

/*
 * The kernel's checkers allocate too, now and then, so that one sweep can step over a chance.
 * Returns the most failures that any one sweep had.
 */
static unsigned int fail_each(int (*step)(void))
{
	unsigned int most = 0;

	for (int i = 0; i < 8; i++)
		most = ktrace_max(most, sweep(step));
	return most;
}

static int attach(void)
{
	struct kt_producer other;
	int error = kt_try_attach(device, 0, &other);

	if (!error)
		kt_detach(&other);
	return error;
}

static int add_event(void)
{
	int id = kt_register(&producer, "new", kt_format("%0255d", 0), KTRACE_KIND_INSTANT,
			     KTRACE_SCHEMA_DEFAULT_ON | KTRACE_SCHEMA_VCPU);

	return id < 0 ? id : id == KTRACE_ID_FIRST + 1 && kt_is_on(&producer, id) ? 0 : -EPROTO;
}

static int add_many_events(void)
{
	static uint64_t schemas[2 * KTRACE_MAX_SCHEMA / 8];
	int32_t ids[100];
	size_t bytes = 0;
	int error;

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		char name[] = { (char)(' ' + i), 0 };

		bytes += kt_pack((char *)schemas + bytes, name, name, KTRACE_KIND_INSTANT, 0);
	}
	error = kt_register_batch(&producer, schemas, bytes, ids, ARRAY_SIZE(ids));
	for (size_t i = 0; i < ARRAY_SIZE(ids) && !error; i++)
		error = ids[i] < 0 ? ids[i] : 0;
	return error ?: producer.header->nr_events == 1 + ARRAY_SIZE(ids) ? 0 : -EPROTO;
}

static int switched(int error)
{
	return error ?: kt_is_on(&producer, KTRACE_ID_FIRST) ? 0 : -EPROTO;
}

static int add_own_rules(void)
{
	return switched(kt_own_rules(&producer, "old", 0));
}

static int add_tool_rules(void)
{
	return switched(KT_RULES(device, "a,b,c,old") ?: KT_RULES(device, "-a,-b,-c"));
}

static int hold_lease(void)
{
	int error, lease = open("/dev/ktrace", O_RDWR);

	if (lease < 0)
		return -errno;
	error = switched(KT_RULES(lease, "old", .flags = KTRACE_RULES_LEASE));
	close(lease);
	return kt_is_on(&producer, KTRACE_ID_FIRST) ? -EPROTO : error;
}

static int read_and_write(void)
{
	off_t filters = (off_t)producer.info.layout.areas[KTRACE_AREA_FILTERS].offset;
	int error = 0, fd = kt_open_reader(device, producer.info.id);
	char copy[4];

	if (fd < 0)
		return fd;
	if (pwrite(fd, "abc", 4, filters) < 0 || pread(fd, copy, 4, filters) < 0)
		error = -errno;
	close(fd);
	return error ?: strcmp(copy, "abc") ? -EPROTO : 0;
}

/* Only text that needs escaping takes memory and a second copy. */
static int emit(void)
{
	return kt_text(&producer, KTRACE_ID_FIRST, KTRACE_KIND_PRINT, "two\nlines");
}

/* A fault that finds no memory is tried again; it never sends a signal. */
static int touch_and_die(void)
{
	uint64_t word = 0, at = producer.info.layout.areas[KTRACE_AREA_CPU_RINGS].offset;
	ssize_t size;

	if (producer.memory) {
		kt_fill(&producer, 3 * 4096UL);
		kt_detach(&producer);
		producer.memory = NULL;
	}
	size = kt_pread(reader, &word, sizeof(word), at);
	if (size == -ESTALE)
		return 0;
	return size < 0 ? (int)size : word == 1 ? 0 : -EPROTO;
}

TEST(attaching)
{
	set_up();
	ASSERT_EQ(0, KT_RULES(device, "a", .flags = KTRACE_RULES_LEASE));
	EXPECT_GT(fail_each(attach), 5);
}

TEST(registering)
{
	set_up();
	EXPECT_GT(fail_each(add_event), 2);
	EXPECT_GT(fail_each(add_many_events), 5);
}

TEST(switching)
{
	set_up();
	EXPECT_GT(fail_each(add_own_rules), 2);
	EXPECT_GT(fail_each(add_tool_rules), 2);
	EXPECT_GT(fail_each(hold_lease), 2);
}

TEST(reading_emitting_and_dying)
{
	uint64_t evicted;

	set_up();
	EXPECT_GT(fail_each(read_and_write), 2);
	EXPECT_GT(fail_each(emit), 1);
	evicted = kt_status(device).evicted;
	fail_each(touch_and_die);
	EXPECT_GT(kt_status(device).evicted, evicted);
}

TEST_HARNESS_MAIN
