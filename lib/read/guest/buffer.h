/* SPDX-License-Identifier: MIT */
/*
 * The freestanding recorder's buffer as events, still on the guest's clock. The buffer is in a file
 * that a running guest may be writing to, and none of it is trusted. timeline/guest.c puts the
 * events on the host's clock and merges the vCPUs.
 */
#ifndef KTRACE_READ_GUEST_BUFFER_H
#define KTRACE_READ_GUEST_BUFFER_H

#include "../catalog.h"

struct ktrace_guest_buffer;

/* Whether a file that starts with these bytes is such a buffer. */
bool ktrace_guest_buffer_probe(const void *head, size_t length);

/*
 * @fd is read with pread, and stays the caller's. Returns 0, -EAGAIN if the guest has not set the
 * buffer up yet, -EBADMSG if it is damaged or cut, or another negative errno.
 */
int ktrace_guest_buffer_open(struct ktrace_guest_buffer **buffer, struct ktrace_catalog *catalog,
			     int fd);
void ktrace_guest_buffer_close(struct ktrace_guest_buffer *buffer);

/* Ring N is written by the vCPU whose KVM ID is N. At most KTRACE_MAX_VCPUS. */
__u32 ktrace_guest_buffer_rings(const struct ktrace_guest_buffer *buffer);

/*
 * Returns 1 and the ring's next event in the order of writing, 0 if it has no more for now, or a
 * negative errno. The event lasts until the next call for the same ring. Its .ts is the guest's raw
 * TSC; a loss has that of the record after it. Its .span follows the rule in source.h. The caller
 * overwrites .ts, .realtime, .producer, .comm, .pid, .tid, .cpu and .vcpu.
 */
int ktrace_guest_buffer_next(struct ktrace_guest_buffer *buffer, __u32 ring,
			     struct ktrace_read_event **event);

#endif
