// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "spill.h"

#define ZONE_BYTES (256U << 10)
/* Only whole blocks of a file can be given back, and no file system has larger ones. */
#define BLOCK_BYTES (64U << 10)

/* A stretch of the file, whose space is given back once all in it has been dropped. */
struct ktrace_spill_zone {
	__u64 start;
	__u64 length;
	size_t held;
};

static bool open_file(struct ktrace_spill *spill)
{
	const char *dirs[] = { secure_getenv("TMPDIR"), "/var/tmp", "/tmp" };
	size_t i;

	for (i = 0; !spill->has_file && i < KTRACE_ARRAY_SIZE(dirs); i++) {
		spill->fd = dirs[i] ? open(dirs[i], O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;
		spill->has_file = spill->fd >= 0;
	}
	return spill->has_file;
}

/* Passing the limit on a file's size would raise SIGXFSZ. */
static bool move_to_file(struct ktrace_spill *spill, struct ktrace_spilled *spilled,
			 const void *data)
{
	__u64 offset = spill->zone ? spill->file_end :
				     ktrace_round_up(spill->file_end, BLOCK_BYTES);
	struct ktrace_spill_zone *zone = spill->zone ?: calloc(1, sizeof(*zone));
	struct rlimit limit;

	if (!zone || !open_file(spill) || getrlimit(RLIMIT_FSIZE, &limit) ||
	    offset + spilled->length > limit.rlim_cur ||
	    pwrite(spill->fd, data, spilled->length, (off_t)offset) != spilled->length) {
		if (!spill->zone)
			free(zone);
		spill->file_failed = true;
		return false;
	}
	zone->start = offset - zone->length;
	zone->length += spilled->length;
	zone->held += spilled->length;
	spilled->zone = zone;
	spilled->offset = offset;
	spill->zone = zone->length < ZONE_BYTES ? zone : NULL;
	spill->file_end = offset + spilled->length;
	spill->in_file += spilled->length;
	return true;
}

int ktrace_spill_put(struct ktrace_spill *spill, struct ktrace_spilled *spilled, const void *data,
		     __u32 length)
{
	*spilled = (struct ktrace_spilled){ .length = length };
	if (!length)
		return 0;
	if (spill->in_memory > KTRACE_SPILL_BUDGET && !spill->file_failed &&
	    move_to_file(spill, spilled, data))
		return 0;
	spilled->data = malloc(length);
	if (!spilled->data)
		return -ENOMEM;
	memcpy(spilled->data, data, length);
	spill->in_memory += length;
	return 0;
}

static void release_file_space(struct ktrace_spill *spill, const struct ktrace_spilled *spilled)
{
	struct ktrace_spill_zone *zone = spilled->zone;

	spill->in_file -= spilled->length;
	zone->held -= spilled->length;
	if (zone->held)
		return;
	if (!spill->in_file && !ftruncate(spill->fd, 0)) {
		spill->file_end = 0;
		spill->file_failed = false;
	} else {
		fallocate(spill->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)zone->start,
			  (off_t)ktrace_round_up(zone->length, BLOCK_BYTES));
	}
	if (spill->zone == zone)
		spill->zone = NULL;
	free(zone);
}

int ktrace_spill_load(struct ktrace_spill *spill, struct ktrace_spilled *spilled)
{
	void *data;

	if (spilled->data || !spilled->length)
		return 0;
	data = malloc(spilled->length);
	if (!data)
		return -ENOMEM;
	if (pread(spill->fd, data, spilled->length, (off_t)spilled->offset) != spilled->length) {
		free(data);
		return -EIO;
	}
	release_file_space(spill, spilled);
	spilled->data = data;
	spill->in_memory += spilled->length;
	return 0;
}

void ktrace_spill_drop(struct ktrace_spill *spill, struct ktrace_spilled *spilled)
{
	if (spilled->data)
		spill->in_memory -= spilled->length;
	else if (spilled->length)
		release_file_space(spill, spilled);
	free(spilled->data);
	memset(spilled, 0, sizeof(*spilled));
}

void ktrace_spill_clear(struct ktrace_spill *spill)
{
	if (spill->has_file)
		close(spill->fd);
	memset(spill, 0, sizeof(*spill));
}
