// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "buffer.h"
#include "header.h"

void ktrace_guest_read(int fd, void *to, size_t size, __u64 offset)
{
	ssize_t got = TEMP_FAILURE_RETRY(pread(fd, to, size, (off_t)offset));

	got = got < 0 ? 0 : got;
	memset((char *)to + got, 0, size - got);
}

bool ktrace_guest_buffer_probe(const void *head, size_t length)
{
	const __u64 magic = KTRACE_GUEST_MAGIC;

	return length >= sizeof(magic) && !memcmp(head, &magic, sizeof(magic));
}

static bool is_possible(const struct ktrace_guest_header *header)
{
	return header->cpus && header->cpus <= KTRACE_GUEST_MAX_CPUS &&
	       header->blocks >= KTRACE_MIN_BLOCKS && !(header->blocks & (header->blocks - 1)) &&
	       (__u64)header->cpus * header->blocks * KTRACE_GUEST_PAGE <=
		       KTRACE_GUEST_MAX_RING_BYTES &&
	       header->schema_bytes <= KTRACE_GUEST_MAX_SCHEMA_BYTES;
}

int ktrace_guest_header_read(struct ktrace_guest_header *header, int fd, __u64 offset)
{
	__u64 magic = 0;

	/* The guest stores it last, so it is loaded first. */
	if (TEMP_FAILURE_RETRY(pread(fd, &magic, sizeof(magic), (off_t)offset)) < 0)
		return -errno;
	if (!magic)
		return -EAGAIN;
	ktrace_guest_read(fd, header, sizeof(*header), offset);
	if (magic != KTRACE_GUEST_MAGIC)
		return -EBADMSG;
	if (header->version > KTRACE_GUEST_VERSION)
		return -EPROTONOSUPPORT;
	return header->version && is_possible(header) ? 0 : -EBADMSG;
}
