/* SPDX-License-Identifier: MIT */
/*
 * The freestanding recorder's buffer as events, still on the guest's clock. The buffer is in a file
 * that a running guest may be writing to, and none of it is trusted. timeline/guest.c puts the
 * events on the host's clock and merges the vCPUs.
 */
#ifndef KTRACE_READ_GUEST_BUFFER_H
#define KTRACE_READ_GUEST_BUFFER_H

#include "read/catalog.h"

struct ktrace_guest_buffer;

/* Whether a file that starts with these bytes is such a buffer. */
bool ktrace_guest_buffer_probe(const void *head, size_t length);

/*
 * @fd is read with pread, and stays the caller's. Returns 0, -EAGAIN if the guest has not set the
 * buffer up yet, -EBADMSG if its header is damaged, or another negative errno.
 */
int ktrace_guest_buffer_open(struct ktrace_guest_buffer **buffer, struct ktrace_catalog *catalog,
			     int fd);
/* The same for a buffer at @offset, as ktrace_guest_memory_find() gives it. */
int ktrace_guest_buffer_open_at(struct ktrace_guest_buffer **opened, struct ktrace_catalog *catalog,
				int fd, __u64 offset);
void ktrace_guest_buffer_close(struct ktrace_guest_buffer *buffer);

/* Makes @fd, a pipe that @head has been read from, a file in memory with all of its bytes. */
int ktrace_guest_pipe_keep(int fd, const void *head, size_t length);

/*
 * Searches a raw image of a guest's memory, or an ELF core dump of it. Returns 0, or -ENOENT: at
 * once for a file that is neither.
 */
int ktrace_guest_memory_find(int fd, __u64 *offset);

/*
 * Names functions after the guest's ELF file, and not by address; call it before the first event.
 * Returns 0, -ENOEXEC if @path is not ELF, -ENOKEY if it has no symbol of the recorder, -ESTALE if
 * it is of another build, or another negative errno; ktrace_guest_elf_problem() words them.
 */
int ktrace_guest_buffer_use_elf(struct ktrace_guest_buffer *buffer, const char *path);
const char *ktrace_guest_elf_problem(int error);

/* What the guest says its TSC's rate is, or 0. */
__u32 ktrace_guest_buffer_tsc_khz(const struct ktrace_guest_buffer *buffer);
/* Whether an event's .tid is a task of the guest. Calls then nest by that, and not by vCPU. */
bool ktrace_guest_buffer_has_tasks(const struct ktrace_guest_buffer *buffer);
/* NULL, or what reading has had to survive so far, for a warning: "is cut short". */
const char *ktrace_guest_buffer_damage(const struct ktrace_guest_buffer *buffer);

/* Grows each time that records are copied out of the guest's memory. */
__u64 ktrace_guest_buffer_copies(const struct ktrace_guest_buffer *buffer);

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
