// SPDX-License-Identifier: MIT
/* The module as a store. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "internal.h"

/* Returns a descriptor; -ENOTTY if the node is not ktrace's, -EPROTO for another ABI. */
int ktrace_device_open(const char *path)
{
	struct ktrace_status_args status = { .size = sizeof(status) };
	int fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	int err;

	if (fd < 0)
		return -errno;
	if (ioctl(fd, KTRACE_IOC_STATUS, &status))
		err = -ENOTTY;
	else if (status.version != KTRACE_ABI_VERSION)
		err = -EPROTO;
	else
		return fd;
	close(fd);
	return err;
}

int ktrace_device_list(int device, struct ktrace_listing *listing)
{
	struct ktrace_list_args args = { .size = sizeof(args) };
	struct ktrace_producer_info *infos = NULL;
	int err = 0;
	__u32 i;

	do {
		free(infos);
		args.capacity = args.count + 32;
		infos = calloc(args.capacity, sizeof(*infos));
		if (!infos)
			return -ENOMEM;
		args.infos = (uintptr_t)infos;
		args.info_size = sizeof(*infos);
		if (ioctl(device, KTRACE_IOC_LIST, &args))
			err = -errno;
	} while (!err && args.count > args.capacity);

	for (i = 0; !err && i < args.count; i++)
		err = ktrace_listing_add(listing, &(struct ktrace_entry){ .info = infos[i] });
	listing->hidden = args.hidden;
	free(infos);
	return err;
}
