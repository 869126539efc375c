// SPDX-License-Identifier: MIT
/*
 * The decoder's short way. Most events follow the last one in its piece, so what holds for a whole
 * stride of them is worked out once: how their times convert, and up to when no other queue and no
 * watermark comes between. Whatever does not fit is left, untouched, to ktrace_decoder_merge().
 */
#include "decoder_state.h"

#define CALL_WORDS 3

static __u64 find_limit(const struct ktrace_decoder *decoder, const struct ktrace_queue *queue)
{
	const struct ktrace_array *heap = &decoder->heap;
	__u64 order = decoder->finished ? UINT64_MAX : decoder->watermark, limit;
	size_t i;

	for (i = 1; i <= 2 && i < heap->count; i++)
		order = ktrace_min(order, ((const struct ktrace_queue *)heap->items[i])->order);
	limit = order & ~KTRACE_ORDER_THIS_BOOT;
	return queue->first->marks < decoder->marks ? ktrace_min(limit, decoder->latest) : limit;
}

/* @queue is a ring of this boot, and has given the last event. */
static void start_stride(struct ktrace_decoder *decoder, struct ktrace_queue *queue)
{
	const struct ktrace_author *author = queue->author;
	const struct ktrace_clock *clock = author->clock;
	struct ktrace_stride *stride = &decoder->stride;

	stride->queue = queue;
	stride->from = ktrace_max(author->floor, clock->wall.monotonic);
	stride->until = ktrace_min(find_limit(decoder, queue),
				   clock->wall.monotonic + clock->wall.length);
	stride->wall_offset = clock->wall.offset;
	if (author->item.clock == KTRACE_CLOCK_COUNTER) {
		stride->line = clock->line;
		stride->line.counter -= queue->first->counter_bias;
	} else {
		stride->line = KTRACE_CLOCK_SAME_LINE;
	}
}

__attribute__((noinline)) static int merge(struct ktrace_decoder *decoder)
{
	const struct ktrace_queue *before = decoder->used;
	int result = ktrace_decoder_merge(decoder);
	struct ktrace_queue *queue = decoder->used;

	decoder->stride.queue = NULL;
	if (result > 0 && queue == before && queue->author && !queue->author->other_boot)
		start_stride(decoder, queue);
	return result;
}

/* Returns false if the record is not within the stride. */
static inline bool find_time(const struct ktrace_stride *stride, const __u64 *record, __u64 *ts)
{
	__u64 ticks = record[1] - stride->line.counter;

	*ts = ktrace_clock_along(&stride->line, ticks);
	return ticks < stride->line.ticks && *ts >= stride->from && *ts < stride->until;
}

/* Moves past @count records, which end with @last. */
static inline void step(struct ktrace_queue *queue, __u32 count, const __u64 *last, __u64 ts)
{
	queue->time = last[1];
	queue->last_order = ts | KTRACE_ORDER_THIS_BOOT;
	queue->at = last + KTRACE_RECORD_WORDS(*last);
	queue->left -= count;
}

__attribute__((noinline)) static int decode(struct ktrace_decoder *decoder,
					    struct ktrace_queue *queue)
{
	const __u64 *record = queue->at;
	__u32 words = record != queue->end ? KTRACE_RECORD_WORDS(*record) : 0;
	__u64 ts;

	if (words < 2 || words > queue->end - record || !find_time(&decoder->stride, record, &ts))
		return merge(decoder);
	ktrace_decoder_start_event(decoder, queue, ts);
	decoder->event.realtime = ts + decoder->stride.wall_offset;
	if (ktrace_decoder_record(decoder, queue->author, record))
		return merge(decoder);
	step(queue, 1, record, ts);
	return 1;
}

int ktrace_decoder_next(struct ktrace_decoder *decoder, struct ktrace_read_event **event)
{
	struct ktrace_queue *queue = decoder->stride.queue;

	*event = &decoder->event;
	return queue && queue->left ? decode(decoder, queue) : merge(decoder);
}

/* The types of its function words, if @header is that of a plain call or return; else NULL. */
static const struct ktrace_map *find_functions(const struct ktrace_author *author, __u64 header)
{
	const struct ktrace_read_type *site = ktrace_array_get(&author->types,
							       KTRACE_RECORD_EVENT(header));

	if (!site || site->flags != KTRACE_READ_TYPE_NESTED || site->nr_fields ||
	    KTRACE_RECORD_WORDS(header) != CALL_WORDS)
		return NULL;
	return ktrace_functions_types(&author->functions, site);
}

/* The last call, or the last return. A loop or a recursion repeats them. */
struct last_record {
	__u64 header;
	__u64 function;
	const struct ktrace_map *functions; /* NULL for a header of another kind */
	const struct ktrace_read_type *type;
};

/* NULL unless @record is a call or return of @thread, whose function is known. */
static inline const struct ktrace_read_type *find_type(const struct ktrace_author *author,
						       __u64 thread, struct last_record *last,
						       const __u64 *record)
{
	if (last->header == record[0] && last->function == record[2])
		return last->type;
	if (record[0] >> KTRACE_RECORD_IDENTITY_SHIFT != thread)
		return NULL;
	if (last->header != record[0])
		last->functions = find_functions(author, record[0]);
	last->header = record[0];
	last->function = record[2];
	last->type = last->functions ? ktrace_map_get(last->functions, record[2]) : NULL;
	return last->type && last->type->flags == KTRACE_READ_TYPE_NESTED ? last->type : NULL;
}

/* The ID of returns follows that of calls, so each kind has its own last record. */
static __u32 decode_calls(const struct ktrace_decoder *decoder, __u64 since,
			  struct ktrace_read_event *events, __u32 count)
{
	const struct ktrace_read_event model = decoder->event;
	struct ktrace_stride stride = decoder->stride;
	const __u64 *record = stride.queue->at;
	const __u64 thread = *record >> KTRACE_RECORD_IDENTITY_SHIFT;
	struct last_record last[2] = { 0 };
	struct ktrace_read_event *event;

	stride.from = ktrace_max(stride.from, since);
	for (event = events; event < events + count; event++, record += CALL_WORDS) {
		const struct ktrace_read_type *type =
			find_type(stride.queue->author, thread,
				  &last[KTRACE_RECORD_EVENT(*record) % 2], record);
		__u64 ts;

		if (!type || !find_time(&stride, record, &ts))
			break;
		*event = model;
		event->ts = ts;
		event->realtime = ts + stride.wall_offset;
		event->type = type;
		stride.from = ts;
	}
	return event - events;
}

__u32 ktrace_decoder_next_calls(struct ktrace_decoder *decoder, __u64 since,
				struct ktrace_read_event *events, __u32 room)
{
	struct ktrace_queue *queue = decoder->stride.queue;
	__u32 count;

	if (!queue)
		return 0;
	count = ktrace_min(ktrace_min(room, queue->left), (queue->end - queue->at) / CALL_WORDS);
	if (!count)
		return 0;
	ktrace_decoder_start_event(decoder, queue, decoder->event.ts);
	ktrace_decoder_name_thread(&decoder->event, queue->author, *queue->at);
	count = decode_calls(decoder, since, events, count);
	if (!count)
		return 0;
	decoder->event.ts = events[count - 1].ts;
	step(queue, count, queue->at + (count - 1) * CALL_WORDS, decoder->event.ts);
	return count;
}
