// SPDX-License-Identifier: MIT
/* Merges the queues by time, as far as the watermark allows. */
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
	decoder->kernel.catalog = decoder->catalog;
	decoder->kernel.formats = &decoder->formats;
	decoder->lost_type = ktrace_catalog_lost(decoder->catalog, KTRACE_READ_USER);
	decoder->plain_end = ktrace_catalog_type(decoder->catalog, &end);
	if (decoder->lost_type && decoder->plain_end)
		return decoder;
	free(decoder);
	return NULL;
}

static void drop_parcel(struct ktrace_decoder *decoder, struct ktrace_queue *queue)
{
	struct ktrace_parcel *parcel = queue->first;

	queue->first = parcel->next;
	queue->open = false;
	free(queue->words);
	queue->words = NULL;
	ktrace_spill_drop(&decoder->spill, &parcel->spilled);
	decoder->catalog->charged -= KTRACE_PARCEL_CHARGE;
	free(parcel);
}

static void clear_queue(struct ktrace_decoder *decoder, struct ktrace_queue *queue)
{
	while (queue->first)
		drop_parcel(decoder, queue);
	free(queue->codec);
	free(queue->runs);
}

void ktrace_queue_free(struct ktrace_decoder *decoder, struct ktrace_queue *queue)
{
	if (queue)
		clear_queue(decoder, queue);
	free(queue);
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
		ktrace_queue_free(decoder, decoder->streams.slots[i].value);
	for (i = 0; i < decoder->cpus.room; i++)
		ktrace_queue_free(decoder, decoder->cpus.slots[i].value);
	clear_queue(decoder, &decoder->breaks);
	ktrace_map_clear(&authors, NULL);
	ktrace_map_clear(&decoder->streams, NULL);
	ktrace_map_clear(&decoder->cpus, NULL);
	ktrace_kernel_decoder_clear(&decoder->kernel);
	ktrace_kernel_formats_clear(&decoder->formats);
	ktrace_array_clear(&decoder->chosen, NULL);
	ktrace_map_clear(&decoder->old_clocks, free_clock);
	ktrace_map_clear(&decoder->end_types, NULL);
	ktrace_array_clear(&decoder->newcomers, NULL);
	ktrace_array_clear(&decoder->types, NULL);
	ktrace_array_clear(&decoder->origins, NULL);
	ktrace_array_clear(&decoder->heap, NULL);
	ktrace_clock_clear(&decoder->clock);
	ktrace_spill_clear(&decoder->spill);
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

void ktrace_decoder_start_part(struct ktrace_decoder *decoder, const char *name, bool after_gap)
{
	decoder->name = name;
	decoder->part++;
	decoder->damages += after_gap;
	decoder->after_gap |= after_gap;
}

void ktrace_decoder_list_producers(struct ktrace_decoder *decoder, struct ktrace_map *producers)
{
	decoder->listed = producers;
}

__u64 ktrace_decoder_horizon(const struct ktrace_decoder *decoder)
{
	return decoder->horizon;
}

void ktrace_decoder_finish(struct ktrace_decoder *decoder)
{
	decoder->finished = true;
}

void ktrace_decoder_choose_kernel(struct ktrace_decoder *decoder,
				  const struct ktrace_kernel_choice *choice)
{
	decoder->choice = choice;
}

void ktrace_decoder_release(struct ktrace_decoder *decoder, __u64 ts)
{
	__u64 order = ktrace_min(ts, INT64_MAX) | KTRACE_ORDER_THIS_BOOT;

	decoder->watermark = ktrace_max(decoder->watermark, order);
}

/*
 * A record cannot be from before its producer or from after its copying. One that claims to be takes
 * the time of the record before it, and so holds nothing up.
 */
static inline void order_ring(const struct ktrace_decoder *decoder, struct ktrace_queue *queue)
{
	const struct ktrace_author *author = queue->author;
	__u64 boot = author->other_boot ? 0 : KTRACE_ORDER_THIS_BOOT;
	__u64 ts = author->item.clock == KTRACE_CLOCK_COUNTER ?
			   ktrace_clock_convert(author->clock,
						queue->time + queue->first->counter_bias) :
			   ktrace_min(queue->time, INT64_MAX);

	queue->restamped = ts < author->floor ||
			   (ts > decoder->latest && boot && queue->first->marks < decoder->marks);
	queue->order = queue->restamped ? ktrace_max(queue->last_order, author->floor | boot) :
					  ts | boot;
}

static void order_queue(const struct ktrace_decoder *decoder, struct ktrace_queue *queue)
{
	struct ktrace_read_event next;

	if (queue->author) {
		if (!queue->open)
			queue->time = queue->first->piece.time;
		order_ring(decoder, queue);
	} else if (queue->runs) {
		/* Where the records end too early, the last one's time stays. */
		next.ts = queue->open ? queue->runs->record.ts : queue->first->events.first;
		queue->order = ktrace_min(next.ts, INT64_MAX) | KTRACE_ORDER_THIS_BOOT;
	} else if (queue->open) {
		ktrace_codec_peek(queue->codec, queue->scan, &next);
		queue->order = ktrace_event_order(&next);
	} else {
		/* Whether it is of this boot shows only inside. */
		queue->order = ktrace_min(queue->first->events.first, INT64_MAX) |
			       (queue->last_order & KTRACE_ORDER_THIS_BOOT);
	}
}

/* A counter may tick several times in a nanosecond. */
static bool is_older(const struct ktrace_queue *a, const struct ktrace_queue *b)
{
	return a->order < b->order || (a->order == b->order && a->time < b->time);
}

static inline void sift_down(const struct ktrace_array *heap, size_t at)
{
	void **queues = heap->items, *queue = queues[at];
	size_t child;

	for (; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count && is_older(queues[child + 1], queues[child]);
		if (!is_older(queues[child], queue))
			break;
		queues[at] = queues[child];
	}
	queues[at] = queue;
}

static void sort_queues(struct ktrace_decoder *decoder)
{
	size_t i;

	ktrace_decoder_give_clocks(decoder);
	for (i = decoder->heap.count; i--;) {
		order_queue(decoder, decoder->heap.items[i]);
		sift_down(&decoder->heap, i);
	}
	decoder->unsorted = false;
}

static int open_piece(struct ktrace_queue *queue)
{
	const struct ktrace_item_piece *piece = &queue->first->piece;
	const struct ktrace_spilled *spilled = &queue->first->spilled;
	__u32 words = piece->words;

	queue->at = spilled->data;
	if (piece->encoding == KTRACE_PIECE_PACKED && spilled->data) {
		queue->words = malloc((size_t)words * 8 + 8);
		if (!queue->words)
			return -ENOMEM;
		words = ktrace_unpack(queue->words, piece, spilled->data, spilled->length);
		queue->at = queue->words;
	}
	queue->end = queue->at ? queue->at + words : NULL;
	queue->left = piece->count;
	queue->lost = piece->lost;
	return 0;
}

static int open_events(struct ktrace_queue *queue)
{
	const struct ktrace_spilled *spilled = &queue->first->spilled;

	queue->codec = queue->codec ?: malloc(sizeof(*queue->codec));
	if (!queue->codec)
		return -ENOMEM;
	ktrace_codec_start(queue->codec, queue->first->events.first);
	queue->scan = (struct ktrace_scan){ spilled->data, (__u8 *)spilled->data + spilled->length,
					    false };
	queue->left = queue->first->events.count;
	return 0;
}

static int open_parcel(struct ktrace_decoder *decoder, struct ktrace_queue *queue)
{
	int error = ktrace_spill_load(&decoder->spill, &queue->first->spilled);

	if (!error && queue->runs)
		error = ktrace_decoder_open_kernel(decoder, queue);
	else if (!error)
		error = queue->author ? open_piece(queue) : open_events(queue);
	queue->open = !error;
	return error;
}

/* Moves the oldest queue to its next event, and to its new place in the heap. */
static inline void move_on(struct ktrace_decoder *decoder, struct ktrace_queue *queue)
{
	struct ktrace_author *author = queue->author;
	struct ktrace_array *heap = &decoder->heap;

	if (author && queue->left && queue->end - queue->at >= 2) {
		queue->time = queue->at[1];
		order_ring(decoder, queue);
		sift_down(heap, 0);
		return;
	}
	if (!queue->left && !queue->lost) {
		drop_parcel(decoder, queue);
		if (author)
			author->nr_pieces--;
	}
	if (queue->first) {
		order_queue(decoder, queue);
	} else {
		heap->items[0] = heap->items[--heap->count];
		if (author && author->gone && !author->nr_pieces)
			ktrace_decoder_drop_author(decoder, author);
	}
	if (heap->count)
		sift_down(heap, 0);
}

static size_t held_bytes(const struct ktrace_decoder *decoder)
{
	return decoder->spill.in_memory + decoder->spill.in_file + decoder->clock.samples.length;
}

__u64 ktrace_decoder_drop_before(struct ktrace_decoder *decoder, __u64 ts, size_t room)
{
	__u64 dropped = 0;

	if (decoder->unsorted)
		sort_queues(decoder);
	while (decoder->heap.count && held_bytes(decoder) > room) {
		struct ktrace_queue *oldest = decoder->heap.items[0];

		if (oldest->first->events.last >= ts)
			break;
		dropped = ktrace_max(dropped, oldest->first->events.last);
		oldest->left = 0;
		move_on(decoder, oldest);
	}
	decoder->passed = ts;
	if (decoder->heap.count) {
		const struct ktrace_queue *oldest = decoder->heap.items[0];

		decoder->passed = ktrace_min(ts, oldest->first->events.first);
	}
	return dropped;
}

static inline void start_event(struct ktrace_decoder *decoder, const struct ktrace_queue *queue)
{
	const struct ktrace_author *author = queue->author;
	struct ktrace_read_event *event = &decoder->event;

	ktrace_decoder_start_event(decoder, queue, queue->order & ~KTRACE_ORDER_THIS_BOOT);
	event->realtime = ktrace_clock_realtime(author->clock, event->ts);
	event->flags = (queue->restamped ? KTRACE_READ_RESTAMPED : 0) |
		       (author->other_boot ? KTRACE_READ_OTHER_BOOT : 0);
}

static void report_loss(struct ktrace_decoder *decoder, const struct ktrace_queue *queue,
			__u64 count, __u32 reason)
{
	start_event(decoder, queue);
	decoder->event.reason = reason;
	decoder->event.type = decoder->lost_type;
	decoder->event.comm = queue->author->public->comm;
	decoder->event.pid = queue->author->item.pid;
	decoder->event.tid = queue->author->item.pid;
	decoder->event.count = count;
}

static void report_damage(struct ktrace_decoder *decoder, struct ktrace_queue *queue, __u32 count)
{
	struct ktrace_author *author = queue->author;

	if (!author->warned)
		ktrace_reader_warn_of_damage(
			decoder->reader,
			"%s (pid %u) has damaged records, which are counted as lost",
			author->public->comm, author->public->pid);
	author->warned = true;
	queue->left -= count;
	report_loss(decoder, queue, count, KTRACE_READ_LOSS_DAMAGE);
}

static int report_damaged_events(struct ktrace_decoder *decoder, struct ktrace_queue *queue,
				 __u64 ts, __u32 count)
{
	if (!decoder->warned)
		ktrace_reader_warn_of_damage(decoder->reader,
					     "%s: has damaged events, which are counted as lost",
					     decoder->name);
	decoder->warned = true;
	decoder->event = (struct ktrace_read_event){
		.ts = ts,
		.type = decoder->lost_type,
		.values = decoder->values,
		.comm = "",
		.cpu = -1,
		.vcpu = -1,
		.count = count,
		.reason = KTRACE_READ_LOSS_DAMAGE,
	};
	queue->left -= count;
	return 1;
}

/* These three return 1 for an event, 0 for none, or -ENOMEM. */
static inline int read_ring(struct ktrace_decoder *decoder, struct ktrace_queue *queue)
{
	const __u64 *record = queue->at;
	__u32 words = record != queue->end ? KTRACE_RECORD_WORDS(*record) : 0;
	int error;

	if (queue->lost) {
		report_loss(decoder, queue, queue->lost, queue->first->reason);
		queue->lost = 0;
		return 1;
	}
	if (!queue->left)
		return 0;
	if (words < 2 || words > queue->end - record) {
		report_damage(decoder, queue, queue->left);
		return 1;
	}
	queue->at += words;
	start_event(decoder, queue);
	error = ktrace_decoder_record(decoder, queue->author, record);
	if (error == -EBADMSG)
		report_damage(decoder, queue, 1);
	else
		queue->left--;
	return error == -ENOMEM ? error : 1;
}

static int read_stream(struct ktrace_decoder *decoder, struct ktrace_queue *queue)
{
	const struct ktrace_codec_tables tables = { queue == &decoder->breaks ?
							    &decoder->catalog->types :
							    &decoder->types,
						    &decoder->origins, decoder->catalog };
	struct ktrace_read_event *event = &decoder->event;
	int error = ktrace_codec_get(queue->codec, &queue->scan, &tables, event, decoder->values);

	if (error != -EBADMSG) {
		/* The kernel's events have no wall-clock time of their own. */
		if (!event->realtime && !(event->flags & KTRACE_READ_OTHER_BOOT))
			event->realtime = ktrace_clock_realtime(&decoder->clock, event->ts);
		queue->left--;
		return error ?: 1;
	}
	return report_damaged_events(decoder, queue,
				     queue->last_order & ~KTRACE_ORDER_THIS_BOOT ?:
					     queue->first->events.first,
				     queue->left);
}

static int read_kernel(struct ktrace_decoder *decoder, struct ktrace_queue *queue)
{
	__u64 ts = queue->order & ~KTRACE_ORDER_THIS_BOOT;
	int error;

	if (!queue->runs->record.data)
		return report_damaged_events(decoder, queue, ts, queue->left);
	error = ktrace_decoder_read_kernel(decoder, queue);
	if (error == -EBADMSG)
		return report_damaged_events(decoder, queue, ts, 1);
	queue->left--;
	return error ?: 1;
}

static int fail(const struct ktrace_decoder *decoder, int error)
{
	return ktrace_reader_fail(decoder->reader, error, "%s: %s", decoder->name,
				  error == -EIO ? "cannot read back a temporary file" :
						  strerror(-error));
}

static int end_of_events(struct ktrace_decoder *decoder)
{
	if (decoder->clock.has_guessed)
		ktrace_reader_warn(
			decoder->reader,
			"%s: the machine was suspended while no recorder ran, so earlier events may be shown too early, by as long as it slept",
			decoder->name);
	decoder->clock.has_guessed = false;
	return 0;
}

static int wait_for_items(struct ktrace_decoder *decoder)
{
	decoder->passed = decoder->watermark & ~KTRACE_ORDER_THIS_BOOT;
	return -EAGAIN;
}

int ktrace_decoder_merge(struct ktrace_decoder *decoder)
{
	struct ktrace_queue *queue;
	int result = 0;

	while (!result) {
		if (decoder->used)
			move_on(decoder, decoder->used);
		decoder->used = NULL;
		if (!decoder->watermark && !decoder->finished)
			return -EAGAIN;
		if (decoder->unsorted)
			sort_queues(decoder);
		if (!decoder->heap.count)
			return decoder->finished ? end_of_events(decoder) : wait_for_items(decoder);
		queue = decoder->heap.items[0];
		if (queue->order >= decoder->watermark && !decoder->finished)
			return wait_for_items(decoder);
		decoder->used = queue;
		if (!queue->open) {
			result = open_parcel(decoder, queue);
			continue;
		}
		if (queue->author)
			result = read_ring(decoder, queue);
		else if (queue->runs)
			result = read_kernel(decoder, queue);
		else
			result = read_stream(decoder, queue);
		queue->last_order = queue->order;
	}
	if (result < 0)
		decoder->used = NULL;
	return result < 0 ? fail(decoder, result) : 1;
}
