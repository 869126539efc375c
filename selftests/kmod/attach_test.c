// SPDX-License-Identifier: MIT
/* Making producers, listing them, and their memory. */
/* ktrace-test: guest */
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "abi.h"
#include "common/host.h"
#include "harness.h"

static bool is_readable(int device)
{
	struct pollfd entry = { .fd = device, .events = POLLIN };

	return poll(&entry, 1, 0) == 1;
}

TEST(the_device_is_roots_alone)
{
	struct stat status;

	ASSERT_EQ(0, stat("/dev/ktrace", &status));
	EXPECT_EQ(S_IFCHR | 0600U, status.st_mode);
}

TEST(the_header_describes_the_caller)
{
	int device = kt_device();
	uint64_t counter = ktrace_host_counter(), now = ktrace_host_time(CLOCK_MONOTONIC);
	uint64_t wall = ktrace_host_time(CLOCK_REALTIME);
	struct kt_producer producer = kt_attach(device, 0);
	const struct ktrace_producer_info *info = &producer.info;

	EXPECT_EQ(KTRACE_ABI_MAGIC, producer.header->magic);
	EXPECT_EQ(KTRACE_ABI_VERSION, producer.header->version);
	EXPECT_EQ(0, memcmp(info, &producer.header->info, sizeof(*info)));
	EXPECT_EQ(0, ktrace_layout_check(&info->layout));
	EXPECT_EQ((uint32_t)getpid(), info->pid);
	EXPECT_EQ((uint32_t)getppid(), info->ancestors[0]);
	EXPECT_STREQ("attach_test", info->comm);
	EXPECT_EQ(0, info->flags);
	EXPECT_EQ(KTRACE_CLOCK_COUNTER, info->clock);
	EXPECT_TRUE(counter < info->born.counter && info->born.counter < ktrace_host_counter());
	EXPECT_TRUE(now < info->born.monotonic &&
		    info->born.monotonic < ktrace_host_time(CLOCK_MONOTONIC));
	EXPECT_TRUE(wall < info->born.realtime &&
		    info->born.realtime < ktrace_host_time(CLOCK_REALTIME));
	EXPECT_EQ(FD_CLOEXEC, fcntl(producer.fd, F_GETFD));
	EXPECT_CONTAINS(kt_read_file("/proc/self/maps", NULL),
			kt_format("anon_inode:[ktrace:%llu]\n", info->id));
}

TEST(structs_may_grow_but_not_change)
{
	struct {
		struct ktrace_attach_args args;
		uint64_t tail;
	} longer = { .args.size = sizeof(longer), .tail = 1 };
	struct ktrace_attach_args shorter = { .size = sizeof(shorter) - 8 };
	struct ktrace_attach_args flagged = { .size = sizeof(flagged), .flags = 1U << 31 };
	struct ktrace_list_args list = { .size = sizeof(list), .flags = 1 };
	struct ktrace_open_args reader = { .size = sizeof(reader), .flags = 1 };
	struct ktrace_forget_args forget = { .size = sizeof(forget), .flags = 1 };
	int device = kt_device();

	EXPECT_EQ(-E2BIG, kt_ioctl(device, KTRACE_IOC_ATTACH, &longer));
	EXPECT_EQ(-EINVAL, kt_ioctl(device, KTRACE_IOC_ATTACH, &shorter));
	EXPECT_EQ(-EINVAL, kt_ioctl(device, KTRACE_IOC_ATTACH, &flagged));
	EXPECT_EQ(-EINVAL, kt_ioctl(device, KTRACE_IOC_LIST, &list));
	EXPECT_EQ(-EINVAL, kt_ioctl(device, KTRACE_IOC_OPEN, &reader));
	EXPECT_EQ(-EINVAL, kt_ioctl(device, KTRACE_IOC_FORGET, &forget));
	EXPECT_EQ(-EINVAL, KT_RULES(device, "a", .flags = 1U << 31));
	EXPECT_EQ(-EFAULT, kt_ioctl(device, KTRACE_IOC_ATTACH, NULL));
	EXPECT_EQ(-ENOTTY, kt_ioctl(device, KTRACE_IOC_CALL, &longer));
	EXPECT_EQ(0, kt_status(device).producers);
	longer.tail = 0;
	EXPECT_EQ(0, kt_ioctl(device, KTRACE_IOC_ATTACH, &longer));
}

TEST(an_attach_that_cannot_answer_leaves_nothing)
{
	static const struct ktrace_attach_args read_only = { .size = sizeof(read_only) };
	struct ktrace_list_args list = { .size = sizeof(list) };
	int device = kt_device();

	EXPECT_EQ(-EFAULT, kt_ioctl(device, KTRACE_IOC_ATTACH, (void *)&read_only));
	ASSERT_EQ(0, kt_ioctl(device, KTRACE_IOC_LIST, &list));
	EXPECT_EQ(0, list.count);
	EXPECT_EQ(0, kt_status(device).live_bytes);
}

TEST(a_producers_descriptor_attaches_and_reaches_no_other)
{
	struct kt_producer parent = kt_attach(kt_device(), 0);
	struct kt_producer child = kt_attach(parent.fd, 0);
	struct ktrace_list_args list = { .size = sizeof(list) };

	EXPECT_GT(child.info.id, parent.info.id);
	EXPECT_EQ(-ENOTTY, kt_ioctl(child.fd, KTRACE_IOC_LIST, &list));
	EXPECT_EQ(-ENOTTY, kt_open_reader(child.fd, parent.info.id));
	EXPECT_EQ(-ENOTTY, kt_forget(child.fd, 0));
	EXPECT_EQ(-ENOTTY, KT_RULES(child.fd, "*"));
}

TEST(a_mapping_keeps_it_alive)
{
	int device = kt_device();
	struct kt_producer producer = kt_attach(device, 0);
	struct ktrace_producer_info info;

	close(producer.fd);
	kt_fill(&producer, KT_MIB);
	ASSERT_TRUE(kt_listed(device, producer.info.id, &info));
	EXPECT_EQ(0, info.flags);
	EXPECT_EQ(0, info.died.monotonic);
	EXPECT_EQ(KT_MIB + 4096, info.resident);
	EXPECT_EQ(-EBUSY, kt_forget(device, info.id));

	munmap(producer.memory, producer.info.layout.size);
	ASSERT_TRUE(kt_listed(device, producer.info.id, &info));
	EXPECT_EQ(KTRACE_PRODUCER_DEAD, info.flags);
	EXPECT_GT(info.died.monotonic, info.born.monotonic);
	EXPECT_GT(info.died.counter, info.born.counter);
	EXPECT_EQ(0, kt_status(device).producers);
}

TEST(mappings_stay_within_the_memory)
{
	struct kt_producer producer = kt_attach(kt_device(), 0);
	size_t size = producer.info.layout.size;

	EXPECT_EQ(MAP_FAILED, mmap(NULL, size + 4096, PROT_READ, MAP_SHARED, producer.fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 4096, PROT_READ, MAP_SHARED, producer.fd, size));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, producer.fd, 0));
	EXPECT_EQ(MAP_FAILED, mremap(producer.memory, size, 2 * size, MREMAP_MAYMOVE));
	producer.memory[size - 1] = 7;
	ASSERT_EQ(0, munmap(producer.memory + 4096, 4096));
	ASSERT_EQ(0, madvise(producer.memory + size - 4096, 4096, MADV_DONTNEED));
	EXPECT_EQ(7, producer.memory[size - 1]);
}

TEST(lists_fit_the_callers_array)
{
	int device = kt_device();
	struct kt_producer first = kt_attach(device, 0), second = kt_attach(device, 0);
	uint64_t ids[3] = {};
	struct ktrace_list_args list = { .size = sizeof(list),
					 .infos = (uintptr_t)ids,
					 .info_size = 8,
					 .capacity = 2 };

	kt_attach(device, 0);
	ASSERT_EQ(0, kt_ioctl(device, KTRACE_IOC_LIST, &list));
	EXPECT_EQ(3, list.count);
	EXPECT_EQ(first.info.id, ids[0]);
	EXPECT_EQ(second.info.id, ids[1]);
	EXPECT_EQ(0, ids[2]);
}

TEST(poll_reports_coming_and_going)
{
	int device = kt_device();
	struct kt_producer producer;

	kt_listed(device, 0, NULL);
	EXPECT_FALSE(is_readable(device));
	producer = kt_attach(device, 0);
	EXPECT_TRUE(is_readable(device));
	kt_listed(device, 0, NULL);
	EXPECT_FALSE(is_readable(device));
	kt_detach(&producer);
	EXPECT_TRUE(is_readable(device));
	kt_listed(device, 0, NULL);
	ASSERT_EQ(0, kt_forget(device, producer.info.id));
	EXPECT_TRUE(is_readable(device));
}

TEST(poll_wakes_a_sleeper)
{
	struct pollfd entry = { .fd = kt_device(), .events = POLLIN };
	uint64_t began = kt_now_ns();

	kt_listed(entry.fd, 0, NULL);
	if (!fork()) {
		char *path = kt_format("/proc/%d/stat", getppid());

		KT_WAIT_FOR(strstr(kt_read_file(path, NULL), ") S "));
		_exit(kt_attach(entry.fd, 0).fd < 0);
	}
	EXPECT_EQ(1, poll(&entry, 1, KT_WAIT_SECONDS * 1000));
	/* At its timeout, poll() looks once more. */
	EXPECT_LT(kt_now_ns() - began, KT_WAIT_SECONDS * 1000000000ULL);
	wait(NULL);
}

TEST(ids_do_not_repeat_after_a_reload)
{
	int device = kt_device();
	struct kt_producer before = kt_attach(device, 0);

	close(device);
	EXPECT_NE(0, kt_run("rmmod ktrace").status);
	kt_detach(&before);
	kt_must_run("rmmod ktrace && insmod \"$KTRACE_TEST_KO\"");
	EXPECT_GT(kt_attach(kt_device(), 0).info.id, before.info.id);
}

TEST_HARNESS_MAIN
