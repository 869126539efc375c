/* SPDX-License-Identifier: MIT */
/* Opens a path as the kind of source that its content shows it to be. */
#ifndef KTRACE_READ_SOURCES_H
#define KTRACE_READ_SOURCES_H

#include "source.h"

extern const struct ktrace_source_kind ktrace_source_file;

/* The caller closes @input's .fd, unless it is negative, also after a failure. */
int ktrace_source_open(struct ktrace_reader *reader, struct ktrace_input *input, const char *path,
		       struct ktrace_source **source);

#endif
