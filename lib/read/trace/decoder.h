/* SPDX-License-Identifier: MIT */
/* Takes a trace's items, from a collector or a file, and gives its events in time order. */
#ifndef KTRACE_READ_TRACE_DECODER_H
#define KTRACE_READ_TRACE_DECODER_H

#include "read/source.h"
#include "sink.h"

struct ktrace_decoder;

/* @name is for warnings, and must last. NULL when memory runs out. */
struct ktrace_decoder *ktrace_decoder_new(struct ktrace_reader *reader, const char *name);
void ktrace_decoder_free(struct ktrace_decoder *decoder);

/* It takes anything, and skips unknown tags. A malformed item gives -EBADMSG and does no harm. */
struct ktrace_sink *ktrace_decoder_sink(struct ktrace_decoder *decoder);
/* Items are missing here: gaps in the rings' running counts are loss. */
void ktrace_decoder_note_damage(struct ktrace_decoder *decoder);
/* No more items will come. */
void ktrace_decoder_finish(struct ktrace_decoder *decoder);

/* Sets @source's .clock and .counter from the items so far. */
void ktrace_decoder_tell_clocks(struct ktrace_decoder *decoder, struct ktrace_source *source);

/* As ktrace_source.next, with -EAGAIN when it needs more items. Only then may it be given any. */
int ktrace_decoder_next(struct ktrace_decoder *decoder, struct ktrace_read_event **event);

#endif
