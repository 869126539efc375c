// SPDX-License-Identifier: MIT
/* Reading one producer's memory. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/dir.h"
#include "internal.h"

int ktrace_view_open(struct ktrace_view *view, struct ktrace_stores *stores,
		     const struct ktrace_entry *entry)
{
	struct ktrace_open_args args = { .size = sizeof(args), .id = entry->info.id };

	view->entry = *entry;
	if (entry->in_dir) {
		view->fd = ktrace_files_open(stores, entry->info.id, O_RDONLY);
	} else {
		view->fd = ioctl(stores->device, KTRACE_IOC_OPEN, &args);
		if (view->fd < 0)
			view->fd = errno == ENOENT ? -ESTALE : -errno;
	}
	return view->fd < 0 ? view->fd : 0;
}

void ktrace_view_close(struct ktrace_view *view)
{
	if (view->fd >= 0)
		close(view->fd);
	view->fd = -1;
}

int ktrace_view_read(const struct ktrace_view *view, void *buffer, size_t size, __u64 offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t n = pread(view->fd, (char *)buffer + done, size - done, offset + done);

		if (!n)
			return -ENODATA;
		if (n < 0 && errno != EINTR)
			return -errno;
		done += n > 0 ? n : 0;
	}
	return 0;
}

int ktrace_view_read_area(const struct ktrace_view *view, enum ktrace_area_id area, void *buffer,
			  size_t size, __u64 offset)
{
	const struct ktrace_area *place = &view->entry.info.layout.areas[area];

	if (offset > place->size || size > place->size - offset)
		return -ERANGE;
	return ktrace_view_read(view, buffer, size, place->offset + offset);
}

int ktrace_view_header(const struct ktrace_view *view, struct ktrace_header *header)
{
	int err = ktrace_view_read(view, header, sizeof(*header), 0);

	if (err)
		memset(header, 0, sizeof(*header));
	header->info = view->entry.info;
	header->instance[KTRACE_MAX_INSTANCE] = '\0';
	header->warning[sizeof(header->warning) - 1] = '\0';
	return err;
}

static void refresh_from_device(struct ktrace_producer_info *info, int device)
{
	struct ktrace_listing listing = { 0 };
	size_t i;

	if (!ktrace_device_list(device, &listing)) {
		/* Only the dead are ever dropped from the list. */
		info->flags |= KTRACE_PRODUCER_DEAD;
		for (i = 0; i < listing.count; i++) {
			if (listing.entries[i].info.id == info->id)
				*info = listing.entries[i].info;
		}
	}
	ktrace_listing_free(&listing);
}

bool ktrace_view_is_alive(struct ktrace_view *view, struct ktrace_stores *stores)
{
	struct ktrace_producer_info *info = &view->entry.info;

	if (info->flags & KTRACE_PRODUCER_DEAD)
		return false;
	if (!view->entry.in_dir)
		refresh_from_device(info, stores->device);
	else if (!ktrace_dir_is_held(view->fd))
		info->flags |= KTRACE_PRODUCER_DEAD;
	return !(info->flags & KTRACE_PRODUCER_DEAD);
}
