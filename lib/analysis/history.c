// SPDX-License-Identifier: MIT
#include "history.h"

/* Once the budget is spent, each history still keeps SURE_PERIODS. */
#define MAX_PERIODS 8192
#define SURE_PERIODS 16
#define PERIOD_BUDGET (1U << 20)

const char *const analysis_cause_names[] = {
	"unknown", "guest", "kvm", "running", "cpu_wait", "disk", "stopped", "held", "sleeping",
};

static void thin_out(struct analysis_history *history, __u64 now)
{
	__u64 fraction;
	__u32 kept, i;

	for (fraction = history->room; history->count > history->room / 2; fraction /= 2) {
		for (kept = 0, i = 0; i < history->count; i++) {
			const struct analysis_period *period = &history->periods[i];

			if (fraction &&
			    period->until - period->from > (now - period->from) / fraction)
				history->periods[kept++] = *period;
		}
		history->count = kept;
	}
}

static void make_room(struct analysis_history *history, __u64 now, size_t *total)
{
	__u32 room = history->room ? 2 * history->room : SURE_PERIODS;

	if (history->room && (room > MAX_PERIODS || *total > PERIOD_BUDGET)) {
		thin_out(history, now);
		return;
	}
	history->periods =
		analysis_need(reallocarray(history->periods, room, sizeof(*history->periods)));
	*total += room - history->room;
	history->room = room;
}

void analysis_history_add(struct analysis_history *history, const struct analysis_period *period,
			  size_t *total)
{
	if (history->count) {
		struct analysis_period *last = &history->periods[history->count - 1];

		if (last->until == period->from && last->cause == period->cause &&
		    last->detail == period->detail) {
			last->until = period->until;
			return;
		}
		/* Another boot has begun. */
		if (last->until > period->from)
			history->count = 0;
	}
	if (history->count == history->room)
		make_room(history, period->until, total);
	history->periods[history->count++] = *period;
}

__u32 analysis_history_before(const struct analysis_history *history, __u64 ts)
{
	__u32 low = 0, high = history->count;

	while (low < high) {
		__u32 middle = low + (high - low) / 2;

		if (history->periods[middle].from < ts)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void analysis_history_clear(struct analysis_history *history, size_t *total)
{
	*total -= history->room;
	free(history->periods);
}

void analysis_tally_add(struct analysis_tally *tally, __u64 key, __u64 time)
{
	unsigned int shortest = 0, i;

	for (i = 0; i < ANALYSIS_TALLIES; i++) {
		if (tally->keys[i] == key) {
			tally->times[i] += time;
			return;
		}
		if (tally->times[i] < tally->times[shortest])
			shortest = i;
	}
	tally->keys[shortest] = key;
	tally->times[shortest] = time;
}

__u64 analysis_tally_longest(const struct analysis_tally *tally, __u64 least)
{
	unsigned int i;
	__u64 key = 0;

	for (i = 0; i < ANALYSIS_TALLIES; i++) {
		if (tally->times[i] > least) {
			least = tally->times[i];
			key = tally->keys[i];
		}
	}
	return key;
}
