/* SPDX-License-Identifier: MIT */
/* Takes a trace's items, from a collector or a file, and gives its events in time order. */
#ifndef KTRACE_READ_FILE_DECODER_H
#define KTRACE_READ_FILE_DECODER_H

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
/* The items from now on are of the recording's next part, or with @after_gap of a later one. */
void ktrace_decoder_start_part(struct ktrace_decoder *decoder, const char *name, bool after_gap);
/* Makes it add each producer that it names to @producers, by ktrace_producer_key(). */
void ktrace_decoder_list_producers(struct ktrace_decoder *decoder, struct ktrace_map *producers);
/* The time of the last mark that had a sample, or 0. */
__u64 ktrace_decoder_horizon(const struct ktrace_decoder *decoder);
/* No more items will come. */
void ktrace_decoder_finish(struct ktrace_decoder *decoder);

/* For a live recording in which triggers look at only some of the kernel's records. */
struct ktrace_kernel_choice {
	/* Asked once about each type. The records of the others are passed over undecoded. */
	bool (*wants)(void *context, const struct ktrace_read_type *type);
	void *context;
	struct ktrace_sink *copy; /* is given every item as well */
};

/* Call it before the first item. @choice must last. */
void ktrace_decoder_choose_kernel(struct ktrace_decoder *decoder,
				  const struct ktrace_kernel_choice *choice);
/* As a mark's watermark does: all events before @ts may be given. */
void ktrace_decoder_release(struct ktrace_decoder *decoder, __u64 ts);
/*
 * For a decoder that has no pieces. Drops whole items that end before @ts, the oldest first, while
 * it holds more than @room bytes. Returns the time of the last event that it has dropped, or 0.
 */
__u64 ktrace_decoder_drop_before(struct ktrace_decoder *decoder, __u64 ts, size_t room);

/* Sets @source's .clock and .counter from the items so far. */
void ktrace_decoder_tell_clocks(struct ktrace_decoder *decoder, struct ktrace_source *source);

/* As ktrace_source.next, with -EAGAIN when it needs more items. Only then may it be given any. */
int ktrace_decoder_next(struct ktrace_decoder *decoder, struct ktrace_read_event **event);
/* As ktrace_source.next_calls. */
__u32 ktrace_decoder_next_calls(struct ktrace_decoder *decoder, __u64 since,
				struct ktrace_read_event *events, __u32 room);

#endif
