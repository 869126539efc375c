// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/host.h"
#include "kvm.h"

/* The offset is signed and the ratio is not; strtoull() takes both, modulo 2^64. */
static bool read_number(int vm, __u32 id, const char *file, __u64 *number)
{
	char path[64], text[32];

	snprintf(path, sizeof(path), "vcpu%u/%s", id, file);
	if (ktrace_host_read(vm, path, text, sizeof(text)) <= 0)
		return false;
	*number = strtoull(text, NULL, 10);
	return true;
}

/* Without hardware scaling, only the offset has a file. */
static bool read_transform(int vm, __u32 id, struct ktrace_tsc_transform *transform)
{
	__u64 ratio, bits;

	*transform = (struct ktrace_tsc_transform){ .ratio = 1 };
	if (read_number(vm, id, "tsc-scaling-ratio", &ratio) &&
	    read_number(vm, id, "tsc-scaling-ratio-frac-bits", &bits))
		*transform = (struct ktrace_tsc_transform){ .ratio = ratio, .frac_bits = bits };
	/* Last, so that a VM which ends meanwhile is not taken for an unscaled one. */
	return read_number(vm, id, "tsc-offset", &transform->offset);
}

static int walk_vm(int kvm, const char *name, __s32 wanted, ktrace_kvm_fn *found, void *context)
{
	int fd = openat(kvm, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC), result = 0;
	DIR *vm = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	struct ktrace_tsc_transform transform;

	if (!vm) {
		if (fd >= 0)
			close(fd);
		return 0;
	}
	while (!result && (entry = readdir(vm))) {
		__u32 id;

		if (strncmp(entry->d_name, "vcpu", 4))
			continue;
		id = strtoul(entry->d_name + 4, NULL, 10);
		if ((wanted < 0 || id == (__u32)wanted) && read_transform(fd, id, &transform))
			result = found(context, strtoul(name, NULL, 10), id, &transform);
	}
	closedir(vm);
	return result;
}

/* A VM's folder is named TID-FD. */
int ktrace_kvm_walk(const char *dir, __s32 id, ktrace_kvm_fn *found, void *context)
{
	DIR *kvm = opendir(dir);
	const struct dirent *entry;
	int result = 0;

	if (!kvm)
		return 0;
	while (!result && (entry = readdir(kvm))) {
		if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
			result = walk_vm(dirfd(kvm), entry->d_name, id, found, context);
	}
	closedir(kvm);
	return result;
}
