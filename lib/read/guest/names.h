/* SPDX-License-Identifier: MIT */
/* The types of a guest's records: events from the buffer's schemas, functions from an ELF file. */
#ifndef KTRACE_READ_GUEST_NAMES_H
#define KTRACE_READ_GUEST_NAMES_H

#include "header.h"
#include "read/catalog.h"

/* The caller sets the first four members, and zeroes the rest. */
struct ktrace_guest_names {
	struct ktrace_catalog *catalog;
	const struct ktrace_guest_header *header;
	int fd;
	__u64 offset;

	struct ktrace_elf *elf;
	__u64 bias; /* from the linker's addresses to the running guest's */
	struct ktrace_array events; /* types by ID */
	struct ktrace_map functions[2]; /* types of calls and of returns, by address */
};

int ktrace_guest_names_use_elf(struct ktrace_guest_names *names, const char *path);
void ktrace_guest_names_clear(struct ktrace_guest_names *names);

/* These return 0, -ENOMEM, or -EBADMSG for an ID that has no schema that the recorder can write. */
int ktrace_guest_event_type(struct ktrace_guest_names *names, __u32 id,
			    const struct ktrace_read_type **type);
int ktrace_guest_function_type(struct ktrace_guest_names *names, __u64 address, bool returns,
			       const struct ktrace_read_type **type);

#endif
