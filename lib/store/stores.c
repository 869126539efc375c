// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/dir.h"
#include "common/host.h"
#include "internal.h"

static const char *setting(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

int ktrace_stores_open(struct ktrace_stores *stores, const char *dir)
{
	const char *device = setting("KTRACE_DEVICE");
	char buffer[64];

	ktrace_host_find_time_offset();
	*stores = (struct ktrace_stores){ .device = -ENODEV, .dir = -ENOENT };
	stores->dir_is_named = dir || setting("KTRACE_DIR");
	stores->dir_path = strdup(dir ? dir : ktrace_dir_path(buffer, sizeof(buffer)));
	if (!stores->dir_path)
		return -ENOMEM;
	ktrace_files_reopen(stores);
	if (stores->dir_is_named)
		return 0;

	stores->device_path = strdup(device ? device : KTRACE_STORES_DEVICE);
	if (!stores->device_path)
		return -ENOMEM;
	stores->device = ktrace_device_open(stores->device_path);
	return 0;
}

void ktrace_stores_close(struct ktrace_stores *stores)
{
	ktrace_watch_free(stores->watch);
	if (stores->device >= 0)
		close(stores->device);
	if (stores->dir >= 0)
		close(stores->dir);
	free(stores->device_path);
	free(stores->dir_path);
	tdestroy(stores->warned, free);
	*stores = (struct ktrace_stores){ .device = -EBADF, .dir = -EBADF };
}

static int compare_messages(const void *a, const void *b)
{
	return strcmp(a, b);
}

void ktrace_stores_warn(struct ktrace_stores *stores, const char *format, ...)
{
	char *message, **known;
	va_list args;
	int length;

	if (!stores->warn)
		return;
	va_start(args, format);
	length = vasprintf(&message, format, args);
	va_end(args);
	if (length < 0)
		return;
	known = tsearch(message, &stores->warned, compare_messages);
	if (!known || *known == message)
		stores->warn(stores->context, message);
	if (!known || *known != message)
		free(message);
}

int ktrace_listing_add(struct ktrace_listing *listing, const struct ktrace_entry *entry)
{
	struct ktrace_entry *added;

	/* The room is the count, rounded up to a power of two. */
	if (!(listing->count & (listing->count - 1))) {
		added = reallocarray(listing->entries, listing->count ? listing->count * 2 : 1,
				     sizeof(*added));
		if (!added)
			return -ENOMEM;
		listing->entries = added;
	}
	added = &listing->entries[listing->count++];
	*added = *entry;
	added->info.comm[sizeof(added->info.comm) - 1] = '\0';
	return 0;
}

void ktrace_listing_free(struct ktrace_listing *listing)
{
	free(listing->entries);
	*listing = (struct ktrace_listing){ 0 };
}

static int compare_ages(const void *left, const void *right)
{
	const struct ktrace_entry *a = left, *b = right;
	__u64 born_a = a->other_boot ? a->info.born.realtime : a->info.born.monotonic;
	__u64 born_b = b->other_boot ? b->info.born.realtime : b->info.born.monotonic;

	if (a->other_boot != b->other_boot)
		return a->other_boot ? -1 : 1;
	return (born_a > born_b) - (born_a < born_b);
}

int ktrace_stores_list(struct ktrace_stores *stores, struct ktrace_listing *listing)
{
	int err = 0;

	*listing = (struct ktrace_listing){ 0 };
	ktrace_watch_clear(stores);
	ktrace_files_reopen(stores);
	if (stores->device >= 0)
		err = ktrace_device_list(stores->device, listing);
	if (!err && stores->dir >= 0)
		err = ktrace_files_list(stores, listing);
	if (err)
		ktrace_listing_free(listing);
	else if (listing->count)
		qsort(listing->entries, listing->count, sizeof(*listing->entries), compare_ages);
	return err;
}

int ktrace_stores_forget(struct ktrace_stores *stores, const struct ktrace_entry *entry)
{
	struct ktrace_forget_args args = { .size = sizeof(args), .id = entry->info.id };
	char name[KTRACE_FILE_NAME_SIZE];

	/* Nothing comes back to life, so the listing's word is enough. */
	if (!(entry->info.flags & KTRACE_PRODUCER_DEAD))
		return -EBUSY;
	if (!entry->in_dir)
		return ioctl(stores->device, KTRACE_IOC_FORGET, &args) ? -errno : 0;
	ktrace_files_name(name, entry->info.id);
	return unlinkat(stores->dir, name, 0) ? -errno : 0;
}

/* Blocks that were reserved and never written count as holes. */
void ktrace_stores_trim(struct ktrace_stores *stores, const struct ktrace_entry *entry)
{
	off_t size = (off_t)entry->info.layout.size, hole, data = 0;
	int fd;

	if (!entry->in_dir || !(entry->info.flags & KTRACE_PRODUCER_DEAD))
		return;
	fd = ktrace_files_open(stores, entry->info.id, O_WRONLY);
	if (fd < 0)
		return;
	while ((hole = lseek(fd, data, SEEK_HOLE)) >= 0) {
		data = lseek(fd, hole, SEEK_DATA);
		if (data < 0 && errno == ENXIO)
			data = size;
		if (data <= hole ||
		    fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, hole, data - hole))
			break;
	}
	close(fd);
}

int ktrace_stores_status(struct ktrace_stores *stores, struct ktrace_status_args *status)
{
	*status = (struct ktrace_status_args){ .size = sizeof(*status) };
	if (stores->device < 0)
		return stores->device;
	return ioctl(stores->device, KTRACE_IOC_STATUS, status) ? -errno : 0;
}
