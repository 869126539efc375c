/* SPDX-License-Identifier: MIT */
/* Turns decoded events, from any source, into the items of a trace. */
#ifndef KTRACE_READ_TRACE_ENCODER_H
#define KTRACE_READ_TRACE_ENCODER_H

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

/* For a trace that is one stream in time order, with no collector: this adds the watermarks. */
int ktrace_encoder_append(struct ktrace_encoder *encoder, const struct ktrace_read_event *event);
/* Flushes such a trace, with a watermark that lets a reader show all of it so far. */
int ktrace_encoder_settle(struct ktrace_encoder *encoder);

void ktrace_encoder_totals(const struct ktrace_encoder *encoder, __u64 *events, __u64 *lost);

#endif
