// SPDX-License-Identifier: MIT
/* Merges the lanes by time, as far as the watermark allows. */
#include <stdlib.h>

#include "decoder_state.h"

struct ktrace_decoder *ktrace_decoder_new(struct ktrace_reader *reader, const char *name)
{
	const struct ktrace_read_type end = { .kind = KTRACE_READ_END };
	struct ktrace_decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder)
		return NULL;
	decoder->sink.put = ktrace_decoder_put;
	decoder->reader = reader;
	decoder->catalog = ktrace_reader_catalog(reader);
	decoder->name = name;
	decoder->lost_type = ktrace_catalog_lost(decoder->catalog, KTRACE_READ_USER);
	decoder->plain_end = ktrace_catalog_type(decoder->catalog, &end);
	if (decoder->lost_type && decoder->plain_end)
		return decoder;
	free(decoder);
	return NULL;
}

static void drop_parcel(struct ktrace_decoder *decoder, struct ktrace_lane *lane)
{
	struct ktrace_parcel *parcel = lane->first;

	lane->first = parcel->next;
	lane->open = false;
	free(lane->words);
	lane->words = NULL;
	ktrace_store_drop(&decoder->store, &parcel->stored);
	free(parcel);
}

void ktrace_lane_free(struct ktrace_decoder *decoder, struct ktrace_lane *lane)
{
	if (!lane)
		return;
	while (lane->first)
		drop_parcel(decoder, lane);
	free(lane->codec);
	free(lane);
}

static void free_clock(void *clock)
{
	ktrace_clock_clear(clock);
	free(clock);
}

void ktrace_decoder_free(struct ktrace_decoder *decoder)
{
	struct ktrace_map authors;
	size_t i;

	if (!decoder)
		return;
	authors = decoder->authors;
	memset(&decoder->authors, 0, sizeof(decoder->authors));
	for (i = 0; i < authors.room; i++) {
		if (authors.slots[i].value)
			ktrace_decoder_drop_author(decoder, authors.slots[i].value);
	}
	for (i = 0; i < decoder->streams.room; i++)
		ktrace_lane_free(decoder, decoder->streams.slots[i].value);
	ktrace_map_clear(&authors, NULL);
	ktrace_map_clear(&decoder->streams, NULL);
	ktrace_map_clear(&decoder->old_clocks, free_clock);
	ktrace_map_clear(&decoder->end_types, NULL);
	ktrace_array_clear(&decoder->newcomers, NULL);
	ktrace_array_clear(&decoder->types, NULL);
	ktrace_array_clear(&decoder->origins, NULL);
	ktrace_array_clear(&decoder->heap, NULL);
	ktrace_clock_clear(&decoder->clock);
	ktrace_store_clear(&decoder->store);
	free(decoder);
}

struct ktrace_sink *ktrace_decoder_sink(struct ktrace_decoder *decoder)
{
	return &decoder->sink;
}

void ktrace_decoder_note_damage(struct ktrace_decoder *decoder)
{
	decoder->damages++;
}

void ktrace_decoder_finish(struct ktrace_decoder *decoder)
{
	decoder->finished = true;
}

/*
 * A record cannot be from before its producer or from after its copying. One that claims to be takes
 * the time of the record before it, and so holds nothing up.
 */
static inline void order_ring(const struct ktrace_decoder *decoder, struct ktrace_lane *lane)
{
	const struct ktrace_author *author = lane->author;
	__u64 boot = author->other_boot ? 0 : KTRACE_ORDER_THIS_BOOT;
	__u64 ts = author->item.clock == KTRACE_CLOCK_COUNTER ?
			   ktrace_clock_convert(author->clock, lane->time) :
			   ktrace_min(lane->time, INT64_MAX);

	lane->restamped = ts < author->floor ||
			  (ts > decoder->latest && boot && lane->first->marks < decoder->marks);
	lane->order = lane->restamped ? ktrace_max(lane->last_order, author->floor | boot) :
					ts | boot;
}

static void order_lane(const struct ktrace_decoder *decoder, struct ktrace_lane *lane)
{
	struct ktrace_read_event next;

	if (lane->author) {
		if (!lane->open)
			lane->time = lane->first->piece.time;
		order_ring(decoder, lane);
	} else if (lane->open) {
		ktrace_codec_peek(lane->codec, lane->scan, &next);
		lane->order = ktrace_event_order(&next);
	} else {
		/* Whether it is of this boot shows only inside. */
		lane->order = ktrace_min(lane->first->events.first, INT64_MAX) |
			      (lane->last_order & KTRACE_ORDER_THIS_BOOT);
	}
}

/* A counter may tick several times in a nanosecond. */
static bool is_older(const struct ktrace_lane *a, const struct ktrace_lane *b)
{
	return a->order < b->order || (a->order == b->order && a->time < b->time);
}

static inline void sift_down(const struct ktrace_array *heap, size_t at)
{
	void **lanes = heap->items, *lane = lanes[at];
	size_t child;

	for (; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count && is_older(lanes[child + 1], lanes[child]);
		if (!is_older(lanes[child], lane))
			break;
		lanes[at] = lanes[child];
	}
	lanes[at] = lane;
}

static void sort_lanes(struct ktrace_decoder *decoder)
{
	size_t i;

	ktrace_decoder_give_clocks(decoder);
	for (i = decoder->heap.count; i--;) {
		order_lane(decoder, decoder->heap.items[i]);
		sift_down(&decoder->heap, i);
	}
	decoder->unsorted = false;
}

static int open_piece(struct ktrace_lane *lane)
{
	const struct ktrace_item_piece *piece = &lane->first->piece;
	const struct ktrace_stored *stored = &lane->first->stored;
	__u32 words = piece->words;

	lane->at = stored->data;
	if (piece->encoding == KTRACE_PIECE_PACKED && stored->data) {
		lane->words = malloc((size_t)words * 8 + 8);
		if (!lane->words)
			return -ENOMEM;
		words = ktrace_unpack(lane->words, piece, stored->data, stored->length);
		lane->at = lane->words;
	}
	lane->end = lane->at ? lane->at + words : NULL;
	lane->left = piece->count;
	lane->lost = piece->lost;
	return 0;
}

static int open_events(struct ktrace_lane *lane)
{
	const struct ktrace_stored *stored = &lane->first->stored;

	lane->codec = lane->codec ?: malloc(sizeof(*lane->codec));
	if (!lane->codec)
		return -ENOMEM;
	ktrace_codec_start(lane->codec, lane->first->events.first);
	lane->scan = (struct ktrace_scan){ stored->data, (__u8 *)stored->data + stored->length,
					   false };
	lane->left = lane->first->events.count;
	return 0;
}

static int open_parcel(struct ktrace_decoder *decoder, struct ktrace_lane *lane)
{
	int error = ktrace_store_load(&decoder->store, &lane->first->stored);

	if (!error)
		error = lane->author ? open_piece(lane) : open_events(lane);
	lane->open = !error;
	return error;
}

/* Moves the oldest lane to its next event, and to its new place in the heap. */
static inline void move_on(struct ktrace_decoder *decoder, struct ktrace_lane *lane)
{
	struct ktrace_author *author = lane->author;
	struct ktrace_array *heap = &decoder->heap;

	if (author && lane->left && lane->end - lane->at >= 2) {
		lane->time = lane->at[1];
		order_ring(decoder, lane);
		sift_down(heap, 0);
		return;
	}
	if (!lane->left && !lane->lost) {
		drop_parcel(decoder, lane);
		if (author)
			author->nr_pieces--;
	}
	if (lane->first) {
		order_lane(decoder, lane);
	} else {
		heap->items[0] = heap->items[--heap->count];
		if (author && author->gone && !author->nr_pieces)
			ktrace_decoder_drop_author(decoder, author);
	}
	if (heap->count)
		sift_down(heap, 0);
}

static inline void start_event(struct ktrace_decoder *decoder, const struct ktrace_lane *lane)
{
	const struct ktrace_author *author = lane->author;
	struct ktrace_read_event *event = &decoder->event;

	event->ts = lane->order & ~KTRACE_ORDER_THIS_BOOT;
	event->realtime = ktrace_clock_realtime(author->clock, event->ts);
	event->values = decoder->values;
	event->producer = author->public;
	event->cpu = lane->first->piece.cpu;
	event->vcpu = -1;
	event->flags = (lane->restamped ? KTRACE_READ_RESTAMPED : 0) |
		       (author->other_boot ? KTRACE_READ_OTHER_BOOT : 0);
	event->depth = 0;
	event->span = 0;
	event->duration = 0;
	event->flow = 0;
	event->count = 0;
	event->text = NULL;
	event->text_length = 0;
}

static void report_loss(struct ktrace_decoder *decoder, const struct ktrace_lane *lane, __u64 count)
{
	start_event(decoder, lane);
	decoder->event.type = decoder->lost_type;
	decoder->event.comm = lane->author->public->comm;
	decoder->event.pid = lane->author->item.pid;
	decoder->event.tid = lane->author->item.pid;
	decoder->event.count = count;
}

static void report_damage(struct ktrace_decoder *decoder, struct ktrace_lane *lane, __u32 count)
{
	struct ktrace_author *author = lane->author;

	if (!author->warned)
		ktrace_reader_warn(decoder->reader,
				   "%s (pid %u) has damaged records, which are counted as lost",
				   author->public->comm, author->public->pid);
	author->warned = true;
	lane->left -= count;
	report_loss(decoder, lane, count);
}

/* These two return 1 for an event, 0 for none, or -ENOMEM. */
static inline int read_ring(struct ktrace_decoder *decoder, struct ktrace_lane *lane)
{
	const __u64 *record = lane->at;
	__u32 words = record != lane->end ? KTRACE_RECORD_WORDS(*record) : 0;
	int error;

	if (lane->lost) {
		report_loss(decoder, lane, lane->lost);
		lane->lost = 0;
		return 1;
	}
	if (!lane->left)
		return 0;
	if (words < 2 || words > lane->end - record) {
		report_damage(decoder, lane, lane->left);
		return 1;
	}
	lane->at += words;
	start_event(decoder, lane);
	error = ktrace_decoder_record(decoder, lane->author, record);
	if (error == -EBADMSG)
		report_damage(decoder, lane, 1);
	else
		lane->left--;
	return error == -ENOMEM ? error : 1;
}

static int read_stream(struct ktrace_decoder *decoder, struct ktrace_lane *lane)
{
	const struct ktrace_codec_tables tables = { &decoder->types, &decoder->origins,
						    decoder->catalog };
	int error = ktrace_codec_get(lane->codec, &lane->scan, &tables, &decoder->event,
				     decoder->values);

	if (error != -EBADMSG) {
		lane->left--;
		return error ?: 1;
	}
	if (!decoder->warned)
		ktrace_reader_warn(decoder->reader,
				   "%s: has damaged events, which are counted as lost",
				   decoder->name);
	decoder->warned = true;
	decoder->event = (struct ktrace_read_event){
		.ts = lane->last_order & ~KTRACE_ORDER_THIS_BOOT ?: lane->first->events.first,
		.type = decoder->lost_type,
		.values = decoder->values,
		.comm = "",
		.cpu = -1,
		.vcpu = -1,
		.count = lane->left,
	};
	lane->left = 0;
	return 1;
}

static int fail(const struct ktrace_decoder *decoder, int error)
{
	return ktrace_reader_fail(decoder->reader, error, "%s: %s", decoder->name,
				  error == -EIO ? "cannot read back a temporary file" :
						  strerror(-error));
}

__attribute__((noinline)) static int next_of_any(struct ktrace_decoder *decoder)
{
	struct ktrace_lane *lane;
	int result = 0;

	while (!result) {
		if (decoder->used)
			move_on(decoder, decoder->used);
		decoder->used = NULL;
		if (!decoder->watermark && !decoder->finished)
			return -EAGAIN;
		if (decoder->unsorted)
			sort_lanes(decoder);
		if (!decoder->heap.count)
			return decoder->finished ? 0 : -EAGAIN;
		lane = decoder->heap.items[0];
		if (lane->order >= decoder->watermark && !decoder->finished)
			return -EAGAIN;
		decoder->used = lane;
		if (!lane->open) {
			result = open_parcel(decoder, lane);
			continue;
		}
		result = lane->author ? read_ring(decoder, lane) : read_stream(decoder, lane);
		lane->last_order = lane->order;
	}
	if (result < 0)
		decoder->used = NULL;
	return result < 0 ? fail(decoder, result) : 1;
}

/* Whether @lane, the first of the heap, would stay there. */
static inline bool stays_oldest(const struct ktrace_array *heap, const struct ktrace_lane *lane)
{
	return heap->count == 1 || (!is_older(heap->items[1], lane) &&
				    (heap->count == 2 || !is_older(heap->items[2], lane)));
}

/*
 * Most events follow the last one in its piece. This changes nothing that next_of_any() does not
 * set anew, unless it returns true.
 */
static inline bool next_call(struct ktrace_decoder *decoder, struct ktrace_lane *lane)
{
	const __u64 *record = lane->at;

	if (!lane->author || !lane->left || lane->lost || lane->end - record < 3 ||
	    KTRACE_RECORD_WORDS(*record) != 3 || decoder->unsorted)
		return false;
	lane->time = record[1];
	order_ring(decoder, lane);
	if ((lane->order >= decoder->watermark && !decoder->finished) ||
	    !stays_oldest(&decoder->heap, lane) ||
	    !ktrace_decoder_call(&decoder->event, lane->author, record))
		return false;
	start_event(decoder, lane);
	lane->at += 3;
	lane->left--;
	lane->last_order = lane->order;
	return true;
}

int ktrace_decoder_next(struct ktrace_decoder *decoder, struct ktrace_read_event **event)
{
	*event = &decoder->event;
	return decoder->used && next_call(decoder, decoder->used) ? 1 : next_of_any(decoder);
}
