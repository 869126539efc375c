// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "align.h"

#define RUN 32 /* signals that are fitted together */
#define FIRST_TRIES 16 /* runs that are sought among all of the host's signals */
#define CLOSE_NS 10000 /* a signal that lands this near to one of the host's is taken to be it */
#define FAR_NS 1000000
#define CLEAR_LEAD 24 /* how much less a fit must cost than the next best */
#define JITTER_NS 2000 /* how much quicker than a run's first signal another may arrive */
#define STEADY_NS 5000000 /* in this time the clocks do not drift noticeably */
#define MAX_DRIFT 1000 /* one part in so many: NTP may bend each clock by half of that */
#define MAX_WINDOW_NS 200000

struct times {
	const __s64 *at;
	size_t count;
};

struct aligner {
	struct times sent; /* by the trace's side */
	struct times arrived; /* at the host */
	struct times answered; /* by the host */
	struct times handled; /* by the trace's side */
	struct ktrace_alignment *alignment;
};

void ktrace_signals_clear(struct ktrace_signals *signals)
{
	ktrace_buffer_clear(&signals->sent);
	ktrace_buffer_clear(&signals->received);
}

static int compare_times(const void *a, const void *b)
{
	return (*(const __s64 *)a > *(const __s64 *)b) - (*(const __s64 *)a < *(const __s64 *)b);
}

static struct times sorted(struct ktrace_buffer *buffer)
{
	const struct times times = { (const __s64 *)buffer->data, buffer->length / sizeof(__s64) };

	if (times.count)
		qsort(buffer->data, times.count, sizeof(__s64), compare_times);
	return times;
}

/* How many of @times are before @time. */
static size_t rank(struct times times, __s64 time)
{
	size_t low = 0, high = times.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (times.at[middle] < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* How far after @time the nearest of @times is, which may be negative. */
static __s64 to_nearest(struct times times, __s64 time)
{
	size_t next = rank(times, time);

	if (next == times.count || (next && time - times.at[next - 1] < times.at[next] - time))
		next--;
	return times.at[next] - time;
}

/*
 * How badly the run from @first fits at @offset: the bits that it takes to write down each signal's
 * distance from the nearest arrival. Counting stops at @limit. @close gets how many were close.
 */
static unsigned int cost_of(const struct aligner *aligner, size_t first, __s64 offset,
			    unsigned int limit, size_t *close)
{
	size_t end = ktrace_min(first + RUN, aligner->sent.count), i;
	unsigned int cost = 0;

	*close = 0;
	for (i = first; i < end && cost < limit; i++) {
		__s64 distance = llabs(to_nearest(aligner->arrived, aligner->sent.at[i] + offset));

		cost += 63 - __builtin_clzll(1 + ktrace_min(distance, FAR_NS) / 128);
		*close += distance < CLOSE_NS;
	}
	return cost;
}

/* Finds the offset from @least to @most at which the run clearly fits, with its first signal exact. */
static bool fit_run(const struct aligner *aligner, size_t first, __s64 least, __s64 most,
		    __s64 *offset)
{
	size_t length = ktrace_min(RUN, aligner->sent.count - first), best_close = 0;
	__s64 time = aligner->sent.at[first];
	size_t end = rank(aligner->arrived, time + most), i;
	unsigned int best = 12 * length, second = best;

	for (i = rank(aligner->arrived, time + least); i < end; i++) {
		unsigned int limit = ktrace_min(second, best + CLEAR_LEAD);
		size_t close;
		unsigned int cost = cost_of(aligner, first, aligner->arrived.at[i] - time, limit,
					    &close);

		second = ktrace_min(second, ktrace_max(cost, best));
		if (cost < best) {
			best = cost;
			best_close = close;
			*offset = aligner->arrived.at[i] - time;
		}
	}
	return best + CLEAR_LEAD <= second && 2 * best_close > length;
}

/* No signal arrives before it was sent, so the quickest one bounds the offset. */
static __s64 upper_bound(const struct aligner *aligner, size_t first, __s64 offset)
{
	const __s64 *sent = aligner->sent.at;
	__s64 most = offset;
	size_t i;

	for (i = first; i < aligner->sent.count && sent[i] - sent[first] < STEADY_NS; i++) {
		__s64 distance = to_nearest(aligner->arrived, sent[i] + offset);

		if (distance > -JITTER_NS && offset + distance < most)
			most = offset + distance;
	}
	return most;
}

/* No answer is handled before the host has given it. */
static __s64 lower_bound(const struct aligner *aligner, __s64 time, __s64 most)
{
	const struct times handled = aligner->handled;
	__s64 least = most - MAX_WINDOW_NS;
	size_t i = rank(handled, time - STEADY_NS);

	for (; i < handled.count && handled.at[i] < time + STEADY_NS; i++) {
		size_t before = rank(aligner->answered, handled.at[i] + most);

		if (before && aligner->answered.at[before - 1] - handled.at[i] > least)
			least = aligner->answered.at[before - 1] - handled.at[i];
	}
	return least;
}

/* Adds the middle of the window around a run that fits at @offset, if it is bounded on both sides. */
static int add_sample(const struct aligner *aligner, size_t first, __s64 offset)
{
	struct ktrace_alignment *alignment = aligner->alignment;
	__s64 time = aligner->sent.at[first], most = upper_bound(aligner, first, offset);
	__s64 width = most - lower_bound(aligner, time, most);
	const struct ktrace_clock_sample sample = { .counter = time,
						    .monotonic = time + most - width / 2 };

	if (width >= MAX_WINDOW_NS)
		return 0;
	alignment->error = ktrace_max(alignment->error, (__u64)(width + 1) / 2);
	return ktrace_clock_add(&alignment->clock, &sample) == -ENOMEM ? -ENOMEM : 0;
}

/* Fits one run after another, from the one at @start on, in the direction of @step (1 or -1). */
static int follow_drift(const struct aligner *aligner, size_t start, __s64 offset, int step)
{
	const __s64 *sent = aligner->sent.at;
	__s64 fitted = sent[start], tried = fitted;
	int error = 0;
	size_t i;

	for (i = start; !error && i < aligner->sent.count; i += step) {
		__s64 play = llabs(sent[i] - fitted) / MAX_DRIFT + CLOSE_NS, found;

		if (llabs(sent[i] - tried) < STEADY_NS + play)
			continue;
		tried = sent[i];
		if (!fit_run(aligner, i, offset - play, offset + play, &found))
			continue;
		fitted = sent[i];
		offset = found;
		error = add_sample(aligner, i, offset);
	}
	return error;
}

int ktrace_align(struct ktrace_signals *own, struct ktrace_signals *host,
		 struct ktrace_alignment *alignment)
{
	const struct aligner aligner = {
		.sent = sorted(&own->sent),
		.arrived = sorted(&host->received),
		.answered = sorted(&host->sent),
		.handled = sorted(&own->received),
		.alignment = alignment,
	};
	size_t first;

	for (first = 0; first < aligner.sent.count; first += aligner.sent.count / FIRST_TRIES + 1) {
		__s64 offset = 0;
		int error;

		if (!fit_run(&aligner, first, -INT64_MAX / 2, INT64_MAX / 2, &offset))
			continue;
		error = follow_drift(&aligner, first, offset, -1)   ?:
				add_sample(&aligner, first, offset) ?:
				follow_drift(&aligner, first, offset, 1);
		return error ?: alignment->clock.samples.length > 0;
	}
	return 0;
}
