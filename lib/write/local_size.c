// SPDX-License-Identifier: MIT
/*
 * How large a producer's file is.
 *
 * A site cannot ask for disk blocks, and touching a hole in a full file system raises SIGBUS. So all
 * rings get their blocks at the start, used or not, and the default size must be modest: it gives
 * rings only to the CPUs that are online, and stays within a share of the file system.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "common/abi/layout.h"
#include "common/host.h"
#include "local.h"
#include "settings.h"

#define MIB (1ULL << 20)
#define DEFAULT_PER_CPU (4 * MIB)
#define MAX_DEFAULT (64 * MIB)

/* With more possible CPUs than this, most are slots for hot-plugging that will stay empty. */
#define FEW_CPUS 16

/* One more than the last number in a list of CPUs, such as "0-3,8-11". */
static __u32 end_of_list(const char *path)
{
	char text[4096];
	ssize_t at = ktrace_host_read(AT_FDCWD, path, text, sizeof(text));

	if (at <= 0)
		return ktrace_max(sysconf(_SC_NPROCESSORS_CONF), 1);
	while (at > 0 && text[at - 1] != '-' && text[at - 1] != ',')
		at--;
	return strtoul(text + at, NULL, 10) + 1;
}

/* A CPU beyond this number that comes online later uses the spare rings. */
static __u32 cpus_with_rings(void)
{
	static __u32 cpus;

	if (cpus)
		return cpus;
	cpus = end_of_list("/sys/devices/system/cpu/possible");
	if (cpus > FEW_CPUS)
		cpus = end_of_list("/sys/devices/system/cpu/online");
	return cpus;
}

__u64 ktrace_local_footprint(const struct ktrace_layout *layout, int area)
{
	__u64 size = layout->areas[area].size;

	return area < KTRACE_AREA_HEADS ? ktrace_min(size, KTRACE_LOCAL_BACKED) : size;
}

__u64 ktrace_local_total_footprint(const struct ktrace_layout *layout)
{
	__u64 total = KTRACE_LOCAL_BACKED;
	int area;

	for (area = 0; area < KTRACE_AREA_USED_; area++)
		total += ktrace_local_footprint(layout, area);
	return total;
}

/* Ten producers fit into 64 MiB, and fifty into 1 GiB. Once room is short, each takes half of it. */
static __u64 share_of(int dir)
{
	struct statfs fs;

	/* A tmpfs without a limit has no count of blocks. */
	if (dir < 0 || fstatfs(dir, &fs) || !fs.f_blocks)
		return UINT64_MAX;
	return ktrace_min(5 * MIB + (__u64)fs.f_blocks * fs.f_bsize / 80,
			  (__u64)fs.f_bavail * fs.f_bsize / 2);
}

int ktrace_local_plan(struct ktrace_producer *producer, int dir)
{
	struct ktrace_attach_args *args = &producer->args;
	__u32 cpus = cpus_with_rings();
	__u64 share;
	int err;

	if (args->budget)
		return ktrace_layout_plan(&producer->layout, args, cpus);

	/* The budget stays in @args, because a child's ktrace_attach() needs the same layout. */
	args->budget = ktrace_settings_wished_budget() ?:
			       ktrace_min(ktrace_max(cpus, 2) * DEFAULT_PER_CPU, MAX_DEFAULT);
	for (share = share_of(dir);; args->budget /= 2) {
		err = ktrace_layout_plan(&producer->layout, args, cpus);
		if (err || args->budget == 1 ||
		    ktrace_local_total_footprint(&producer->layout) <= share)
			return err;
	}
}
