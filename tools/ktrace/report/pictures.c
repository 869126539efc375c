// SPDX-License-Identifier: MIT
/* The data of the page's histograms and flame graph. */
#include "document.h"

/* A frame narrower than this part of the whole is left out, and so the page stays small. */
#define FLAME_RESOLUTION 5000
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
		report_append(bins, json_pack("[II]", floor, (json_int_t)count));
}

json_t *report_histogram_json(struct report_latency *latency)
{
	json_t *bins = cli_need(json_array());

	report_latency_visit(latency, add_to_bin, bins);
	return bins;
}

static size_t count_wide(const __u64 *totals, size_t count, __u64 least)
{
	size_t wide = 0, i;

	for (i = 0; i < count; i++)
		wide += totals[i] >= least;
	return wide;
}

/* Rows of [parent's row, name, total, self, count], each after its parent. The first is the root. */
json_t *report_flame_json(const struct report_stacks *stacks)
{
	__u64 *totals = cli_need(calloc(stacks->count, sizeof(*totals)));
	__u32 *rows = cli_need(calloc(stacks->count, sizeof(*rows)));
	json_t *frames = cli_need(json_array());
	__u64 least;
	__u32 i;

	for (i = stacks->count - 1; i; i--) {
		totals[i] += stacks->frames[i].self;
		totals[stacks->frames[i].parent->index] += totals[i];
	}
	least = totals[0] / FLAME_RESOLUTION + 1;
	while (count_wide(totals, stacks->count, least) > MAX_FLAME_FRAMES)
		least *= 2;
	for (i = 0; i < stacks->count; i++) {
		const struct report_frame *frame = &stacks->frames[i];

		if (totals[i] < least)
			continue;
		rows[i] = json_array_size(frames);
		report_append(frames,
			      json_pack("[ioooo]", i ? (int)rows[frame->parent->index] : -1,
					report_text(i ? frame->name->type->name : "all"),
					cli_json_count(totals[i]), cli_json_count(frame->self),
					cli_json_count(frame->count)));
	}
	free(rows);
	free(totals);
	return json_pack("{so sb}", "frames", frames, "cut", stacks->is_cut);
}
