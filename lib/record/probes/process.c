// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/host.h"
#include "process.h"

#define EVENTFD "anon_inode:[eventfd]"

static DIR *open_folder(__u32 pid, const char *name)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);
	return opendir(path);
}

/* The next entry that is a number, or -1. */
static long next_number(DIR *folder)
{
	const struct dirent *entry;

	while ((entry = readdir(folder))) {
		if (!entry->d_name[strspn(entry->d_name, "0123456789")])
			return strtol(entry->d_name, NULL, 10);
	}
	return -1;
}

/* The next descriptor in /proc/PID/fd that links to @target, or -1. */
static long next_descriptor(DIR *folder, const char *target)
{
	char name[24], link[32];
	long fd;

	while ((fd = next_number(folder)) >= 0) {
		snprintf(name, sizeof(name), "%ld", fd);
		if (readlinkat(dirfd(folder), name, link, sizeof(link)) ==
			    (ssize_t)strlen(target) &&
		    !memcmp(link, target, strlen(target)))
			break;
	}
	return fd;
}

static int add_file(struct ktrace_array *paths, struct ktrace_map *seen, const char *path)
{
	struct stat status;
	char *copy;

	if (stat(path, &status))
		return -errno;
	if (ktrace_map_get(seen, status.st_ino ^ status.st_dev << 40))
		return 0;
	copy = strdup(path);
	if (!copy || ktrace_array_add(paths, copy)) {
		free(copy);
		return -ENOMEM;
	}
	return ktrace_map_set(seen, status.st_ino ^ status.st_dev << 40, copy);
}

int ktrace_process_files(__u32 pid, struct ktrace_array *paths)
{
	struct ktrace_map seen = { 0 };
	char path[80], *line = NULL, *at;
	size_t room = 0;
	FILE *maps;
	int error;

	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return -errno;
	snprintf(path, sizeof(path), "/proc/%u/exe", pid);
	error = add_file(paths, &seen, path);
	/* A line is "START-END r-xp ...", and the link's name has no leading zeros. */
	while (!error && getline(&line, &room, maps) > 0) {
		__u64 start = strtoull(line, &at, 16), end = strtoull(at + 1, &at, 16);

		snprintf(path, sizeof(path), "/proc/%u/map_files/%llx-%llx", pid, start, end);
		if (!strncmp(at, " r-x", 4) && add_file(paths, &seen, path) == -ENOMEM)
			error = -ENOMEM;
	}
	free(line);
	fclose(maps);
	ktrace_map_clear(&seen, NULL);
	return error;
}

int ktrace_process_threads(__u32 pid, struct ktrace_buffer *tids)
{
	DIR *tasks = open_folder(pid, "task");
	int error = 0;
	long tid;

	if (!tasks)
		return -errno;
	while (!error && (tid = next_number(tasks)) >= 0)
		error = ktrace_buffer_add(tids, &(__u32){ tid }, sizeof(__u32));
	closedir(tasks);
	return error;
}

int ktrace_process_check_vm(__u32 pid)
{
	DIR *fds = open_folder(pid, "fd");
	long fd;

	if (!fds)
		return -errno;
	fd = next_descriptor(fds, "anon_inode:kvm-vm");
	closedir(fds);
	return fd < 0 ? -ENODEV : 0;
}

/* All eventfds share one inode, so only this number tells them apart. Returns -1 after the last. */
static long next_eventfd_id(__u32 pid, DIR *fds)
{
	char path[64], info[512];
	const char *line;
	long fd;

	while ((fd = next_descriptor(fds, EVENTFD)) >= 0) {
		snprintf(path, sizeof(path), "/proc/%u/fdinfo/%ld", pid, fd);
		if (ktrace_host_read(AT_FDCWD, path, info, sizeof(info)) <= 0)
			continue;
		line = strstr(info, "eventfd-id:");
		if (line)
			return strtol(strchr(line, ':') + 1, NULL, 10);
	}
	return -1;
}

static bool holds_any(__u32 pid, const struct ktrace_map *ids)
{
	DIR *fds = open_folder(pid, "fd");
	long id;

	if (!fds)
		return false;
	do
		id = next_eventfd_id(pid, fds);
	while (id >= 0 && !ktrace_map_get(ids, id));
	closedir(fds);
	return id >= 0;
}

int ktrace_process_back_ends(__u32 pid, struct ktrace_buffer *pids)
{
	DIR *fds = open_folder(pid, "fd"), *processes;
	struct ktrace_map ids = { 0 };
	long id, other;
	int error = 0;

	if (!fds)
		return -errno;
	while (!error && (id = next_eventfd_id(pid, fds)) >= 0)
		error = ktrace_map_set(&ids, id, pids);
	closedir(fds);
	processes = opendir("/proc");
	while (!error && processes && (other = next_number(processes)) >= 0) {
		if (other != pid && other != getpid() && holds_any(other, &ids))
			error = ktrace_buffer_add(pids, &(__u32){ other }, sizeof(__u32));
	}
	if (processes)
		closedir(processes);
	ktrace_map_clear(&ids, NULL);
	return error;
}
