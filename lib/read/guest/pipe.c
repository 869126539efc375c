// SPDX-License-Identifier: MIT
/* Rings are read side by side, so a dump that comes through a pipe has to be kept whole first. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "buffer.h"
#include "header.h"

/* No buffer has records this far in. */
#define MAX_BYTES (KTRACE_GUEST_MAX_RING_BYTES + 2 * KTRACE_GUEST_MAX_SCHEMA_BYTES)

static int copy(int to, int from, const void *head, size_t head_length)
{
	char bytes[65536];
	ssize_t got = head_length;

	for (__u64 total = 0; got > 0 && total < MAX_BYTES; head = bytes) {
		if (write(to, head, got) != got)
			return -ENOMEM;
		total += got;
		got = TEMP_FAILURE_RETRY(read(from, bytes, sizeof(bytes)));
	}
	return got < 0 ? -errno : 0;
}

int ktrace_guest_pipe_keep(int fd, const void *head, size_t length)
{
	int kept = memfd_create("ktrace-guest", MFD_CLOEXEC), error;

	if (kept < 0)
		return -errno;
	error = copy(kept, fd, head, length);
	if (!error && dup3(kept, fd, O_CLOEXEC) < 0)
		error = -errno;
	close(kept);
	return error;
}
