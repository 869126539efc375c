/* SPDX-License-Identifier: MIT */
/* What the decoder's parts share: taking items, merging queues, and decoding records. */
#ifndef KTRACE_READ_FILE_DECODER_STATE_H
#define KTRACE_READ_FILE_DECODER_STATE_H

#include "codec.h"
#include "decoder.h"
#include "kernel_runs.h"
#include "pack.h"
#include "read/clock.h"
#include "read/func.h"
#include "read/kernel/decoder.h"
#include "util/spill.h"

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
	struct ktrace_map queues; /* by ring */
	struct ktrace_clock *clock; /* NULL until a mark comes */
	struct ktrace_clock own_clock;
	__u64 part; /* the decoder's, when its last symbol came */
	size_t symbol_base; /* where that part's symbols start in the blob */
	__u64 charged; /* its share of the catalog's */
	__u64 floor; /* no record is older */
	size_t nr_pieces; /* that wait in its queues */
	bool other_boot;
	bool gone;
	bool warned;
};

/* A piece, or an item of events, that waits for its turn. */
struct ktrace_parcel {
	struct ktrace_parcel *next;
	union {
		struct ktrace_item_piece piece;
		struct ktrace_item_events events;
	};
	struct ktrace_spilled spilled;
	__u64 marks; /* how many came before it */
	__u64 counter_bias; /* the decoder's, when it came */
	__u32 reason; /* of a piece's loss */
};

/* One ring, one stream of decoded events, or one CPU of the kernel's: a queue in time order. */
struct ktrace_queue {
	__u64 order; /* of its next event */
	__u64 time; /* the same, on the producer's clock */
	struct ktrace_author *author; /* NULL but for a ring */
	struct ktrace_kernel_runs *runs; /* NULL but for the kernel's records */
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

/* What holds for the next records of a piece, as long as their times are in one range. */
struct ktrace_stride {
	struct ktrace_queue *queue; /* NULL for none */
	struct ktrace_clock_line line;
	__u64 from;
	__u64 until;
	__u64 wall_offset;
};

struct ktrace_decoder {
	struct ktrace_sink sink;
	struct ktrace_reader *reader;
	struct ktrace_catalog *catalog;
	const char *name;

	__u8 boot_id[16];
	__u64 began; /* CLOCK_MONOTONIC when the recording did */
	struct ktrace_clock clock;
	__u64 counter_bias; /* makes the counter go on rising after a suspend has reset it */
	__u64 reset_at; /* the last time known to be before that */
	__u64 horizon;
	const char *timebase; /* NULL for CLOCK_MONOTONIC */
	struct ktrace_map old_clocks; /* of earlier boots, by a hash of the boot's ID */
	struct ktrace_map authors; /* by number */
	struct ktrace_array newcomers; /* authors that have no clock yet */
	struct ktrace_map end_types; /* by the indexes of the end's and the begin's */
	struct ktrace_array types; /* of decoded events, by number */
	struct ktrace_array origins; /* likewise */
	struct ktrace_map streams; /* queues, by number */
	struct ktrace_map cpus; /* queues of the kernel's records */
	struct ktrace_kernel_formats formats;
	struct ktrace_kernel_decoder kernel;
	const struct ktrace_kernel_choice *choice; /* NULL for all of the kernel's records */
	struct ktrace_array chosen; /* the types that it wants, by the kernel's event ID */
	struct ktrace_queue breaks; /* that the decoder makes itself, with the catalog's types */
	struct ktrace_spill spill;
	struct ktrace_map *listed; /* or NULL */
	__u64 part; /* counts the files */
	bool after_gap; /* a break is due at the next item of data */

	struct ktrace_array heap; /* queues that have parcels, the oldest first */
	bool unsorted; /* queues or clock samples have been added */
	struct ktrace_queue *used; /* gave the last event, and has yet to move on */
	struct ktrace_stride stride; /* of that queue */
	__u64 marks;
	__u64 damages;
	__u64 watermark; /* as an order */
	__u64 passed; /* no event that waits is older, unless it came late */
	__u64 latest; /* no record from before the last mark is later */
	bool finished;
	bool warned;

	const struct ktrace_read_type *lost_type;
	const struct ktrace_read_type *plain_end;
	struct ktrace_read_event event;
	struct ktrace_read_value values[KTRACE_READ_MAX_FIELDS];
	__u8 scratch[KTRACE_PIECE_MAX_WORDS * 8 + KTRACE_PACK_SLACK];
};

/* What a waiting parcel counts against the limit on memory. Its bytes may go to a file. */
#define KTRACE_PARCEL_CHARGE (sizeof(struct ktrace_parcel) + 32)

/* decoder_items.c */
int ktrace_decoder_put(struct ktrace_sink *sink, const struct ktrace_item *item, const void *given,
		       const void *bytes);
void ktrace_decoder_drop_author(struct ktrace_decoder *decoder, struct ktrace_author *author);

/* decoder_clocks.c. The first two return 0 or -ENOMEM. */
int ktrace_decoder_take_machine(struct ktrace_decoder *decoder,
				const struct ktrace_item_machine *machine);
int ktrace_decoder_take_mark(struct ktrace_decoder *decoder, const struct ktrace_item_mark *mark);
void ktrace_decoder_give_clocks(struct ktrace_decoder *decoder);

/* decoder.c */
void ktrace_queue_free(struct ktrace_decoder *decoder, struct ktrace_queue *queue);
/* As ktrace_decoder_next(), which takes a short way where it can. */
int ktrace_decoder_merge(struct ktrace_decoder *decoder);

/* decoder_kernel.c. These return 0, -EBADMSG or -ENOMEM. */
int ktrace_decoder_take_format(struct ktrace_decoder *decoder, __u16 id, struct ktrace_scan *tail);
/* Opens the first parcel of a CPU's queue, once that is in memory. */
int ktrace_decoder_open_kernel(struct ktrace_decoder *decoder, struct ktrace_queue *queue);
/* Makes its next record the decoder's event. After -EBADMSG it has moved on too, if it can. */
int ktrace_decoder_read_kernel(struct ktrace_decoder *decoder, struct ktrace_queue *queue);

/* decoder_record.c: fills in what the record itself says. Returns 0, -EBADMSG or -ENOMEM. */
int ktrace_decoder_record(struct ktrace_decoder *decoder, struct ktrace_author *author,
			  const __u64 *record);

static inline void ktrace_decoder_name_thread(struct ktrace_read_event *event,
					      const struct ktrace_author *author, __u64 header)
{
	const struct ktrace_thread_name *name = ktrace_array_get(&author->names,
								 KTRACE_RECORD_IDENTITY(header));

	event->tid = KTRACE_RECORD_TID(header);
	event->pid = name ? name->pid : event->tid;
	event->comm = name ? name->comm : author->public->comm;
}

/* Sets the rest of an event of a ring's @queue, but for its .realtime. */
static inline void ktrace_decoder_start_event(struct ktrace_decoder *decoder,
					      const struct ktrace_queue *queue, __u64 ts)
{
	struct ktrace_read_event *event = &decoder->event;

	event->ts = ts;
	event->values = decoder->values;
	event->producer = queue->author->public;
	event->cpu = queue->first->piece.cpu;
	event->vcpu = -1;
	event->flags = 0;
	event->depth = 0;
	event->span = 0;
	event->duration = 0;
	event->flow = 0;
	event->count = 0;
	event->text = NULL;
	event->text_length = 0;
	event->reason = 0;
}

#endif
