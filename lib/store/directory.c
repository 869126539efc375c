// SPDX-License-Identifier: MIT
/* A directory as a store. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/abi/layout.h"
#include "common/dir.h"
#include "common/host.h"
#include "internal.h"

#define ID_DIGITS 16

struct search {
	struct ktrace_listing *listing;
	__u8 boot_id[16];
};

/*
 * Anybody could have planted the default directory, so it must be the user's own. One that was asked
 * for by name may be read whoever owns it.
 */
void ktrace_files_reopen(struct ktrace_stores *stores)
{
	if (stores->dir >= 0)
		close(stores->dir);
	if (stores->dir_is_named) {
		stores->dir = open(stores->dir_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		stores->dir = stores->dir < 0 ? -errno : stores->dir;
	} else {
		stores->dir = ktrace_dir_open(stores->dir_path, false);
	}
}

void ktrace_files_name(char name[KTRACE_FILE_NAME_SIZE], __u64 id)
{
	snprintf(name, KTRACE_FILE_NAME_SIZE, "%016llx" KTRACE_DIR_PRODUCER_SUFFIX,
		 (unsigned long long)id);
}

/* Whether @name starts like a producer's. */
bool ktrace_files_id(const char *name, __u64 *id)
{
	const char *suffix = KTRACE_DIR_PRODUCER_SUFFIX;

	if (strspn(name, "0123456789abcdef") != ID_DIGITS ||
	    strncmp(name + ID_DIGITS, suffix, strlen(suffix)) != 0)
		return false;
	*id = strtoull(name, NULL, 16);
	return *id;
}

static int open_file(struct ktrace_stores *stores, const char *name, int mode)
{
	int fd = openat(stores->dir, name, mode | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);

	if (fd >= 0)
		return fd;
	return errno == ENOENT ? -ESTALE : -errno;
}

int ktrace_files_open(struct ktrace_stores *stores, __u64 id, int mode)
{
	char name[KTRACE_FILE_NAME_SIZE];

	if (stores->dir < 0)
		return -ESTALE;
	ktrace_files_name(name, id);
	return open_file(stores, name, mode);
}

/* Visits the names that end in @suffix, until a visit returns non-zero. */
int ktrace_files_each(struct ktrace_stores *stores, const char *suffix, ktrace_file_fn *visit,
		      void *context)
{
	int fd = openat(stores->dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	int err = 0;

	if (!entries) {
		err = errno == ENOENT ? 0 : -errno;
		if (fd >= 0)
			close(fd);
		return err;
	}
	while (!err && (entry = readdir(entries))) {
		if (ktrace_dir_has_suffix(entry->d_name, suffix))
			err = visit(stores, entry->d_name, context);
	}
	closedir(entries);
	return err;
}

/* Returns what is wrong with the file, or NULL. */
static const char *read_header(int fd, const char *name, struct ktrace_header *header)
{
	struct ktrace_producer_info *info = &header->info;
	struct stat st;
	__u64 id;

	if (fstat(fd, &st) || !S_ISREG(st.st_mode))
		return "it is not a regular file";
	if (pread(fd, header, sizeof(*header), 0) != sizeof(*header))
		return "it is too short to be a producer";
	if (header->magic != KTRACE_ABI_MAGIC)
		return "it does not start as a producer does";
	if (header->version != KTRACE_ABI_VERSION)
		return "another version of ktrace wrote it";
	if (ktrace_layout_check(&info->layout) ||
	    (info->clock != KTRACE_CLOCK_MONOTONIC && info->clock != KTRACE_CLOCK_COUNTER))
		return "its header is damaged";
	if (!ktrace_files_id(name, &id) || id != info->id)
		return "its name is not its ID";

	info->uid = st.st_uid;
	info->resident = (__u64)st.st_blocks * 512;
	info->flags &= KTRACE_PRODUCER_PRIVILEGED;
	info->flags |= ktrace_dir_is_held(fd) ? 0 : KTRACE_PRODUCER_DEAD;
	return NULL;
}

static bool boots_differ(const __u8 *a, const __u8 *b)
{
	static const __u8 unknown[16];

	return memcmp(a, b, sizeof(unknown)) != 0 && memcmp(a, unknown, sizeof(unknown)) != 0 &&
	       memcmp(b, unknown, sizeof(unknown)) != 0;
}

static int list_file(struct ktrace_stores *stores, const char *name, void *context)
{
	struct ktrace_entry entry = { .in_dir = true };
	int fd = open_file(stores, name, O_RDONLY);
	struct search *search = context;
	struct ktrace_header header = { 0 };
	const char *fault;

	if (fd == -ESTALE)
		return 0;
	if (fd < 0) {
		fault = fd == -ELOOP ? "it is a symbolic link" : strerror(-fd);
	} else {
		fault = read_header(fd, name, &header);
		close(fd);
	}
	if (fault) {
		ktrace_stores_warn(stores, "skipping %s/%s: %s", stores->dir_path, name, fault);
		return 0;
	}
	entry.info = header.info;
	entry.other_boot = boots_differ(header.boot_id, search->boot_id);
	return ktrace_listing_add(search->listing, &entry);
}

int ktrace_files_list(struct ktrace_stores *stores, struct ktrace_listing *listing)
{
	struct search search = { .listing = listing };

	ktrace_host_boot_id(search.boot_id);
	return ktrace_files_each(stores, KTRACE_DIR_PRODUCER_SUFFIX, list_file, &search);
}
