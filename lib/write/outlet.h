/* SPDX-License-Identifier: MIT */
/* A back end's descriptor, written so that nothing can harm the program. */
#ifndef KTRACE_WRITE_OUTLET_H
#define KTRACE_WRITE_OUTLET_H

#include <sys/types.h>

#include "producer.h"

struct ktrace_outlet {
	int fd; /* -1 for none */
	bool borrowed; /* it is the program's, whatever it names */
	dev_t device;
	ino_t inode;
};

/* Takes over @fd. The number stays the same from now on, since threads and jails have it. */
int ktrace_outlet_adopt(struct ktrace_outlet *outlet, int fd);

/* Whether the program has left the descriptor alone. The rest is async-signal-safe. */
bool ktrace_outlet_is_intact(const struct ktrace_outlet *outlet);
/* Writes all of it, or returns a negative errno. */
int ktrace_outlet_write(const struct ktrace_outlet *outlet, const void *data, size_t size);

#endif
