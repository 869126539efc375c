// SPDX-License-Identifier: MIT
/* Keeps the trace's clock by its marks, and gives each producer the clock that its records are on. */
#include <stdlib.h>

#include "decoder_state.h"

/* A counter that is read on another CPU may be a little ahead or behind. */
#define CLOCK_PLAY_NS 1000000

int ktrace_decoder_take_machine(struct ktrace_decoder *decoder,
				const struct ktrace_item_machine *machine)
{
	decoder->began = ktrace_min(machine->samples[1].monotonic, INT64_MAX);
	memcpy(decoder->boot_id, machine->boot_id, sizeof(decoder->boot_id));
	decoder->clock.rate = ktrace_clock_rate(&machine->samples[0], &machine->samples[1]);
	return ktrace_clock_add(&decoder->clock, &machine->samples[1]) == -ENOMEM ? -ENOMEM : 0;
}

static int add_sample(struct ktrace_decoder *decoder, struct ktrace_clock_sample sample)
{
	__u64 lag;

	sample.counter += decoder->counter_bias;
	lag = ktrace_clock_lag(&decoder->clock, &sample);
	if (lag)
		decoder->reset_at = decoder->horizon;
	decoder->counter_bias += lag;
	sample.counter += lag;
	decoder->horizon = ktrace_min(sample.monotonic, INT64_MAX);
	return ktrace_clock_add(&decoder->clock, &sample) == -ENOMEM ? -ENOMEM : 0;
}

/* Each data chunk starts with a copy of the last mark, which then says nothing new. */
int ktrace_decoder_take_mark(struct ktrace_decoder *decoder, const struct ktrace_item_mark *mark)
{
	__u64 now = ktrace_min(mark->sample.monotonic, INT64_MAX - CLOCK_PLAY_NS);

	ktrace_decoder_release(decoder, mark->watermark);
	if (!now || now + CLOCK_PLAY_NS <= decoder->latest)
		return 0;
	decoder->latest = now + CLOCK_PLAY_NS;
	ktrace_reader_extend(decoder->reader, now);
	decoder->marks++;
	decoder->unsorted = true;
	ktrace_clock_trim(&decoder->clock, decoder->passed);
	return add_sample(decoder, mark->sample);
}

static void give_own_clock(const struct ktrace_decoder *decoder, struct ktrace_author *author)
{
	author->clock = &author->own_clock;
	author->clock->rate = decoder->clock.rate;
	ktrace_clock_add(author->clock, &author->item.born);
	ktrace_clock_add(author->clock, &author->item.died);
}

/* The youngest producer of an earlier boot starts that boot's clock. */
static void give_old_clock(struct ktrace_decoder *decoder, struct ktrace_author *author)
{
	__u64 key = ktrace_crc32c(0, author->item.boot_id, sizeof(author->item.boot_id));
	struct ktrace_clock *clock = ktrace_map_get(&decoder->old_clocks, key);

	if (!clock) {
		clock = calloc(1, sizeof(*clock));
		if (!clock || ktrace_map_set(&decoder->old_clocks, key, clock)) {
			free(clock);
			give_own_clock(decoder, author);
			return;
		}
		clock->rate = decoder->clock.rate;
		ktrace_clock_add(clock, &author->item.born);
	}
	author->clock = clock;
	if (!ktrace_clock_offer(clock, &author->item.born))
		give_own_clock(decoder, author);
}

/*
 * A dead producer whose samples the others contradict, as after a suspend, keeps to its own. What it
 * claims never moves another's events by more than NTP could.
 */
static void give_clock(struct ktrace_decoder *decoder, struct ktrace_author *author)
{
	const struct ktrace_item_producer *item = &author->item;
	struct ktrace_clock *clock = &decoder->clock;
	__u64 known = ktrace_clock_convert(clock, item->born.counter);

	author->clock = clock;
	if (item->flags & KTRACE_ITEM_TRUSTED_CLOCK) {
		/* Samples this close to the known ones would only add their own error. */
		if (item->died.monotonic && item->died.monotonic + CLOCK_PLAY_NS < decoder->began)
			ktrace_clock_add(clock, &item->died);
		if (item->born.monotonic + CLOCK_PLAY_NS < decoder->began)
			ktrace_clock_add(clock, &item->born);
		known = ktrace_clock_convert(clock, item->born.counter);
	} else if (ktrace_clock_offer(clock, &item->born)) {
		known = item->born.monotonic;
	}
	if (known + CLOCK_PLAY_NS - item->born.monotonic <= 2ULL * CLOCK_PLAY_NS)
		author->floor = known - ktrace_min(known, CLOCK_PLAY_NS);
	else if (item->flags & KTRACE_ITEM_DEAD && item->born.monotonic &&
		 item->born.monotonic < decoder->began && item->clock == KTRACE_CLOCK_COUNTER)
		give_own_clock(decoder, author);
}

static int youngest_first(const void *left, const void *right)
{
	__u64 a = (*(struct ktrace_author *const *)left)->item.born.monotonic;
	__u64 b = (*(struct ktrace_author *const *)right)->item.born.monotonic;

	return (a < b) - (a > b);
}

void ktrace_decoder_give_clocks(struct ktrace_decoder *decoder)
{
	size_t i;

	if (!decoder->newcomers.count)
		return;
	qsort(decoder->newcomers.items, decoder->newcomers.count, sizeof(void *), youngest_first);
	for (i = 0; i < decoder->newcomers.count; i++) {
		struct ktrace_author *author = decoder->newcomers.items[i];

		if (author->other_boot)
			give_old_clock(decoder, author);
		else
			give_clock(decoder, author);
		if (author->gone && !author->nr_pieces)
			ktrace_decoder_drop_author(decoder, author);
	}
	decoder->newcomers.count = 0;
}
