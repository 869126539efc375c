// SPDX-License-Identifier: MIT
/* The data of the page's histograms and flame graph. */
#include "document.h"

/* The widest frames are kept, and so the page stays small. As many more may be kept for their names. */
#define MAX_FLAME_FRAMES 20000

/* Four bins to each power of two: the least value of the bin that @ns is in. */
static __u64 bin_floor(__u64 ns)
{
	unsigned int shift = ns < 8 ? 0 : 61 - __builtin_clzll(ns);

	return ns >> shift << shift;
}

static void add_to_bin(void *context, __u64 ns, __u64 count)
{
	json_t *bins = context, *last = json_array_get(bins, json_array_size(bins) - 1);
	json_int_t floor = (json_int_t)ktrace_min(bin_floor(ns), INT64_MAX);

	if (last && json_integer_value(json_array_get(last, 0)) == floor)
		json_integer_set(json_array_get(last, 1),
				 json_integer_value(json_array_get(last, 1)) + (json_int_t)count);
	else
		cli_append(bins, json_pack("[II]", floor, (json_int_t)count));
}

json_t *report_histogram_json(struct analysis_latency *latency)
{
	json_t *bins = cli_need(json_array());

	analysis_latency_visit(latency, add_to_bin, bins);
	return bins;
}

static size_t count_wide(const __u64 *totals, size_t count, __u64 least)
{
	size_t wide = 0, i;

	for (i = 0; i < count; i++)
		wide += totals[i] >= least;
	return wide;
}

/* Keeps the widest frame of each name, and its callers, so that a search finds the name. */
static void keep_each_name(const struct analysis_stacks *stacks, const __u64 *totals, bool *is_kept)
{
	size_t room = MAX_FLAME_FRAMES, i;
	struct ktrace_array widest = { 0 };
	const struct analysis_frame *frame;

	for (i = 1; i < stacks->count; i++) {
		frame = ktrace_array_get(&widest, stacks->frames[i].name->index);
		if (totals[i] > (frame ? totals[frame->index] : 0))
			analysis_array_set(&widest, stacks->frames[i].name->index,
					   &stacks->frames[i]);
	}
	for (i = 0; i < widest.count && room; i++) {
		for (frame = widest.items[i]; frame && !is_kept[frame->index];
		     frame = frame->parent) {
			is_kept[frame->index] = true;
			room -= !!room;
		}
	}
	ktrace_array_clear(&widest, NULL);
}

/* Rows of [parent's row, name, total, self, count], each after its parent. The first is the root. */
json_t *report_flame_json(const struct analysis_stacks *stacks)
{
	__u64 *totals = cli_need(calloc(stacks->count, sizeof(*totals)));
	__u32 *rows = cli_need(calloc(stacks->count, sizeof(*rows)));
	bool *is_kept = cli_need(calloc(stacks->count, sizeof(*is_kept)));
	json_t *frames = cli_need(json_array());
	__u64 least = 1, omitted = 0;
	__u32 i;

	for (i = stacks->count - 1; i; i--) {
		totals[i] += stacks->frames[i].self;
		totals[stacks->frames[i].parent->index] += totals[i];
	}
	while (count_wide(totals, stacks->count, least) > MAX_FLAME_FRAMES)
		least *= 2;
	for (i = 0; i < stacks->count; i++)
		is_kept[i] = totals[i] >= least;
	keep_each_name(stacks, totals, is_kept);
	for (i = 0; i < stacks->count; i++) {
		const struct analysis_frame *frame = &stacks->frames[i];

		if (!is_kept[i]) {
			omitted += !!totals[i];
			continue;
		}
		rows[i] = json_array_size(frames);
		cli_append(frames, json_pack("[ioooo]", i ? (int)rows[frame->parent->index] : -1,
					     cli_json_escaped(i ? frame->name->type->name : "all"),
					     cli_json_count(totals[i]), cli_json_count(frame->self),
					     cli_json_count(frame->count)));
	}
	free(is_kept);
	free(rows);
	free(totals);
	return json_pack("{so sb so}", "frames", frames, "cut", stacks->is_cut, "omitted",
			 cli_json_count(omitted));
}
