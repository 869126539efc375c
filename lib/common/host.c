// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"

/* Fields of /proc/PID/stat. */
#define STAT_PARENT 4
#define STAT_START_TIME 22

__u64 ktrace_host_time_offset;

/* Reads at most @size - 1 bytes and ends them with a NUL. Returns the length or -errno. */
ssize_t ktrace_host_read(int dir, const char *path, char *buffer, size_t size)
{
	int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	ssize_t length = 0, n = 1;

	buffer[0] = '\0';
	if (fd < 0)
		return -errno;
	while (n && (size_t)length < size - 1) {
		n = read(fd, buffer + length, size - 1 - length);
		if (n < 0 && errno != EINTR) {
			length = -errno;
			break;
		}
		length += n > 0 ? n : 0;
		buffer[length] = '\0';
	}
	close(fd);
	return length;
}

__u64 ktrace_host_stat_field(const char *text, int number)
{
	/* Field 2 is the name in parentheses, which may hold anything. */
	const char *at = strrchr(text, ')');

	for (; at && number > 2; number--)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

int ktrace_host_process(__u32 pid, struct ktrace_process_stat *process)
{
	char path[32], line[1024];
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/%u/stat", pid);
	length = ktrace_host_read(AT_FDCWD, path, line, sizeof(line));
	if (length <= 0)
		return !length || length == -ENOENT ? -ESRCH : (int)length;
	process->parent = ktrace_host_stat_field(line, STAT_PARENT);
	process->start_time = ktrace_host_stat_field(line, STAT_START_TIME);
	return 0;
}

/* All zeros where /proc is out of reach. */
void ktrace_host_boot_id(__u8 id[16])
{
	char text[40];
	const char *at;
	int digits = 0;

	memset(id, 0, 16);
	if (ktrace_host_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", text, sizeof(text)) < 0)
		return;
	for (at = text; *at && digits < 32; at++) {
		if (*at == '-')
			continue;
		id[digits / 2] = id[digits / 2] << 4 | ((*at <= '9' ? *at : *at + 9) & 15);
		digits++;
	}
}

/* The file describes the namespace of future children, which after unshare() is not the caller's. */
void ktrace_host_find_time_offset(void)
{
	struct stat own, children;
	char text[128], *at;
	__u64 offset;

	if (ktrace_host_read(AT_FDCWD, "/proc/self/timens_offsets", text, sizeof(text)) < 0)
		return;
	/* The first line is "monotonic SECONDS NANOSECONDS". */
	offset = strtoll(text + strcspn(text, " "), &at, 10) * 1000000000ULL;
	offset += strtoull(at, NULL, 10);
	/* Each name that is looked up in /proc leaves an inode in the kernel's memory. */
	if (offset == __atomic_load_n(&ktrace_host_time_offset, __ATOMIC_RELAXED))
		return;
	if (stat("/proc/self/ns/time", &own) ||
	    stat("/proc/self/ns/time_for_children", &children) || own.st_ino != children.st_ino)
		return;
	__atomic_store_n(&ktrace_host_time_offset, offset, __ATOMIC_RELAXED);
}

/* The tightest of a few tries, since any one of them may be interrupted. */
void ktrace_host_sample(struct ktrace_clock_sample *sample)
{
	__u64 best = UINT64_MAX;
	int i;

	for (i = 0; i < 8; i++) {
		__u64 before = ktrace_host_counter();
		__u64 monotonic = ktrace_host_time(CLOCK_MONOTONIC);
		__u64 after = ktrace_host_counter();
		__u64 realtime = ktrace_host_time(CLOCK_REALTIME);
		__u64 last = ktrace_host_time(CLOCK_MONOTONIC);
		__u64 spread = ktrace_host_counter() - before;

		if (spread >= best)
			continue;
		best = spread;
		sample->counter = before + (after - before) / 2;
		sample->monotonic = monotonic;
		sample->realtime = realtime - (last - monotonic) / 2;
	}
}
