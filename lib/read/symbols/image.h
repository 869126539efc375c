/* SPDX-License-Identifier: MIT */
/* One open ELF file, and the search for its separate debug file. */
#ifndef KTRACE_READ_SYMBOLS_IMAGE_H
#define KTRACE_READ_SYMBOLS_IMAGE_H

#include <gelf.h>
#include <sys/stat.h>

#include "common/abi/base.h"

/* Zeroed, it is closed. */
struct ktrace_image {
	Elf *elf;
	int fd;
	struct stat stat;
	const __u8 *id;
	size_t id_length;
};

int ktrace_image_open(struct ktrace_image *image, const char *path);
int ktrace_image_open_by_id(struct ktrace_image *debug, const __u8 *id, size_t length);
int ktrace_image_open_debug(struct ktrace_image *debug, const struct ktrace_image *image,
			    const char *path);
void ktrace_image_close(struct ktrace_image *image);

#endif
