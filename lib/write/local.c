// SPDX-License-Identifier: MIT
/* Making a producer's memory without the module. common/dir.h describes the directory. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/abi/layout.h"
#include "common/dir.h"
#include "common/host.h"
#include "local.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* From <linux/fs.h>, which clashes with some libcs' headers. */
#define SET_FILE_FLAGS _IOW('f', 2, long)
#define NO_COPY_ON_WRITE 0x00800000

/* Whether nothing needs backing later: private memory, or a kernel before 5.14. */
static bool all_backed;

/*
 * On a full file system, touching a hole raises SIGBUS; populating it fails instead. Returns false
 * also if that would take a system call that is ruled out.
 */
bool ktrace_local_back(int area, __u64 offset, __u64 size)
{
	__u64 start = offset & ~(__u64)(getpagesize() - 1);

	if (offset + size > ktrace_producer.layout.areas[area].size)
		return false;
	if (all_backed || offset + size <= KTRACE_LOCAL_BACKED)
		return true;
	return !ktrace_load(&ktrace_quiet) && !madvise((char *)ktrace_area(area) + start,
						       offset + size - start, MADV_POPULATE_WRITE);
}

/* Backs an area a step ahead of its use, to spare system calls and to serve a sealed process. */
bool ktrace_local_back_ahead(int area, __u64 end, __u64 *backed)
{
	__u64 size = ktrace_producer.layout.areas[area].size;
	__u64 from = ktrace_max(*backed, KTRACE_LOCAL_BACKED);
	__u64 goal = ktrace_min(ktrace_round_up(end, KTRACE_LOCAL_BACKED), size);

	if (end > size || (goal > from && !ktrace_local_back(area, from, goal - from)))
		return false;
	*backed = ktrace_max(from, goal);
	return true;
}

static const struct ktrace_store store = {
	.identify = ktrace_local_identify,
	.free_dead_claims = ktrace_local_free_dead_claims,
	.back = ktrace_local_back,
	.add_schemas = ktrace_local_add_schemas,
	.add_rules = ktrace_local_add_rules,
};

/* The kernel takes the TSC off this list when it stops trusting it. */
static __u32 choose_clock(void)
{
	static const char path[] =
		"/sys/devices/system/clocksource/clocksource0/available_clocksource";
	char list[256] = " ";

	if (ktrace_producer.store)
		return ktrace_producer.clock;
	ktrace_host_read(AT_FDCWD, path, list + 1, sizeof(list) - 1);
	if ((strstr(list, " tsc ") || strstr(list, " arch_sys_counter ")) && ktrace_host_counter())
		return KTRACE_CLOCK_COUNTER;
	return KTRACE_CLOCK_MONOTONIC;
}

static void fill_header(struct ktrace_producer *producer)
{
	struct ktrace_header *header = producer->header;

	ktrace_local_describe_process(header);
	ktrace_host_sample(&header->info.born);
	/* In order of birth, and below 2^63; the pid parts those born in the same microsecond. */
	header->info.id = (header->info.born.realtime >> 10 << 11 | (header->info.pid & 2047)) &
			  INT64_MAX;
	header->info.clock = choose_clock();
	header->info.layout = producer->layout;
	header->version = KTRACE_ABI_VERSION;
	header->magic = KTRACE_ABI_MAGIC;

	producer->store = &store;
	producer->id = header->info.id;
	producer->clock = header->info.clock;
	producer->pid = header->info.pid;
}

static int allocate(int fd, __u64 offset, __u64 size)
{
	int err;

	do
		err = size ? posix_fallocate(fd, (off_t)offset, (off_t)size) : 0;
	while (err == EINTR);
	return -err;
}

/* Gives disk blocks to all that can be touched without asking ktrace_local_back(). */
static int back_file(const struct ktrace_producer *producer, int fd)
{
	const struct ktrace_layout *layout = &producer->layout;
	int area, err = allocate(fd, 0, sizeof(struct ktrace_header));

	all_backed = !err && madvise(producer->header, 1, MADV_POPULATE_WRITE);
	if (all_backed)
		return allocate(fd, 0, layout->size);
	for (area = 0; !err && area < KTRACE_AREA_USED_; area++)
		err = allocate(fd, layout->areas[area].offset,
			       ktrace_local_footprint(layout, area));
	return err;
}

static int size_file(int fd, __u64 size)
{
	/* The kernel reads an int, but the request says long, and valgrind goes by that. */
	long flags = NO_COPY_ON_WRITE;
	struct rlimit limit;

	/* Passing the limit would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < size)
		return -EFBIG;
	/* With copy-on-write, even an allocated block can need a new one. Others refuse the flag. */
	ioctl(fd, (int)SET_FILE_FLAGS, &flags);
	return ftruncate(fd, (off_t)size) ? -errno : 0;
}

static void note_refusal(const struct ktrace_producer *producer, int dir, int error)
{
	struct ktrace_dir_refusal refusal = {
		.pid = getpid(),
		.error = error,
		.bytes = error == -EFBIG ? producer->layout.size :
					   ktrace_local_total_footprint(&producer->layout),
	};

	prctl(PR_GET_NAME, refusal.comm);
	ktrace_dir_note_refusal(dir, &refusal);
}

/* The mapping keeps the file open, and so its lock: the program is left no descriptor. */
static int attach_file(struct ktrace_producer *producer, int dir)
{
	char draft[64], name[64];
	int fd, err;

	snprintf(draft, sizeof(draft), ".%d-%llx.new", (int)getpid(),
		 (unsigned long long)ktrace_host_time(CLOCK_REALTIME));
	fd = openat(dir, draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	err = flock(fd, LOCK_EX | LOCK_NB) ? -errno : size_file(fd, producer->layout.size);
	if (!err)
		err = ktrace_memory_map(producer, fd);
	if (err)
		goto remove;
	err = back_file(producer, fd);
	if (err)
		goto unmap;
	fill_header(producer);
	snprintf(name, sizeof(name), "%016llx" KTRACE_DIR_PRODUCER_SUFFIX,
		 (unsigned long long)producer->id);
	if (renameat(dir, draft, dir, name)) {
		err = -errno;
		goto unmap;
	}
	close(fd);
	ktrace_local_inherit_rules(dir, producer->header);
	return 0;

unmap:
	ktrace_memory_unmap(producer);
remove:
	unlinkat(dir, draft, 0);
	close(fd);
	note_refusal(producer, dir, err);
	return err;
}

int ktrace_local_attach(struct ktrace_producer *producer, int dir)
{
	int err = ktrace_local_plan(producer, dir);

	if (!err)
		err = ktrace_local_rules_setup();
	if (err)
		return err;
	producer->fd = -1;
	producer->is_private = dir < 0;
	if (dir >= 0)
		return attach_file(producer, dir);
	err = ktrace_memory_map(producer, -1);
	if (err)
		return err;
	all_backed = true;
	fill_header(producer);
	return 0;
}
