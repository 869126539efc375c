// SPDX-License-Identifier: MIT
/* What a running program asks: who it is, and IDs for its events. */
/* ktrace-test: guest */
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "abi.h"
#include "harness.h"

static int introduce(const struct kt_producer *producer, struct ktrace_call_thread *call)
{
	return kt_call(producer, KTRACE_CALL_THREAD, call, sizeof(*call));
}

static const void *schema_of(const struct kt_producer *producer, int id)
{
	const uint32_t *index = kt_area(producer, KTRACE_AREA_INDEX);

	return (char *)kt_area(producer, KTRACE_AREA_SCHEMAS) + index[id] - 1;
}

TEST(only_calls_for_this_producer_are_acknowledged)
{
	struct kt_producer producer = kt_attach(kt_device(), 0);
	struct ktrace_call_thread call = { .call = { .size = sizeof(call),
						     .op = KTRACE_CALL_THREAD,
						     .producer = producer.info.id + 1 } };

	EXPECT_EQ(-EBADF, kt_ioctl(producer.fd, KTRACE_IOC_CALL, &call));
	EXPECT_EQ(-1, write(producer.fd, &call, 0));
	EXPECT_EQ(0, call.call.ack);
	call.call.producer--;
	EXPECT_EQ(-1, write(producer.fd, &call, sizeof(call)));
	EXPECT_EQ(0, call.call.ack);
	EXPECT_EQ(0, kt_ioctl(producer.fd, KTRACE_IOC_CALL, &call));
	EXPECT_EQ(KTRACE_CALL_ACK, call.call.ack);
	EXPECT_EQ((uint32_t)gettid(), call.tid);

	EXPECT_EQ(-EOPNOTSUPP, kt_call(&producer, 99, &call, sizeof(call)));
	EXPECT_EQ(-EINVAL, kt_call(&producer, KTRACE_CALL_THREAD, &call, sizeof(call.call)));
	EXPECT_EQ(-EINVAL, kt_own_rules(&producer, "a", 1U << 31));
}

TEST(a_call_is_read_up_to_its_size_and_no_further)
{
	const size_t size = sizeof(struct ktrace_call_thread), page = getpagesize();
	char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			    0);
	struct kt_producer producer = kt_attach(kt_device(), 0);
	struct ktrace_call *cut = (void *)(memory + page) - sizeof(*cut);
	char *end = memory + page;

	ASSERT_EQ(0, mprotect(end, page, PROT_NONE));
	EXPECT_EQ(0, kt_call(&producer, KTRACE_CALL_THREAD, memory, size + 200));
	memory[size + 199] = 1;
	EXPECT_EQ(-E2BIG, kt_call(&producer, KTRACE_CALL_THREAD, memory, size + 200));
	EXPECT_EQ(0, kt_call(&producer, KTRACE_CALL_THREAD, end - size, size));
	EXPECT_EQ(-EFAULT, kt_call(&producer, KTRACE_CALL_THREAD, cut, size));
	EXPECT_EQ(KTRACE_CALL_ACK, cut->ack);
	EXPECT_EQ(-EFAULT, kt_ioctl(producer.fd, KTRACE_IOC_CALL, end));

	ASSERT_EQ(0, mprotect(memory, page, PROT_READ));
	EXPECT_EQ(-EFAULT, kt_ioctl(producer.fd, KTRACE_IOC_CALL, memory));
}

TEST(threads_get_the_hosts_numbers_in_a_namespace)
{
	struct kt_producer producer = kt_attach(kt_device(), 0);
	struct ktrace_call_thread *call = kt_area(&producer, KTRACE_AREA_OBJECTS);
	int status;
	pid_t child;

	ASSERT_EQ(0, unshare(CLONE_NEWPID));
	child = fork();
	if (!child) {
		prctl(PR_SET_NAME, "jailed");
		_exit(getpid() != 1 || introduce(&producer, call) ||
		      kt_attach(producer.fd, 0).info.pid != call->pid);
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
	EXPECT_EQ((uint32_t)child, call->pid);
	EXPECT_EQ((uint32_t)child, call->tid);
	EXPECT_STREQ("jailed", call->comm);
}

static void *claim(void *head)
{
	((struct ktrace_head *)head)->claim = gettid();
	return NULL;
}

TEST(dead_threads_lose_their_claims)
{
	struct kt_producer producer = kt_attach(kt_device(), 0);
	struct ktrace_head *heads = kt_area(&producer, KTRACE_AREA_HEADS);
	struct ktrace_head *spares = heads + producer.info.layout.cpu_rings;
	struct ktrace_head *last = spares + producer.info.layout.spare_rings - 1;
	struct ktrace_call_thread call;
	pid_t zombie = fork();
	pthread_t thread;
	siginfo_t info;

	if (!zombie)
		_exit(0);
	ASSERT_EQ(0, waitid(P_PID, zombie, &info, WEXITED | WNOWAIT));
	ASSERT_EQ(0, pthread_create(&thread, NULL, claim, last));
	pthread_join(thread, NULL);
	spares[0].claim = zombie;
	spares[1].claim = gettid();
	spares[2].claim = zombie | KTRACE_CLAIM_FOREIGN;

	ASSERT_EQ(0, introduce(&producer, &call));
	EXPECT_EQ(0, last->claim);
	EXPECT_EQ(0, spares[0].claim);
	EXPECT_EQ((uint32_t)gettid(), spares[1].claim);
	EXPECT_EQ(zombie | KTRACE_CLAIM_FOREIGN, spares[2].claim);
}

TEST(a_batch_is_mirrored_and_the_same_bytes_get_the_same_id)
{
	enum {
		COUNT = 5600
	};
	static uint64_t schemas[(COUNT * 128 + KTRACE_MAX_SCHEMA) / 8];
	static int32_t ids[COUNT], again[COUNT];
	struct kt_producer producer = kt_attach(kt_device(), 0);
	char *packed = (char *)schemas;
	size_t bytes = 0;

	for (int i = 0; i < COUNT; i++)
		bytes += kt_pack(packed + bytes, kt_format("device%d", i / 40),
				 kt_format("event_%0*d", i % 30, i), KTRACE_KIND_INSTANT,
				 i % 2 ? KTRACE_SCHEMA_DEFAULT_ON : 0);
	ASSERT_EQ(0, kt_register_batch(&producer, packed, bytes, ids, COUNT));
	ASSERT_EQ(0, kt_register_batch(&producer, packed, bytes, again, COUNT));
	EXPECT_EQ(0, memcmp(ids, again, sizeof(ids)));
	EXPECT_EQ(COUNT, producer.header->nr_events);
	EXPECT_EQ(bytes, producer.header->schema_bytes);
	for (int i = 0; i < COUNT; i++) {
		size_t size = ((struct ktrace_schema *)packed)->size;

		ASSERT_EQ(KTRACE_ID_FIRST + i, ids[i]);
		ASSERT_EQ(0, memcmp(packed, schema_of(&producer, ids[i]), size));
		ASSERT_EQ(i & 1, kt_is_on(&producer, ids[i]));
		packed += size;
	}
}

TEST(a_refused_schema_does_not_stop_the_rest)
{
	static uint64_t schemas[8 * KTRACE_MAX_SCHEMA / 8];
	struct kt_producer producer = kt_attach(kt_device(), 0);
	struct ktrace_schema *head = (void *)schemas;
	char *packed = (char *)schemas;
	int32_t ids[4] = {};
	size_t bytes;

	bytes = kt_pack(packed, "a", "bad kind", KTRACE_KIND_INSTANT, 0);
	head->kind = KTRACE_KIND_COUNT_;
	((struct ktrace_schema *)(packed + bytes))->size = 5 * KTRACE_MAX_SCHEMA;
	bytes += 5UL * KTRACE_MAX_SCHEMA;
	bytes += kt_pack(packed + bytes, "a", "good", KTRACE_KIND_INSTANT, 0);
	ASSERT_EQ(0, kt_register_batch(&producer, packed, bytes, ids, 3));
	EXPECT_EQ(-EINVAL, ids[0]);
	EXPECT_EQ(-E2BIG, ids[1]);
	EXPECT_EQ(KTRACE_ID_FIRST, ids[2]);

	EXPECT_EQ(-EINVAL, kt_register_batch(&producer, packed, bytes, ids, 4));
	EXPECT_EQ(-EINVAL, kt_register_batch(&producer, packed, bytes - 8, ids, 3));
	EXPECT_EQ(-EFAULT, kt_register_batch(&producer, NULL, bytes, ids, 3));
	EXPECT_EQ(-EFAULT, kt_register_batch(&producer, packed, bytes, NULL, 3));
	head->size = 0;
	EXPECT_EQ(-EINVAL, kt_register_batch(&producer, packed, bytes, ids, 3));
}

TEST(scribbled_memory_does_not_mislead_the_module)
{
	int device = kt_device();
	struct kt_producer producer = kt_attach(device, 0);
	int first = kt_event(&producer, "a", "first");
	struct ktrace_producer_info info;

	ASSERT_EQ(0, kt_own_rules(&producer, "second", 0));
	memset(producer.memory, 0xff, 4096);
	for (int area = 0; area < KTRACE_AREA_USED_; area++)
		memset(kt_area(&producer, area), 0xff, 4096);
	EXPECT_EQ(first, kt_event(&producer, "a", "first"));
	EXPECT_EQ(first + 1, kt_event(&producer, "a", "second"));
	ASSERT_EQ(0, KT_RULES(device, "other"));
	EXPECT_FALSE(kt_is_on(&producer, first));
	EXPECT_TRUE(kt_is_on(&producer, first + 1));
	EXPECT_EQ(2, producer.header->nr_events);
	ASSERT_TRUE(kt_listed(device, producer.info.id, &info));
	EXPECT_EQ((uint32_t)getpid(), info.pid);
}

TEST_HARNESS_MAIN
