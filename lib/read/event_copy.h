/* SPDX-License-Identifier: MIT */
#ifndef KTRACE_READ_EVENT_COPY_H
#define KTRACE_READ_EVENT_COPY_H

#include <ktrace/read.h>

/*
 * Copies an event, with its values and text, to the start of a new block of @size bytes, and zeroes
 * the rest of those. It lasts until free() or the reader's end. NULL when memory runs out.
 */
void *ktrace_event_copy(const struct ktrace_read_event *event, size_t size);

#endif
