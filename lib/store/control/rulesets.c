// SPDX-License-Identifier: MIT
/* A directory's files of rules. The caller holds the directory's lock. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/dir.h"
#include "common/host.h"
#include "internal.h"

#define DRAFT_NAME "rules.draft"

static struct ktrace_rules rules_of(struct ktrace_dir_ruleset *set)
{
	return (struct ktrace_rules){ .data = set + 1, .bytes = set->bytes, .room = set->bytes };
}

static struct ktrace_dir_ruleset *next_set(const struct ktrace_rulesets *sets,
					   struct ktrace_dir_ruleset *set)
{
	size_t at = set ? (size_t)((char *)(set + 1) - sets->data) + set->bytes : 0;

	return at < sets->size ? (struct ktrace_dir_ruleset *)(sets->data + at) : NULL;
}

static int check(const struct ktrace_rulesets *sets)
{
	struct ktrace_dir_ruleset *set;

	for (set = next_set(sets, NULL); set; set = next_set(sets, set)) {
		size_t left = sets->data + sets->size - (char *)set;
		struct ktrace_rules rules;

		if (left < sizeof(*set) || set->bytes > left - sizeof(*set))
			return -EBADMSG;
		rules = rules_of(set);
		if (ktrace_rules_check(&rules))
			return -EBADMSG;
	}
	return 0;
}

/* Reads the lasting rules; -EBADMSG if their file is damaged. Free .data in any case. */
int ktrace_rulesets_load(struct ktrace_rulesets *sets, int dir)
{
	int fd = openat(dir, KTRACE_DIR_RULES, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	int err = -EBADMSG;
	struct stat st;

	*sets = (struct ktrace_rulesets){ 0 };
	if (fd < 0)
		return errno == ENOENT ? 0 : -errno;
	if (!fstat(fd, &st) && S_ISREG(st.st_mode) && st.st_size <= KTRACE_DIR_MAX_RULES_FILE) {
		sets->size = st.st_size;
		sets->data = malloc(sets->size + 1);
		if (!sets->data)
			err = -ENOMEM;
		else if (pread(fd, sets->data, sets->size, 0) == st.st_size)
			err = check(sets);
	}
	close(fd);
	return err;
}

/* Keeps as many bytes of each set's rules as @keep returns; a set that is left empty goes. */
static void filter(struct ktrace_rulesets *sets,
		   __u32 (*keep)(struct ktrace_dir_ruleset *set, const void *context),
		   const void *context)
{
	struct ktrace_dir_ruleset *set, *next;
	size_t size = 0;

	for (set = next_set(sets, NULL); set; set = next) {
		__u32 bytes;

		next = next_set(sets, set);
		bytes = keep(set, context);
		if (!bytes)
			continue;
		set->bytes = bytes;
		memmove(sets->data + size, set, sizeof(*set) + bytes);
		size += sizeof(*set) + bytes;
	}
	sets->size = size;
}

static __u32 keep_others(struct ktrace_dir_ruleset *set, const void *pid)
{
	return set->pid == *(const __u32 *)pid ? 0 : set->bytes;
}

void ktrace_rulesets_drop(struct ktrace_rulesets *sets, __u32 pid)
{
	filter(sets, keep_others, &pid);
}

static __u32 keep_useful(struct ktrace_dir_ruleset *set, const void *context)
{
	const struct ktrace_family family = { .pid = set->pid };
	const struct ktrace_listing *listing = context;
	struct ktrace_process_stat process;
	__u8 boot_id[sizeof(set->boot_id)];
	size_t i;

	ktrace_host_boot_id(boot_id);
	if (memcmp(boot_id, set->boot_id, sizeof(boot_id)) != 0)
		return 0;
	if (!set->pid ||
	    (!ktrace_host_process(set->pid, &process) && process.start_time == set->start_time))
		return set->bytes;
	for (i = 0; i < listing->count; i++) {
		const struct ktrace_entry *entry = &listing->entries[i];

		if (!(entry->info.flags & KTRACE_PRODUCER_DEAD) &&
		    (entry->info.id == set->producer || ktrace_family_has(&family, entry)))
			return set->bytes;
	}
	return 0;
}

/* Drops the rules of earlier boots, and of processes that have gone and left no producer alive. */
void ktrace_rulesets_prune(struct ktrace_rulesets *sets, const struct ktrace_listing *listing)
{
	filter(sets, keep_useful, listing);
}

struct addition {
	struct ktrace_dir_ruleset head;
	const struct ktrace_rules *rules;
	void *scratch;
};

/* Whether @a is for everybody that @b is for. */
static bool covers(const struct ktrace_dir_ruleset *a, const struct ktrace_dir_ruleset *b)
{
	return !a->pid || (a->pid == b->pid && a->start_time == b->start_time &&
			   (!b->producer || a->producer == b->producer));
}

/* A merge leaves the old rules that still count in front of the new ones. */
static __u32 keep_unsuperseded(struct ktrace_dir_ruleset *set, const void *context)
{
	const struct addition *addition = context;
	struct ktrace_rules merged = { addition->scratch, set->bytes, KTRACE_MAX_RULE_BYTES };

	if (!covers(&addition->head, set))
		return set->bytes;
	memcpy(merged.data, set + 1, set->bytes);
	if (ktrace_rules_merge(&merged, addition->rules, 0))
		return set->bytes;
	merged.bytes -= addition->rules->bytes;
	memcpy(set + 1, merged.data, merged.bytes);
	return merged.bytes;
}

static int add_set(struct ktrace_rulesets *sets, const struct addition *addition)
{
	size_t size = sizeof(addition->head) + addition->head.bytes, shared = addition->head.bytes;
	struct ktrace_dir_ruleset *set;
	struct ktrace_rules rules;
	char *data;

	filter(sets, keep_unsuperseded, addition);
	for (set = next_set(sets, NULL); set; set = next_set(sets, set))
		shared += covers(set, &addition->head) ? set->bytes : 0;
	if (shared > KTRACE_MAX_RULE_BYTES || sets->size + size > KTRACE_DIR_MAX_RULES_FILE)
		return -E2BIG;
	data = realloc(sets->data, sets->size + size);
	if (!data)
		return -ENOMEM;
	set = (struct ktrace_dir_ruleset *)(data + sets->size);
	sets->data = data;
	sets->size += size;
	*set = addition->head;
	rules = rules_of(set);
	rules.bytes = 0;
	return ktrace_rules_merge(&rules, addition->rules, ktrace_host_time(CLOCK_MONOTONIC));
}

/* Stamps and adds @rules, and drops those that they supersede, so that toggling fills nothing. */
int ktrace_rulesets_add(struct ktrace_rulesets *sets, const struct ktrace_rules *rules,
			const struct ktrace_family *family)
{
	struct addition addition = {
		.head = { .bytes = rules->bytes, .pid = family->pid },
		.rules = rules,
		.scratch = malloc(KTRACE_MAX_RULE_BYTES),
	};
	int err = addition.scratch ? 0 : -ENOMEM;
	__u32 i;

	addition.head.start_time = family->start_time;
	ktrace_host_boot_id(addition.head.boot_id);
	for (i = 0; !err && i < family->nr_mapped; i++) {
		if (!family->mapped[i].in_dir)
			continue;
		addition.head.producer = family->mapped[i].id;
		err = add_set(sets, &addition);
	}
	if (!err && !addition.head.producer)
		err = add_set(sets, &addition);
	free(addition.scratch);
	return err;
}

/* Replaces the file @name. With @hold, returns a descriptor that has held it from the start. */
int ktrace_rulesets_save(const struct ktrace_rulesets *sets, int dir, const char *name, bool hold)
{
	int fd, err = 0;

	unlinkat(dir, DRAFT_NAME, 0);
	fd = openat(dir, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;

	/* A short write sets no errno. */
	errno = ENOSPC;
	if ((sets->size && write(fd, sets->data, sets->size) != (ssize_t)sets->size) ||
	    (hold && flock(fd, LOCK_EX)) || renameat(dir, DRAFT_NAME, dir, name)) {
		err = -errno;
		unlinkat(dir, DRAFT_NAME, 0);
	}
	if (!err && hold)
		return fd;
	close(fd);
	return err;
}
