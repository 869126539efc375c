// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "history.h"

#define STRETCH_BYTES (64U << 10)

struct ktrace_stretch {
	struct ktrace_stretch *next;
	struct ktrace_item_events events;
	struct ktrace_stored stored;
};

static void drop_oldest(struct ktrace_history *history)
{
	struct ktrace_stretch *stretch = history->oldest;

	history->oldest = stretch->next;
	ktrace_store_drop(&history->store, &stretch->stored);
	free(stretch);
}

static int close_stretch(struct ktrace_history *history)
{
	struct ktrace_stretch *stretch = calloc(1, sizeof(*stretch));

	if (!stretch || ktrace_store_put(&history->store, &stretch->stored, history->bytes.data,
					 history->bytes.length)) {
		free(stretch);
		return -ENOMEM;
	}
	stretch->events = history->open;
	*(history->oldest ? &history->newest->next : &history->oldest) = stretch;
	history->newest = stretch;
	history->open.count = 0;
	history->bytes.length = 0;
	return 0;
}

static bool has_room_for_more(const struct ktrace_history *history)
{
	return history->keeps_more &&
	       history->store.in_memory + history->store.in_file < KTRACE_STORE_BUDGET;
}

int ktrace_history_add(struct ktrace_history *history, const struct ktrace_read_event *event)
{
	if (!history->open.count) {
		ktrace_codec_start(&history->codec, event->ts);
		history->open.first = event->ts;
	}
	if (ktrace_codec_put(&history->codec, &history->bytes, event))
		return -ENOMEM;
	history->open.count++;
	history->open.last = event->ts;
	if (history->bytes.length < STRETCH_BYTES)
		return 0;
	while (history->oldest && event->ts - history->oldest->events.last > history->length &&
	       !has_room_for_more(history))
		drop_oldest(history);
	return close_stretch(history);
}

static int replay_oldest(struct ktrace_history *history, __u64 since,
			 struct ktrace_encoder *encoder, __u64 *budget)
{
	struct ktrace_catalog *catalog = history->catalog;
	const struct ktrace_codec_tables tables = { &catalog->types, &catalog->producers, catalog };
	struct ktrace_read_value values[KTRACE_READ_MAX_FIELDS];
	struct ktrace_stretch *stretch = history->oldest;
	int error = ktrace_store_load(&history->store, &stretch->stored);
	struct ktrace_scan scan = { .at = stretch->stored.data };
	struct ktrace_read_event event;
	struct ktrace_codec codec;
	__u32 i;

	if (error)
		return error;
	scan.end = scan.at + stretch->stored.length;
	ktrace_codec_start(&codec, stretch->events.first);
	for (i = 0; !error && *budget && i < stretch->events.count; i++) {
		error = ktrace_codec_get(&codec, &scan, &tables, &event, values);
		if (error || event.ts < since)
			continue;
		*budget -= event.type->kind != KTRACE_READ_LOST;
		error = ktrace_encoder_append(encoder, &event);
	}
	return error;
}

int ktrace_history_replay(struct ktrace_history *history, __u64 since,
			  struct ktrace_encoder *encoder, __u64 *budget)
{
	int error = history->open.count ? close_stretch(history) : 0;

	while (!error && history->oldest) {
		if (history->oldest->events.last >= since)
			error = replay_oldest(history, since, encoder, budget);
		drop_oldest(history);
	}
	return error;
}

void ktrace_history_clear(struct ktrace_history *history)
{
	while (history->oldest)
		drop_oldest(history);
	ktrace_store_clear(&history->store);
	ktrace_buffer_clear(&history->bytes);
}
