/* SPDX-License-Identifier: MIT */
/*
 * Some of what the first event needs is told only later: a VM's name, its threads, its TSC offset.
 * So the host's inputs can be read once ahead, by a second reader.
 */
#ifndef KTRACE_READ_AHEAD_H
#define KTRACE_READ_AHEAD_H

#include "source.h"

/* Returns 0 or -ENOMEM. */
typedef int ktrace_ahead_fn(void *context, const struct ktrace_read_event *event);

/*
 * Calls @take for each event of those of @reader's inputs that can be read twice and may hold the
 * host's kernel events. Fails as a source does. Free *@ahead, which owns the strings, either way.
 */
int ktrace_read_ahead(struct ktrace_reader *reader, struct ktrace_reader **ahead,
		      ktrace_ahead_fn *take, void *context);

/* The same for one input, on its own clock. Its faults are left for the real reading to report. */
int ktrace_read_input_ahead(const struct ktrace_input *input, ktrace_ahead_fn *take, void *context);

#endif
