// SPDX-License-Identifier: MIT
#include "kernel_history.h"

/* Of a mark, only the clocks' sample is wanted: how far to read is up to the window. */
static int put(struct ktrace_sink *sink, const struct ktrace_item *item, const void *head,
	       const void *tail)
{
	struct ktrace_kernel_history *history = (struct ktrace_kernel_history *)sink;
	struct ktrace_sink *decoder = ktrace_decoder_sink(history->decoder);
	struct ktrace_item_mark mark = { 0 };

	switch (item->tag) {
	case KTRACE_ITEM_MARK:
		mark.sample = ((const struct ktrace_item_mark *)head)->sample;
		return ktrace_sink_put(decoder, MARK, &mark, NULL, 0);
	case KTRACE_ITEM_MACHINE:
	case KTRACE_ITEM_ORIGIN:
	case KTRACE_ITEM_FORMAT:
	case KTRACE_ITEM_KERNEL:
		return decoder->put(decoder, item, head, tail);
	default:
		return 0;
	}
}

int ktrace_kernel_history_init(struct ktrace_kernel_history *history, struct ktrace_reader *reader)
{
	*history = (struct ktrace_kernel_history){
		.sink.put = put,
		.decoder = ktrace_decoder_new(reader, "the kernel"),
	};
	return history->decoder ? 0 : -ENOMEM;
}

void ktrace_kernel_history_clear(struct ktrace_kernel_history *history)
{
	ktrace_decoder_free(history->decoder);
	history->decoder = NULL;
}

void ktrace_kernel_history_trim(struct ktrace_kernel_history *history, __u64 ts, size_t room)
{
	__u64 dropped = ktrace_decoder_drop_before(history->decoder, ts, room);

	history->dropped = ktrace_max(history->dropped, dropped);
}

int ktrace_kernel_history_seek(struct ktrace_kernel_history *history, __u64 *since,
			       bool *leaves_gap)
{
	struct ktrace_read_event *event;
	int result;

	if (history->dropped)
		*since = ktrace_max(*since, history->dropped + 1);
	ktrace_kernel_history_trim(history, *since, 0);
	*leaves_gap |= history->dropped != 0;
	history->dropped = 0;
	while ((result = ktrace_kernel_history_next(history, *since, &event)) > 0)
		*leaves_gap = true;
	return result;
}

int ktrace_kernel_history_next(struct ktrace_kernel_history *history, __u64 until,
			       struct ktrace_read_event **event)
{
	int result;

	ktrace_decoder_release(history->decoder, until);
	result = ktrace_decoder_next(history->decoder, event);
	return result == -EAGAIN ? 0 : result;
}
