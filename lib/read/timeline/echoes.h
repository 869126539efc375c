/* SPDX-License-Identifier: MIT */
/*
 * While tracefs listens, a thread writes each event to its ring and then once more, as text, to
 * tracefs. That copy is the event's echo. This drops the echoes whose originals are in the stream,
 * and keeps the others, whose originals were lost or not recorded.
 */
#ifndef KTRACE_READ_TIMELINE_ECHOES_H
#define KTRACE_READ_TIMELINE_ECHOES_H

#include "read/catalog.h"

struct ktrace_echoes;

/* What an event and its echo share, and never 0. @body is the text of its values or its message. */
__u64 ktrace_echo_key(const struct ktrace_read_type *type, const char *body, size_t length);

struct ktrace_echoes *ktrace_echoes_new(void);
void ktrace_echoes_free(struct ktrace_echoes *echoes);

/* Copies @event, after ktrace_echoes_take() has returned NULL. @echo is its key, or 0 if none. */
int ktrace_echoes_put(struct ktrace_echoes *echoes, const struct ktrace_read_event *event,
		      __u64 echo, __u32 tag);

/* The oldest event and its @tag, until the next put; NULL if it needs more, or is empty. */
struct ktrace_read_event *ktrace_echoes_take(struct ktrace_echoes *echoes, bool at_end, __u32 *tag);

#endif
