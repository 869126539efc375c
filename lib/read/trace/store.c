// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "store.h"

#define PAGE 4096

static bool open_file(struct ktrace_store *store)
{
	const char *dirs[] = { secure_getenv("TMPDIR"), "/var/tmp", "/tmp" };
	size_t i;

	for (i = 0; !store->has_file && i < KTRACE_ARRAY_SIZE(dirs); i++) {
		store->fd = dirs[i] ? open(dirs[i], O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;
		store->has_file = store->fd >= 0;
	}
	return store->has_file;
}

/* Passing the limit on a file's size would raise SIGXFSZ. */
static bool spill(struct ktrace_store *store, struct ktrace_stored *stored, const void *data)
{
	struct rlimit limit;

	if (!open_file(store) || getrlimit(RLIMIT_FSIZE, &limit) ||
	    store->file_end + stored->length > limit.rlim_cur ||
	    pwrite(store->fd, data, stored->length, (off_t)store->file_end) != stored->length) {
		store->file_failed = true;
		return false;
	}
	stored->offset = store->file_end;
	store->file_end += stored->length;
	store->in_file += stored->length;
	return true;
}

int ktrace_store_put(struct ktrace_store *store, struct ktrace_stored *stored, const void *data,
		     __u32 length)
{
	*stored = (struct ktrace_stored){ .length = length };
	if (!length)
		return 0;
	if (store->in_memory > KTRACE_STORE_BUDGET && !store->file_failed &&
	    spill(store, stored, data))
		return 0;
	stored->data = malloc(length);
	if (!stored->data)
		return -ENOMEM;
	memcpy(stored->data, data, length);
	store->in_memory += length;
	return 0;
}

/* The file's space is given back in bulk when it empties, and else where whole pages are free. */
static void release_file_space(struct ktrace_store *store, const struct ktrace_stored *stored)
{
	store->in_file -= stored->length;
	if (!store->in_file && !ftruncate(store->fd, 0)) {
		store->file_end = 0;
		store->file_failed = false;
	} else if (stored->length >= 2 * PAGE) {
		fallocate(store->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			  (off_t)stored->offset, stored->length);
	}
}

int ktrace_store_load(struct ktrace_store *store, struct ktrace_stored *stored)
{
	void *data;

	if (stored->data || !stored->length)
		return 0;
	data = malloc(stored->length);
	if (!data)
		return -ENOMEM;
	if (pread(store->fd, data, stored->length, (off_t)stored->offset) != stored->length) {
		free(data);
		return -EIO;
	}
	release_file_space(store, stored);
	stored->data = data;
	store->in_memory += stored->length;
	return 0;
}

void ktrace_store_drop(struct ktrace_store *store, struct ktrace_stored *stored)
{
	if (stored->data)
		store->in_memory -= stored->length;
	else if (stored->length)
		release_file_space(store, stored);
	free(stored->data);
	memset(stored, 0, sizeof(*stored));
}

void ktrace_store_clear(struct ktrace_store *store)
{
	if (store->has_file)
		close(store->fd);
	memset(store, 0, sizeof(*store));
}
