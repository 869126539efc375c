/* SPDX-License-Identifier: MIT */
/* What the decoder's three parts share: taking items, merging lanes, and decoding records. */
#ifndef KTRACE_READ_TRACE_DECODER_STATE_H
#define KTRACE_READ_TRACE_DECODER_STATE_H

#include "codec.h"
#include "decoder.h"
#include "pack.h"
#include "read/clock.h"
#include "read/func.h"
#include "store.h"

struct ktrace_thread_name {
	__u32 pid;
	const char *comm;
};

/* A producer of pieces. */
struct ktrace_author {
	struct ktrace_item_producer item;
	struct ktrace_read_producer *public;
	struct ktrace_array types; /* by event ID */
	struct ktrace_array names; /* struct ktrace_thread_name, by identity */
	struct ktrace_functions functions;
	struct ktrace_map lanes; /* by ring */
	struct ktrace_clock *clock; /* NULL until a mark comes */
	struct ktrace_clock own_clock;
	__u64 floor; /* no record is older */
	size_t nr_pieces; /* that wait in its lanes */
	bool other_boot;
	bool gone;
	bool warned;
};

/* A piece, or a run of decoded events, that waits for its turn. */
struct ktrace_parcel {
	struct ktrace_parcel *next;
	union {
		struct ktrace_item_piece piece;
		struct ktrace_item_events events;
	};
	struct ktrace_stored stored;
	__u64 marks; /* how many came before it */
};

/* One ring, or one stream of decoded events: a queue that is in time order. */
struct ktrace_lane {
	__u64 order; /* of its next event */
	__u64 time; /* the same, on the producer's clock */
	struct ktrace_author *author; /* NULL for decoded events */
	struct ktrace_parcel *first;
	struct ktrace_parcel *last;
	__u64 sequence; /* that the next piece should start at, less its loss */
	__u64 damages; /* 1 + the decoder's count when the last piece came; 0 before any */
	__u64 last_order;
	bool restamped;

	/* Within the first parcel, once it is open. */
	bool open;
	__u32 left;
	__u64 lost; /* to report before the next record */
	__u64 *words;
	const __u64 *at;
	const __u64 *end;
	struct ktrace_scan scan;
	struct ktrace_codec *codec;
};

struct ktrace_decoder {
	struct ktrace_sink sink;
	struct ktrace_reader *reader;
	struct ktrace_catalog *catalog;
	const char *name;

	__u8 boot_id[16];
	__u64 began; /* CLOCK_MONOTONIC when the recording did */
	struct ktrace_clock clock;
	const char *timebase; /* NULL for CLOCK_MONOTONIC */
	struct ktrace_map old_clocks; /* of earlier boots, by a hash of the boot's ID */
	struct ktrace_map authors; /* by number */
	struct ktrace_array newcomers; /* authors that have no clock yet */
	struct ktrace_map end_types; /* by the indexes of the end's and the begin's */
	struct ktrace_array types; /* of decoded events, by number */
	struct ktrace_array origins; /* likewise */
	struct ktrace_map streams; /* lanes, by number */
	struct ktrace_store store;

	struct ktrace_array heap; /* lanes that have parcels, the oldest first */
	bool unsorted; /* lanes or clock samples have been added */
	struct ktrace_lane *used; /* gave the last event, and has yet to move on */
	__u64 marks;
	__u64 damages;
	__u64 watermark; /* as an order */
	__u64 latest; /* no record from before the last mark is later */
	bool finished;
	bool warned;

	const struct ktrace_read_type *lost_type;
	const struct ktrace_read_type *plain_end;
	struct ktrace_read_event event;
	struct ktrace_read_value values[KTRACE_READ_MAX_FIELDS];
	__u8 scratch[KTRACE_PIECE_MAX_WORDS * 8 + KTRACE_PACK_SLACK];
};

/* decoder_items.c */
int ktrace_decoder_put(struct ktrace_sink *sink, const struct ktrace_item *item, const void *given,
		       const void *bytes);
void ktrace_decoder_give_clocks(struct ktrace_decoder *decoder);
void ktrace_decoder_drop_author(struct ktrace_decoder *decoder, struct ktrace_author *author);

/* decoder.c */
void ktrace_lane_free(struct ktrace_decoder *decoder, struct ktrace_lane *lane);

/* decoder_record.c: fills in what the record itself says. Returns 0, -EBADMSG or -ENOMEM. */
int ktrace_decoder_record(struct ktrace_decoder *decoder, struct ktrace_author *author,
			  const __u64 *record);

/* The same for a call or return of a function that is known, which is most records where any are. */
static inline bool ktrace_decoder_call(struct ktrace_read_event *event,
				       const struct ktrace_author *author, const __u64 *record)
{
	const struct ktrace_read_type *site = ktrace_array_get(&author->types,
							       KTRACE_RECORD_EVENT(*record));
	const struct ktrace_thread_name *name;

	if (!site || site->flags != KTRACE_READ_TYPE_NESTED || site->nr_fields ||
	    KTRACE_RECORD_WORDS(*record) < 3 || KTRACE_RECORD_EVENT(*record) == KTRACE_ID_END)
		return false;
	name = ktrace_array_get(&author->names, KTRACE_RECORD_IDENTITY(*record));
	event->type = ktrace_functions_known(&author->functions, site, record[2]);
	if (!name || !event->type)
		return false;
	event->tid = KTRACE_RECORD_TID(*record);
	event->pid = name->pid;
	event->comm = name->comm;
	return true;
}

#endif
