/* SPDX-License-Identifier: MIT */
/* Decoded events as bytes: the tail of a KTRACE_ITEM_EVENTS. */
#ifndef KTRACE_READ_FILE_CODEC_H
#define KTRACE_READ_FILE_CODEC_H

#include "read/catalog.h"
#include "util/varint.h"

/* An event's text and values are cut, and marked so, where they pass this many bytes in all. */
#define KTRACE_CODEC_MAX_BYTES (256U << 10)

/* Each event is coded against the one before. A run of events starts from ktrace_codec_start(). */
struct ktrace_codec {
	struct ktrace_read_event last;
	__u64 wall_offset;
};

/* What the numbers in the bytes stand for. */
struct ktrace_codec_tables {
	const struct ktrace_array *types;
	const struct ktrace_array *producers;
	struct ktrace_catalog *catalog;
};

void ktrace_codec_start(struct ktrace_codec *codec, __u64 ts);

/* Appends @event, whose type and producer are numbered by their indexes. 0 or -ENOMEM. */
int ktrace_codec_put(struct ktrace_codec *codec, struct ktrace_buffer *bytes,
		     const struct ktrace_read_event *event);

/* Reads only the next event's time and flags into @event, and changes nothing else. */
void ktrace_codec_peek(const struct ktrace_codec *codec, struct ktrace_scan scan,
		       struct ktrace_read_event *event);

/* @values has room for KTRACE_READ_MAX_FIELDS. Returns 0, -EBADMSG or -ENOMEM. */
int ktrace_codec_get(struct ktrace_codec *codec, struct ktrace_scan *scan,
		     const struct ktrace_codec_tables *tables, struct ktrace_read_event *event,
		     struct ktrace_read_value *values);

#endif
