/* SPDX-License-Identifier: MIT */
/* A back end's descriptor, written so that nothing can harm the program. */
#ifndef KTRACE_WRITE_BACKENDS_BACKEND_FD_H
#define KTRACE_WRITE_BACKENDS_BACKEND_FD_H

#include <sys/types.h>

#include "write/producer.h"

struct ktrace_backend_fd {
	int fd; /* -1 for none */
	bool borrowed; /* it is the program's, whatever it names */
	dev_t device;
	ino_t inode;
};

/* Takes over @fd. The number stays the same from now on, since threads and jails have it. */
int ktrace_backend_fd_adopt(struct ktrace_backend_fd *output, int fd);

/* Whether the program has left the descriptor alone. The rest is async-signal-safe. */
bool ktrace_backend_fd_is_intact(const struct ktrace_backend_fd *output);
/* Writes all of it, or returns a negative errno. */
int ktrace_backend_fd_write(const struct ktrace_backend_fd *output, const void *data, size_t size);

#endif
