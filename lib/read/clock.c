// SPDX-License-Identifier: MIT
#include "clock.h"

/* NTP may bend CLOCK_MONOTONIC by 500 ppm, and the rate is itself only measured. */
#define TOLERANCE_DIVISOR 1000
#define TOLERANCE_NS 100000
/* The counter has run on through a suspend if it is ahead by this much, and by a 200th. */
#define MIN_SUSPEND_NS 5000000
#define KEPT_SAMPLES 4096UL

static struct ktrace_clock_sample *samples_of(const struct ktrace_clock *clock)
{
	return (struct ktrace_clock_sample *)clock->samples.data;
}

static size_t count_of(const struct ktrace_clock *clock)
{
	return clock->samples.length / sizeof(struct ktrace_clock_sample);
}

/* How many samples are at or before @value. */
static size_t rank(const struct ktrace_clock *clock, __u64 value, bool by_counter)
{
	size_t low = 0, high = count_of(clock);

	while (low < high) {
		const struct ktrace_clock_sample *middle = samples_of(clock) + (low + high) / 2;

		if ((by_counter ? middle->counter : middle->monotonic) <= value)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	}
	return low;
}

static bool is_before(const struct ktrace_clock_sample *a, const struct ktrace_clock_sample *b)
{
	return a->counter < b->counter && a->monotonic < b->monotonic;
}

__u64 ktrace_clock_rate(const struct ktrace_clock_sample *from,
			const struct ktrace_clock_sample *to)
{
	unsigned __int128 rate = to->monotonic - from->monotonic;

	if (!is_before(from, to))
		return 0;
	rate = (rate << KTRACE_CLOCK_SHIFT) / (to->counter - from->counter);
	return rate > UINT64_MAX ? UINT64_MAX : (__u64)rate;
}

static void forget_lines(struct ktrace_clock *clock)
{
	clock->line.ticks = 0;
	clock->wall.length = 0;
}

int ktrace_clock_add(struct ktrace_clock *clock, const struct ktrace_clock_sample *sample)
{
	size_t at = rank(clock, sample->monotonic, false), count = count_of(clock);
	struct ktrace_clock_sample *samples = samples_of(clock);

	if (!sample->monotonic || sample->monotonic > INT64_MAX ||
	    (at && !is_before(&samples[at - 1], sample)) ||
	    (at < count && !is_before(sample, &samples[at])))
		return -EINVAL;
	if (ktrace_buffer_add(&clock->samples, sample, sizeof(*sample)))
		return -ENOMEM;
	samples = samples_of(clock);
	memmove(samples + at + 1, samples + at, (count - at) * sizeof(*samples));
	samples[at] = *sample;
	forget_lines(clock);
	return 0;
}

static __u64 distance(__u64 a, __u64 b)
{
	return a > b ? a - b : b - a;
}

bool ktrace_clock_offer(struct ktrace_clock *clock, const struct ktrace_clock_sample *sample)
{
	struct ktrace_clock_sample first, copy = *sample;

	if (!count_of(clock))
		return false;
	first = samples_of(clock)[0];
	if (distance(ktrace_clock_convert(clock, sample->counter), sample->monotonic) >
	    distance(first.monotonic, sample->monotonic) / TOLERANCE_DIVISOR + TOLERANCE_NS)
		return false;
	copy.realtime = sample->monotonic + (first.realtime - first.monotonic);
	if (is_before(sample, &first))
		ktrace_clock_add(clock, &copy);
	return true;
}

__u64 ktrace_clock_lag(const struct ktrace_clock *clock, const struct ktrace_clock_sample *sample)
{
	const struct ktrace_clock_sample *last;
	unsigned __int128 ns;

	if (!count_of(clock) || !clock->rate)
		return 0;
	last = &samples_of(clock)[count_of(clock) - 1];
	if (sample->monotonic <= last->monotonic || sample->counter >= last->counter)
		return 0;
	ns = sample->monotonic - last->monotonic;
	return last->counter + (__u64)((ns << KTRACE_CLOCK_SHIFT) / clock->rate) - sample->counter;
}

void ktrace_clock_trim(struct ktrace_clock *clock, __u64 monotonic)
{
	size_t bytes = KEPT_SAMPLES * sizeof(struct ktrace_clock_sample);

	if (count_of(clock) <= 2 * KEPT_SAMPLES ||
	    samples_of(clock)[2 * KEPT_SAMPLES].monotonic > monotonic)
		return;
	clock->samples.length -= bytes;
	memmove(clock->samples.data, clock->samples.data + bytes, clock->samples.length);
}

void ktrace_clock_clear(struct ktrace_clock *clock)
{
	ktrace_buffer_clear(&clock->samples);
	forget_lines(clock);
}

static __u64 scale(__u64 ticks, __u64 rate)
{
	unsigned __int128 ns = (unsigned __int128)ticks * rate >> KTRACE_CLOCK_SHIFT;

	return ns > INT64_MAX ? INT64_MAX : (__u64)ns;
}

static bool spans_suspend(const struct ktrace_clock *clock, const struct ktrace_clock_sample *from)
{
	__u64 awake = from[1].monotonic - from->monotonic;

	return scale(from[1].counter - from->counter, clock->rate) >
	       awake + awake / 200 + MIN_SUSPEND_NS;
}

static __u64 find_around_suspend(struct ktrace_clock *clock, const struct ktrace_clock_sample *from,
				 __u64 counter)
{
	__u64 awake = from[1].monotonic - from->monotonic;
	__u64 since_first = scale(counter - from->counter, clock->rate);
	__u64 until_second = scale(from[1].counter - counter, clock->rate);

	if (until_second > awake)
		return from->monotonic + ktrace_min(since_first, awake);
	clock->has_guessed |= since_first <= awake;
	return from[1].monotonic - until_second;
}

__u64 ktrace_clock_find(struct ktrace_clock *clock, __u64 counter)
{
	const struct ktrace_clock_sample *samples = samples_of(clock), *from;
	__u64 rate = clock->rate ?: 1ULL << KTRACE_CLOCK_SHIFT;
	size_t at = rank(clock, counter, true);

	if (!count_of(clock))
		return scale(counter, rate);
	if (!at)
		return samples->monotonic -
		       ktrace_min(scale(samples->counter - counter, rate), samples->monotonic);
	from = &samples[at - 1];
	if (at < count_of(clock) && spans_suspend(clock, from))
		return find_around_suspend(clock, from, counter);
	if (at < count_of(clock)) {
		rate = ktrace_clock_rate(from, from + 1);
		clock->line.counter = from->counter;
		clock->line.ticks = from[1].counter - from->counter;
		clock->line.monotonic = from->monotonic;
		clock->line.rate = rate;
	}
	return ktrace_min(from->monotonic + scale(counter - from->counter, rate), INT64_MAX);
}

/* The two clocks differ by a constant until someone sets the time. */
__u64 ktrace_clock_find_realtime(struct ktrace_clock *clock, __u64 monotonic)
{
	const struct ktrace_clock_sample *samples = samples_of(clock);
	size_t at = ktrace_max(rank(clock, monotonic, false), 1);

	if (!count_of(clock))
		return 0;
	clock->wall.monotonic = at > 1 ? samples[at - 1].monotonic : 0;
	clock->wall.length = (at < count_of(clock) ? samples[at].monotonic : UINT64_MAX) -
			     clock->wall.monotonic;
	clock->wall.offset = samples[at - 1].realtime - samples[at - 1].monotonic;
	return monotonic + clock->wall.offset;
}
