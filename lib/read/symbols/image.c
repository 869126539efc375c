// SPDX-License-Identifier: MIT
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "image.h"

#define MAX_ID 64

/* A traced program chooses @path, so nothing but a regular file is opened. */
int ktrace_image_open(struct ktrace_image *image, const char *path)
{
	const void *id = NULL;
	ssize_t length;

	memset(image, 0, sizeof(*image));
	if (stat(path, &image->stat))
		return -errno;
	if (!S_ISREG(image->stat.st_mode))
		return -ENOEXEC;
	image->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (image->fd < 0)
		return -errno;
	elf_version(EV_CURRENT);
	/* Not mapped: a file that is rebuilt meanwhile would raise SIGBUS. */
	image->elf = elf_begin(image->fd, ELF_C_READ, NULL);
	if (elf_kind(image->elf) != ELF_K_ELF) {
		elf_end(image->elf);
		image->elf = NULL;
		close(image->fd);
		return -ENOEXEC;
	}
	length = dwelf_elf_gnu_build_id(image->elf, &id);
	image->id = id;
	image->id_length = length > 0 ? length : 0;
	return 0;
}

void ktrace_image_close(struct ktrace_image *image)
{
	if (!image->elf)
		return;
	elf_end(image->elf);
	close(image->fd);
	memset(image, 0, sizeof(*image));
}

static const char *debug_root(void)
{
	const char *root = secure_getenv("KTRACE_DEBUG_DIR");

	return root && *root ? root : "/usr/lib/debug";
}

static bool has_id(const struct ktrace_image *image, const __u8 *id, size_t length)
{
	return image->id_length == length && !memcmp(image->id, id, length);
}

int ktrace_image_open_by_id(struct ktrace_image *debug, const __u8 *id, size_t length)
{
	char hex[2 * MAX_ID + 1], path[PATH_MAX];
	size_t i;

	if (length < 2 || length > MAX_ID)
		return -ENOENT;
	for (i = 0; i < length; i++)
		snprintf(hex + 2 * i, 3, "%02x", id[i]);
	snprintf(path, sizeof(path), "%s/.build-id/%.2s/%s.debug", debug_root(), hex, hex + 2);
	if (!ktrace_image_open(debug, path) && has_id(debug, id, length))
		return 0;
	ktrace_image_close(debug);
	return -ENOENT;
}

static bool has_crc(const struct ktrace_image *image, GElf_Word wanted)
{
	unsigned char block[65536];
	uLong crc = crc32(0, NULL, 0);
	ssize_t length;
	off_t at;

	for (at = 0; (length = pread(image->fd, block, sizeof(block), at)) > 0; at += length)
		crc = crc32(crc, block, length);
	return crc == wanted;
}

static bool belongs(const struct ktrace_image *debug, const struct ktrace_image *image,
		    GElf_Word crc)
{
	if (debug->stat.st_ino == image->stat.st_ino && debug->stat.st_dev == image->stat.st_dev)
		return false;
	return image->id_length ? has_id(debug, image->id, image->id_length) : has_crc(debug, crc);
}

/* Looks where gdb does: by build ID, and then by the name in .gnu_debuglink. */
int ktrace_image_open_debug(struct ktrace_image *debug, const struct ktrace_image *image,
			    const char *path)
{
	const char *const places[][2] = { { "", "" }, { "", ".debug/" }, { debug_root(), "" } };
	const char *slash = strrchr(path, '/'), *link;
	char candidate[PATH_MAX];
	GElf_Word crc;
	size_t i;

	if (!ktrace_image_open_by_id(debug, image->id, image->id_length))
		return 0;
	link = dwelf_elf_gnu_debuglink(image->elf, &crc);
	for (i = 0; link && i < KTRACE_ARRAY_SIZE(places); i++) {
		snprintf(candidate, sizeof(candidate), "%s%.*s%s%s", places[i][0],
			 slash ? (int)(slash + 1 - path) : 0, path, places[i][1], link);
		if (!ktrace_image_open(debug, candidate) && belongs(debug, image, crc))
			return 0;
		ktrace_image_close(debug);
	}
	return -ENOENT;
}
