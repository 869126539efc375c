// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/dir.h"
#include "common/host.h"
#include "internal.h"

/* A tool that was stopped with the lock in its hand must not hang all others. */
#define LOCK_PATIENCE_NS 30000000000ULL
#define LOCK_RETRY_US 2000

struct ktrace_lease {
	struct ktrace_stores *stores;
	int device;
	int file;
	char name[48];
};

struct change {
	struct ktrace_family family;
	const struct ktrace_rules *rules; /* NULL for a reset */
	struct ktrace_lease *lease;
};

static int change_module(int device, const struct change *change)
{
	struct ktrace_rules_args args = { .size = sizeof(args), .pid = change->family.pid };
	const struct ktrace_family *family = &change->family;
	__u32 i;

	if (!change->rules) {
		args.flags = KTRACE_RULES_RESET;
		return ioctl(device, KTRACE_IOC_RULES, &args) ? -errno : 0;
	}
	args.flags = change->lease ? KTRACE_RULES_LEASE : 0;
	args.rules = (uintptr_t)change->rules->data;
	args.bytes = change->rules->bytes;
	for (i = 0; i < family->nr_mapped; i++) {
		if (family->mapped[i].in_dir)
			continue;
		args.producer = family->mapped[i].id;
		if (ioctl(device, KTRACE_IOC_RULES, &args))
			return -errno;
	}
	return !args.producer && ioctl(device, KTRACE_IOC_RULES, &args) ? -errno : 0;
}

/* Returns the descriptor that holds the lock. */
static int lock_dir(struct ktrace_stores *stores, bool create)
{
	__u64 deadline = ktrace_host_time(CLOCK_MONOTONIC) + LOCK_PATIENCE_NS;
	int lock = ktrace_dir_open(stores->dir_path, create), err = 0;

	if (lock < 0)
		return lock;
	while (!err && flock(lock, LOCK_EX | LOCK_NB)) {
		if (errno != EWOULDBLOCK)
			err = -errno;
		else if (ktrace_host_time(CLOCK_MONOTONIC) > deadline)
			err = -EBUSY;
		else
			usleep(LOCK_RETRY_US);
	}
	ktrace_files_reopen(stores);
	if (!err && stores->dir >= 0)
		return lock;
	close(lock);
	return err ? err : stores->dir;
}

static bool is_stale(struct ktrace_stores *stores, const char *name)
{
	int fd = openat(stores->dir, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	bool stale = fd >= 0 && !ktrace_dir_is_held(fd);

	if (fd >= 0)
		close(fd);
	return stale;
}

static int find_stale(struct ktrace_stores *stores, const char *name, void *context)
{
	(void)context;
	return is_stale(stores, name);
}

static int remove_stale(struct ktrace_stores *stores, const char *name, void *context)
{
	(void)context;
	if (is_stale(stores, name))
		unlinkat(stores->dir, name, 0);
	return 0;
}

static int settle(struct ktrace_stores *stores)
{
	ktrace_files_each(stores, KTRACE_DIR_LEASE_SUFFIX, remove_stale, NULL);
	return ktrace_stores_apply_rules(stores);
}

static int write_lease(struct ktrace_stores *stores, const struct change *change)
{
	struct ktrace_lease *lease = change->lease;
	struct ktrace_rulesets sets = { 0 };
	int err = ktrace_rulesets_add(&sets, change->rules, &change->family);

	snprintf(lease->name, sizeof(lease->name), "%d-%llx" KTRACE_DIR_LEASE_SUFFIX, getpid(),
		 (unsigned long long)ktrace_host_time(CLOCK_MONOTONIC));
	lease->file = err ? err : ktrace_rulesets_save(&sets, stores->dir, lease->name, true);
	free(sets.data);
	return lease->file < 0 ? lease->file : 0;
}

static int write_lasting(struct ktrace_stores *stores, const struct change *change)
{
	struct ktrace_listing listing = { 0 };
	struct ktrace_rulesets sets;
	int err;

	if (!change->rules && !change->family.pid)
		return unlinkat(stores->dir, KTRACE_DIR_RULES, 0) && errno != ENOENT ? -errno : 0;
	err = ktrace_rulesets_load(&sets, stores->dir);
	if (!err)
		err = ktrace_files_list(stores, &listing);
	if (err)
		goto out;
	ktrace_rulesets_prune(&sets, &listing);
	if (change->rules)
		err = ktrace_rulesets_add(&sets, change->rules, &change->family);
	else
		ktrace_rulesets_drop(&sets, change->family.pid);
	if (!err)
		err = ktrace_rulesets_save(&sets, stores->dir, KTRACE_DIR_RULES, false);
out:
	ktrace_listing_free(&listing);
	free(sets.data);
	return err;
}

static int change_dir(struct ktrace_stores *stores, const struct change *change)
{
	int lock = lock_dir(stores, change->rules), err;

	if (lock < 0)
		return lock == -ENOENT && !change->rules ? 0 : lock;
	err = change->lease ? write_lease(stores, change) : write_lasting(stores, change);
	if (!err)
		err = settle(stores);
	close(lock);
	return err;
}

static int make_change(struct ktrace_stores *stores, struct change *change, __u32 pid)
{
	int device = change->lease ? change->lease->device : stores->device;
	int err = ktrace_family_find(&change->family, pid);

	/* Rules for a process that has gone can still be dropped. */
	if (!change->rules)
		err = 0;
	else if (!err)
		err = ktrace_rules_check(change->rules);
	if (err || (change->rules && !change->rules->bytes))
		return err;
	if (device < 0)
		return change_dir(stores, change);

	/* With the module at hand, few programs live in the directory: its faults are not fatal. */
	err = change_module(device, change);
	if (err)
		return err;
	err = change_dir(stores, change);
	if (err && stores->dir >= 0)
		ktrace_stores_warn(stores, "the rules in %s are as they were: %s", stores->dir_path,
				   strerror(-err));
	return 0;
}

int ktrace_stores_add_rules(struct ktrace_stores *stores, const struct ktrace_rules *rules,
			    __u32 pid)
{
	return make_change(stores, &(struct change){ .rules = rules }, pid);
}

int ktrace_stores_reset_rules(struct ktrace_stores *stores, __u32 pid)
{
	return make_change(stores, &(struct change){ .rules = NULL }, pid);
}

int ktrace_stores_lease_rules(struct ktrace_stores *stores, const struct ktrace_rules *rules,
			      __u32 pid, struct ktrace_lease **result)
{
	struct ktrace_lease *lease = malloc(sizeof(*lease));
	int err = 0;

	*result = NULL;
	if (!lease)
		return -ENOMEM;
	*lease = (struct ktrace_lease){ .stores = stores, .device = -1, .file = -1 };
	if (stores->device >= 0) {
		lease->device = ktrace_device_open(stores->device_path);
		err = lease->device < 0 ? lease->device : 0;
	}
	if (!err)
		err = make_change(stores, &(struct change){ .rules = rules, .lease = lease }, pid);
	if (err)
		ktrace_lease_end(lease);
	else
		*result = lease;
	return err;
}

void ktrace_lease_end(struct ktrace_lease *lease)
{
	if (!lease)
		return;
	if (lease->device >= 0)
		close(lease->device);
	if (lease->file >= 0) {
		/* A forked child may share the descriptor, and closing would then release nothing. */
		flock(lease->file, LOCK_UN);
		close(lease->file);
		ktrace_stores_sweep(lease->stores);
	}
	free(lease);
}

int ktrace_stores_sweep(struct ktrace_stores *stores)
{
	int lock, err;

	if (stores->dir < 0 || ktrace_dir_check(stores->dir) ||
	    ktrace_files_each(stores, KTRACE_DIR_LEASE_SUFFIX, find_stale, NULL) <= 0)
		return 0;
	lock = lock_dir(stores, false);
	if (lock < 0)
		return lock;
	err = settle(stores);
	close(lock);
	return err;
}
