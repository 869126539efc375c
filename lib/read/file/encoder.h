/* SPDX-License-Identifier: MIT */
/* Turns decoded events, from any source, into the items of a trace. */
#ifndef KTRACE_READ_FILE_ENCODER_H
#define KTRACE_READ_FILE_ENCODER_H

#include "read/catalog.h"
#include "sink.h"

struct ktrace_encoder;

/* All events' types, producers and thread names come from @catalog; NULL makes a new one. */
struct ktrace_encoder *ktrace_encoder_new(struct ktrace_sink *sink, struct ktrace_catalog *catalog);
void ktrace_encoder_free(struct ktrace_encoder *encoder);
struct ktrace_catalog *ktrace_encoder_catalog(struct ktrace_encoder *encoder);

/* The calls below return 0, -ENOMEM or the sink's error. */

/* The events of one @stream, which is any number (a CPU's, say), must come in time order. */
int ktrace_encoder_put(struct ktrace_encoder *encoder, __u32 stream,
		       const struct ktrace_read_event *event);
int ktrace_encoder_flush(struct ktrace_encoder *encoder);

/* Adds a KTRACE_READ_NOTE_ to the trace, unless it has that note. Every part of it gets a copy. */
int ktrace_encoder_note(struct ktrace_encoder *encoder, __u32 kind, __u32 pid, const char *text);

/* For a trace that is one stream in time order, with no collector: this adds the watermarks. */
int ktrace_encoder_append(struct ktrace_encoder *encoder, const struct ktrace_read_event *event);
/* Flushes such a trace, with a watermark that lets a reader show all of it so far. */
int ktrace_encoder_settle(struct ktrace_encoder *encoder);

/* The KTRACE_USES_ numbers of the names that an item needs. Zeroed, it is empty. */
struct ktrace_uses {
	struct ktrace_buffer numbers;
	struct ktrace_array seen; /* not NULL for each of them */
};

static inline int ktrace_uses_add(struct ktrace_uses *uses, __u32 number)
{
	if (ktrace_array_get(&uses->seen, number))
		return 0;
	if (ktrace_array_set(&uses->seen, number, uses))
		return -ENOMEM;
	return ktrace_buffer_add(&uses->numbers, &(__u32){ number }, sizeof(number));
}

void ktrace_uses_clear(struct ktrace_uses *uses);

/* For the kernel's records as they are. Each format comes once, before its first record. */
int ktrace_encoder_format(struct ktrace_encoder *encoder, __u32 id, const char *category,
			  const char *text, size_t length);
int ktrace_encoder_use_origin(struct ktrace_encoder *encoder, struct ktrace_uses *uses,
			      const struct ktrace_read_producer *producer);
/* Sends @runs, from kernel_runs.h, and empties @uses. */
int ktrace_encoder_put_kernel(struct ktrace_encoder *encoder, const struct ktrace_item_events *item,
			      const struct ktrace_buffer *runs, struct ktrace_uses *uses);

void ktrace_encoder_totals(const struct ktrace_encoder *encoder, __u64 *events, __u64 *lost);

#endif
