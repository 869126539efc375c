/* SPDX-License-Identifier: MIT */
/* Opens a path as the kind of source that its content shows it to be. */
#ifndef KTRACE_READ_SOURCES_H
#define KTRACE_READ_SOURCES_H

#include "source.h"

extern const struct ktrace_source_kind ktrace_source_file;

/* Whether @path is the module's device, which stands for the live producers. */
bool ktrace_path_is_device(const char *path);

/* The caller closes @input's .fd, unless it is negative, also after a failure. */
int ktrace_input_open(struct ktrace_reader *reader, struct ktrace_input *input, const char *path);

/* Fails, and says what @input is instead of a trace. */
int ktrace_input_refuse(struct ktrace_reader *reader, const struct ktrace_input *input);

/* Whether opening its path again gives the same bytes. */
static inline bool ktrace_input_can_reopen(const struct ktrace_input *input)
{
	return S_ISREG(input->stat.st_mode) && strcmp(input->path, "-");
}

int ktrace_source_open(struct ktrace_reader *reader, const struct ktrace_input *input,
		       struct ktrace_source **source);
/* The same, but a trace from inside a VM is read as if it were the host's. */
int ktrace_source_open_by_content(struct ktrace_reader *reader, const struct ktrace_input *input,
				  struct ktrace_source **source);

#endif
