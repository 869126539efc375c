// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "read/live/live.h"
#include "recorder.h"

/* Nobody waits for a file's events, so a late record gets more time than in a live stream. */
#define PATIENCE_NS 100000000

struct ktrace_recorder {
	struct ktrace_sink sink; /* in front of the writer's: counts what it took */
	struct ktrace_recorder_config config;
	struct ktrace_writer *writer;
	struct ktrace_collector *collector; /* the reader's, if there is one */
	struct ktrace_recorder_totals totals;
	bool done;

	/* For selecting events. */
	struct ktrace_reader *reader;
	struct ktrace_encoder *encoder;
	struct ktrace_selector *selector;
	int error; /* from a callback */
};

static int put(struct ktrace_sink *sink, const struct ktrace_item *item, const void *head,
	       const void *tail)
{
	struct ktrace_recorder *recorder = (struct ktrace_recorder *)sink;
	struct ktrace_sink *file = ktrace_writer_sink(recorder->writer);
	int error = file->put(file, item, head, tail);

	if (!error && item->tag == KTRACE_ITEM_PIECE) {
		recorder->totals.events += ((const struct ktrace_item_piece *)head)->count;
		recorder->totals.lost += ((const struct ktrace_item_piece *)head)->lost;
	} else if (!error && ktrace_item_has_events(item->tag)) {
		const struct ktrace_item_events *events = head;

		recorder->totals.events += events->count - events->losses;
		recorder->totals.lost += events->lost;
	}
	return error;
}

static void note_death(void *context, const struct ktrace_producer_info *info, __u64 when)
{
	struct ktrace_recorder *recorder = context;
	const struct ktrace_collector_config *given = &recorder->config.collector;

	recorder->error = recorder->error ?:
				  ktrace_selector_note_death(recorder->selector, info->pid, when);
	if (given->died)
		given->died(given->context, info, when);
}

static int start_selecting(struct ktrace_recorder *recorder)
{
	struct ktrace_collector_config config = recorder->config.collector;
	const struct ktrace_read_options options = {
		.size = sizeof(options),
		.flags = KTRACE_READ_NONBLOCK | (config.once ? 0 : KTRACE_READ_FOLLOW) |
			 (config.new_only ? KTRACE_READ_NEW_ONLY : 0),
		.warn = config.stores->warn,
		.context = config.stores->context,
	};
	int error = ktrace_reader_new(&recorder->reader, &options);

	if (error)
		return error;
	recorder->encoder = ktrace_encoder_new(&recorder->sink,
					       ktrace_reader_catalog(recorder->reader));
	if (!recorder->encoder)
		return -ENOMEM;
	error = ktrace_selector_new(&recorder->selector, &recorder->config.selection,
				    recorder->reader, recorder->encoder);
	if (error)
		return error;
	config.died = note_death;
	config.context = recorder;
	config.kernel_choice = ktrace_selector_kernel_choice(recorder->selector);
	return ktrace_live_add(recorder->reader, &config, &recorder->collector);
}

int ktrace_recorder_new(struct ktrace_recorder **result,
			const struct ktrace_recorder_config *config)
{
	struct ktrace_recorder *recorder = calloc(1, sizeof(*recorder));
	int error;

	*result = NULL;
	if (!recorder)
		return -ENOMEM;
	recorder->sink.put = put;
	recorder->config = *config;
	recorder->config.collector.patience = config->collector.patience ?: PATIENCE_NS;
	recorder->config.writer.is_live = true;
	error = ktrace_writer_new(&recorder->writer, &recorder->config.writer);
	if (!error && (config->selection.max_events || config->selection.nr_triggers))
		error = start_selecting(recorder);
	else if (!error)
		error = ktrace_collector_new(&recorder->collector, &recorder->config.collector,
					     &recorder->sink);
	if (error)
		ktrace_recorder_free(recorder);
	else
		*result = recorder;
	return error;
}

static int select_events(struct ktrace_recorder *recorder)
{
	const struct ktrace_read_event *event;
	int result = -EAGAIN, error = 0;

	while (!error && !ktrace_selector_is_done(recorder->selector) &&
	       (result = ktrace_reader_next(recorder->reader, &event)) > 0)
		error = ktrace_selector_put(recorder->selector, event);
	if (error || recorder->error || (result < 0 && result != -EAGAIN))
		return error ?: recorder->error ?: result;
	error = ktrace_selector_advance(
		recorder->selector,
		result ? ktrace_collector_totals(recorder->collector).watermark : UINT64_MAX);
	recorder->done = !result || ktrace_selector_is_done(recorder->selector);
	return error ?: ktrace_encoder_settle(recorder->encoder);
}

int ktrace_recorder_step(struct ktrace_recorder *recorder)
{
	int error;

	if (recorder->done)
		return 1;
	recorder->done = recorder->config.collector.once;
	error = recorder->reader ? select_events(recorder) :
				   ktrace_collector_poll(recorder->collector);
	if (error)
		recorder->done = true;
	if (error == KTRACE_WRITER_FULL) {
		recorder->totals.full = true;
		return 1;
	}
	return error ?: ktrace_writer_tick(recorder->writer) ?: recorder->done;
}

void ktrace_recorder_wait(struct ktrace_recorder *recorder)
{
	ktrace_collector_wait(recorder->collector);
}

int ktrace_recorder_flush(struct ktrace_recorder *recorder)
{
	int result;

	ktrace_collector_want_all(recorder->collector);
	result = ktrace_recorder_step(recorder);
	return result < 0 ? result : ktrace_writer_flush(recorder->writer);
}

int ktrace_recorder_end(struct ktrace_recorder *recorder)
{
	int result, error;

	if (recorder->reader)
		ktrace_reader_stop(recorder->reader);
	ktrace_collector_want_mark(recorder->collector);
	ktrace_collector_want_all(recorder->collector);
	result = ktrace_recorder_step(recorder);
	/* Notes may have come since the last window. */
	if (recorder->encoder)
		ktrace_encoder_flush(recorder->encoder);
	recorder->done = true;
	error = ktrace_writer_end(recorder->writer);
	return result < 0 ? result : error;
}

struct ktrace_collector *ktrace_recorder_collector(struct ktrace_recorder *recorder)
{
	return recorder->collector;
}

struct ktrace_recorder_totals ktrace_recorder_totals(const struct ktrace_recorder *recorder)
{
	struct ktrace_recorder_totals totals = recorder->totals;

	totals.seen = ktrace_collector_totals(recorder->collector);
	totals.bytes = ktrace_writer_bytes(recorder->writer);
	totals.windows = recorder->selector ? ktrace_selector_windows(recorder->selector) : 0;
	return totals;
}

void ktrace_recorder_free(struct ktrace_recorder *recorder)
{
	if (!recorder)
		return;
	ktrace_selector_free(recorder->selector);
	ktrace_encoder_free(recorder->encoder);
	if (recorder->reader)
		ktrace_reader_free(recorder->reader);
	else
		ktrace_collector_free(recorder->collector);
	ktrace_writer_free(recorder->writer);
	free(recorder);
}
