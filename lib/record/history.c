// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <unistd.h>

#include "history.h"

#define STRETCH_BYTES (64U << 10)

struct ktrace_stretch {
	struct ktrace_stretch *next;
	struct ktrace_item_events events;
	struct ktrace_spilled spilled;
};

static void drop_oldest(struct ktrace_history *history)
{
	struct ktrace_stretch *stretch = history->oldest;

	history->oldest = stretch->next;
	ktrace_spill_drop(&history->spill, &stretch->spilled);
	free(stretch);
}

static int close_stretch(struct ktrace_history *history)
{
	struct ktrace_stretch *stretch = calloc(1, sizeof(*stretch));

	if (!stretch || ktrace_spill_put(&history->spill, &stretch->spilled, history->bytes.data,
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

void ktrace_history_trim(struct ktrace_history *history, size_t room, __u64 now)
{
	while (history->oldest && now > history->oldest->events.last + history->length &&
	       ktrace_history_size(history) >= room) {
		history->dropped = history->oldest->events.last;
		drop_oldest(history);
	}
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
	ktrace_history_trim(history, history->room, event->ts);
	return close_stretch(history);
}

bool ktrace_history_leaves_gap(const struct ktrace_history *history, __u64 *since)
{
	const struct ktrace_item_events *first = history->oldest ? &history->oldest->events :
								   &history->open;
	bool skips = first->count && first->first < *since;

	if (history->dropped)
		*since = ktrace_max(*since, history->dropped + 1);
	return skips || history->dropped;
}

static void start_run(struct ktrace_history_cursor *cursor, const struct ktrace_item_events *events,
		      const __u8 *data, size_t length)
{
	cursor->left = events->count;
	cursor->scan = (struct ktrace_scan){ .at = data, .end = length ? data + length : data };
	ktrace_codec_start(&cursor->codec, events->first);
}

/* One that is in the temporary file stays there, so that reading takes no more memory. */
static int start_stretch(struct ktrace_history_cursor *cursor)
{
	const struct ktrace_spilled *spilled = &cursor->stretch->spilled;
	void *data = spilled->data ?: ktrace_buffer_reserve(&cursor->loaded, spilled->length);

	if (!data)
		return -ENOMEM;
	if (!spilled->data && pread(cursor->history->spill.fd, data, spilled->length,
				    (off_t)spilled->offset) != spilled->length)
		return -EIO;
	start_run(cursor, &cursor->stretch->events, data, spilled->length);
	return 0;
}

static int next_run(struct ktrace_history_cursor *cursor)
{
	const struct ktrace_history *history = cursor->history;

	do {
		cursor->stretch = cursor->stretch ? cursor->stretch->next : history->oldest;
	} while (cursor->stretch && cursor->stretch->events.last < cursor->since);
	if (cursor->stretch)
		return start_stretch(cursor);
	cursor->is_at_open = true;
	start_run(cursor, &history->open, history->bytes.data, history->bytes.length);
	return 0;
}

int ktrace_history_next(struct ktrace_history_cursor *cursor)
{
	struct ktrace_catalog *catalog = cursor->history->catalog;
	const struct ktrace_codec_tables tables = { &catalog->types, &catalog->producers, catalog };
	int error = 0;

	while (!error && (cursor->left || !cursor->is_at_open)) {
		if (!cursor->left) {
			error = next_run(cursor);
			continue;
		}
		cursor->left--;
		error = ktrace_codec_get(&cursor->codec, &cursor->scan, &tables, &cursor->event,
					 cursor->values);
		if (!error && cursor->event.ts >= cursor->since)
			return cursor->event.ts <= cursor->until;
	}
	return error;
}

void ktrace_history_end(struct ktrace_history_cursor *cursor)
{
	ktrace_buffer_clear(&cursor->loaded);
}

void ktrace_history_clear(struct ktrace_history *history)
{
	while (history->oldest)
		drop_oldest(history);
	ktrace_spill_clear(&history->spill);
	ktrace_buffer_clear(&history->bytes);
	history->open.count = 0;
	history->dropped = 0;
}
