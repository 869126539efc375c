/* SPDX-License-Identifier: MIT */
/* Reading and checking the header of a guest's buffer. */
#ifndef KTRACE_READ_GUEST_HEADER_H
#define KTRACE_READ_GUEST_HEADER_H

#include "common/abi/base.h"
#include "common/guest_buffer.h"

/* What cannot be read comes as zeros. */
void ktrace_guest_read(int fd, void *to, size_t size, __u64 offset);
/* Returns as ktrace_guest_buffer_open() does. After 0, no offset derived from it overflows. */
int ktrace_guest_header_read(struct ktrace_guest_header *header, int fd, __u64 offset);

#endif
