// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/dir.h"
#include "internal.h"

static const char *setting(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

int ktrace_homes_open(struct ktrace_homes *homes, const char *dir)
{
	const char *device = setting("KTRACE_DEVICE");
	char buffer[64];

	*homes = (struct ktrace_homes){ .device = -ENODEV, .dir = -ENOENT };
	homes->dir_is_named = dir || setting("KTRACE_DIR");
	homes->dir_path = strdup(dir ? dir : ktrace_dir_path(buffer, sizeof(buffer)));
	if (!homes->dir_path)
		return -ENOMEM;
	ktrace_files_reopen(homes);
	if (homes->dir_is_named)
		return 0;

	homes->device_path = strdup(device ? device : KTRACE_HOMES_DEVICE);
	if (!homes->device_path)
		return -ENOMEM;
	homes->device = ktrace_device_open(homes->device_path);
	return 0;
}

void ktrace_homes_close(struct ktrace_homes *homes)
{
	ktrace_watch_free(homes->watch);
	if (homes->device >= 0)
		close(homes->device);
	if (homes->dir >= 0)
		close(homes->dir);
	free(homes->device_path);
	free(homes->dir_path);
	tdestroy(homes->warned, free);
	*homes = (struct ktrace_homes){ .device = -EBADF, .dir = -EBADF };
}

static int compare_messages(const void *a, const void *b)
{
	return strcmp(a, b);
}

void ktrace_homes_warn(struct ktrace_homes *homes, const char *format, ...)
{
	char *message, **known;
	va_list args;
	int length;

	if (!homes->warn)
		return;
	va_start(args, format);
	length = vasprintf(&message, format, args);
	va_end(args);
	if (length < 0)
		return;
	known = tsearch(message, &homes->warned, compare_messages);
	if (!known || *known == message)
		homes->warn(homes->context, message);
	if (!known || *known != message)
		free(message);
}

int ktrace_roster_add(struct ktrace_roster *roster, const struct ktrace_entry *entry)
{
	struct ktrace_entry *added;

	/* The room is the count, rounded up to a power of two. */
	if (!(roster->count & (roster->count - 1))) {
		added = reallocarray(roster->entries, roster->count ? roster->count * 2 : 1,
				     sizeof(*added));
		if (!added)
			return -ENOMEM;
		roster->entries = added;
	}
	added = &roster->entries[roster->count++];
	*added = *entry;
	added->info.comm[sizeof(added->info.comm) - 1] = '\0';
	return 0;
}

void ktrace_roster_free(struct ktrace_roster *roster)
{
	free(roster->entries);
	*roster = (struct ktrace_roster){ 0 };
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

int ktrace_homes_list(struct ktrace_homes *homes, struct ktrace_roster *roster)
{
	int err = 0;

	*roster = (struct ktrace_roster){ 0 };
	ktrace_watch_clear(homes);
	ktrace_files_reopen(homes);
	if (homes->device >= 0)
		err = ktrace_device_list(homes->device, roster);
	if (!err && homes->dir >= 0)
		err = ktrace_files_list(homes, roster);
	if (err)
		ktrace_roster_free(roster);
	else if (roster->count)
		qsort(roster->entries, roster->count, sizeof(*roster->entries), compare_ages);
	return err;
}

int ktrace_homes_forget(struct ktrace_homes *homes, const struct ktrace_entry *entry)
{
	struct ktrace_forget_args args = { .size = sizeof(args), .id = entry->info.id };
	char name[KTRACE_FILE_NAME_SIZE];

	/* Nothing comes back to life, so the listing's word is enough. */
	if (!(entry->info.flags & KTRACE_PRODUCER_DEAD))
		return -EBUSY;
	if (!entry->in_dir)
		return ioctl(homes->device, KTRACE_IOC_FORGET, &args) ? -errno : 0;
	ktrace_files_name(name, entry->info.id);
	return unlinkat(homes->dir, name, 0) ? -errno : 0;
}

int ktrace_homes_status(struct ktrace_homes *homes, struct ktrace_status_args *status)
{
	*status = (struct ktrace_status_args){ .size = sizeof(*status) };
	if (homes->device < 0)
		return homes->device;
	return ioctl(homes->device, KTRACE_IOC_STATUS, status) ? -errno : 0;
}
