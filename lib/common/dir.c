// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dir.h"
#include "host.h"

/* KTRACE_DIR, or else the user's own directory, whose path is built in @buffer. */
const char *ktrace_dir_path(char *buffer, size_t size)
{
	const char *path = secure_getenv("KTRACE_DIR");

	if (path && *path)
		return path;
	snprintf(buffer, size, "/dev/shm/ktrace-%u", (unsigned int)geteuid());
	return buffer;
}

/* Whoever can write to the directory can switch the program's events and replace its trace. */
int ktrace_dir_check(int dir)
{
	struct stat st;

	if (fstat(dir, &st))
		return -errno;
	if (!S_ISDIR(st.st_mode))
		return -ENOTDIR;
	return st.st_uid == geteuid() && !(st.st_mode & (S_IWGRP | S_IWOTH)) ? 0 : -EPERM;
}

/* Returns a descriptor; -EPERM if the directory is another's, or others may write to it. */
int ktrace_dir_open(const char *path, bool create)
{
	int dir, err;

	if (create && mkdir(path, 0700) && errno != EEXIST)
		return -errno;
	dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0)
		return -errno;
	err = ktrace_dir_check(dir);
	if (!err)
		return dir;
	close(dir);
	return err;
}

/* Whether a producer is alive, or a lease still counts. */
bool ktrace_dir_is_held(int fd)
{
	if (flock(fd, LOCK_SH | LOCK_NB))
		return errno == EWOULDBLOCK;
	flock(fd, LOCK_UN);
	return false;
}

static bool is_for(const struct ktrace_dir_ruleset *set, const struct ktrace_header *header)
{
	static const __u8 unknown_boot[sizeof(header->boot_id)];
	int i;

	if (memcmp(set->boot_id, header->boot_id, sizeof(set->boot_id)) != 0 &&
	    memcmp(header->boot_id, unknown_boot, sizeof(unknown_boot)) != 0)
		return false;
	if ((!set->pid && !set->producer) || set->producer == header->info.id)
		return true;
	for (i = 0; set->pid && i <= KTRACE_MAX_ANCESTORS; i++) {
		if (set->pid == (i ? header->info.ancestors[i - 1] : header->info.pid) &&
		    set->start_time == header->start_times[i])
			return true;
	}
	return false;
}

/* Puts @more, which share one stamp, behind all rules that are no newer. */
static int insert(struct ktrace_rules *rules, const struct ktrace_rules *more)
{
	const struct ktrace_rule *first = more->data, *rule;
	char *data = rules->data;
	__u32 at = 0;

	if (rules->bytes + more->bytes > ktrace_min(rules->room, KTRACE_MAX_RULE_BYTES))
		return -E2BIG;
	ktrace_rules_for_each(rule, rules) {
		if (rule->stamp > first->stamp)
			break;
		at += rule->size;
	}
	memmove(data + at + more->bytes, data + at, rules->bytes - at);
	memcpy(data + at, more->data, more->bytes);
	rules->bytes += more->bytes;
	return 0;
}

static int collect_sets(char *data, size_t size, const struct ktrace_header *header,
			struct ktrace_rules *rules)
{
	while (size) {
		const struct ktrace_dir_ruleset *set = (const void *)data;
		struct ktrace_rules more = { .data = data + sizeof(*set) };

		if (size < sizeof(*set) || set->bytes > size - sizeof(*set))
			return -EINVAL;
		more.bytes = set->bytes;
		if (ktrace_rules_check(&more))
			return -EINVAL;
		if (more.bytes && is_for(set, header) && insert(rules, &more))
			return -E2BIG;
		data += sizeof(*set) + set->bytes;
		size -= sizeof(*set) + set->bytes;
	}
	return 0;
}

static int collect_file(int dir, const char *name, bool is_lease,
			const struct ktrace_header *header, struct ktrace_rules *rules)
{
	int fd = openat(dir, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	char *data = NULL;
	struct stat st;
	int err = 0;

	if (fd < 0)
		return errno == ENOENT ? 0 : -errno;
	if (is_lease && !ktrace_dir_is_held(fd))
		goto out;
	err = -EINVAL;
	if (fstat(fd, &st) || !S_ISREG(st.st_mode) || st.st_size > KTRACE_DIR_MAX_RULES_FILE)
		goto out;
	data = malloc(st.st_size + 1);
	if (!data)
		err = -ENOMEM;
	else if (pread(fd, data, st.st_size, 0) == st.st_size)
		err = collect_sets(data, st.st_size, header, rules);
out:
	free(data);
	close(fd);
	return err;
}

bool ktrace_dir_has_suffix(const char *name, const char *suffix)
{
	const char *dot = strrchr(name, '.');

	return dot && !strcmp(dot, suffix);
}

void ktrace_dir_note_refusal(int dir, const struct ktrace_dir_refusal *refusal)
{
	char name[80], *slash;
	int fd;

	snprintf(name, sizeof(name), "%u.%d.%llu.%.15s" KTRACE_DIR_REFUSAL_SUFFIX, refusal->pid,
		 -refusal->error, (unsigned long long)refusal->bytes, refusal->comm);
	while ((slash = strchr(name, '/')))
		*slash = '_';
	fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0)
		close(fd);
}

bool ktrace_dir_parse_refusal(const char *name, struct ktrace_dir_refusal *refusal)
{
	const char *suffix = strrchr(name, '.');
	__u64 numbers[3];
	size_t i;

	if (!ktrace_dir_has_suffix(name, KTRACE_DIR_REFUSAL_SUFFIX))
		return false;
	for (i = 0; i < KTRACE_ARRAY_SIZE(numbers); i++) {
		char *end;

		numbers[i] = strtoull(name, &end, 10);
		if (end == name || *end != '.' || end == suffix)
			return false;
		name = end + 1;
	}
	*refusal = (struct ktrace_dir_refusal){ .pid = numbers[0],
						.error = -(int)(numbers[1] & 0xfff),
						.bytes = numbers[2] };
	memcpy(refusal->comm, name, ktrace_min(suffix - name, sizeof(refusal->comm) - 1));
	return true;
}

/* Gathers the tools' rules for one producer. A bad file costs only itself, and gives the result. */
int ktrace_dir_collect_rules(int dir, const struct ktrace_header *header,
			     struct ktrace_rules *rules)
{
	int err = collect_file(dir, KTRACE_DIR_RULES, false, header, rules);
	int fd = openat(dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!entries) {
		err = -errno;
		if (fd >= 0)
			close(fd);
		return err;
	}
	while ((entry = readdir(entries))) {
		int result = 0;

		if (ktrace_dir_has_suffix(entry->d_name, KTRACE_DIR_LEASE_SUFFIX))
			result = collect_file(dir, entry->d_name, true, header, rules);
		err = result ? result : err;
	}
	closedir(entries);
	return err;
}
