/* SPDX-License-Identifier: MIT */
/* What containers' runtimes, the journal and syslog put around the lines of a log. */
#ifndef KTRACE_READ_IMPORT_WRAPPING_H
#define KTRACE_READ_IMPORT_WRAPPING_H

#include "stream.h"

/* As ktrace_stream_line(), but the pieces that Kubernetes has cut a line into come as one. */
bool ktrace_wrapping_line(struct ktrace_stream *stream, struct ktrace_slice *line);

/* Steps over a container's name, a date, and after that a stream's name or a host and a program. */
void ktrace_wrapping_skip_prefix(struct ktrace_slice *line);

/* If @line is in logfmt, steps to the start of its message. */
bool ktrace_wrapping_skip_logfmt(struct ktrace_slice *line);

#endif
