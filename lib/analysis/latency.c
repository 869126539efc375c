// SPDX-License-Identifier: MIT
#include "latency.h"

/* All distributions share a budget of values. Once it is spent, each still keeps SURE_VALUES. */
#define MAX_VALUES 16384
#define SURE_VALUES 256
#define VALUE_BUDGET (4U << 20)

static size_t values_held;

static void count_value(void *context, __u64 ns, __u64 count)
{
	struct analysis_latency *latency = context;
	unsigned int octave = analysis_octave(ns);

	if (!latency->octaves[octave])
		latency->octaves[octave] = analysis_need(calloc(ANALYSIS_BUCKETS, sizeof(__u64)));
	latency->octaves[octave][analysis_bucket(ns, octave)] += count;
}

static void drop_values(struct analysis_latency *latency)
{
	free(latency->values);
	values_held -= latency->room;
	latency->values = NULL;
	latency->room = 0;
}

static void make_histogram(struct analysis_latency *latency)
{
	__u64 i;

	latency->octaves = analysis_need(calloc(ANALYSIS_OCTAVES, sizeof(*latency->octaves)));
	for (i = 0; i < latency->count; i++)
		count_value(latency, latency->values[i], 1);
	drop_values(latency);
}

static bool make_room(struct analysis_latency *latency)
{
	__u32 room = latency->room ? 2 * latency->room : 4;

	if (latency->count < latency->room)
		return true;
	if (room > SURE_VALUES && (room > MAX_VALUES || values_held >= VALUE_BUDGET))
		return false;
	latency->values = analysis_need(reallocarray(latency->values, room, sizeof(__u64)));
	values_held += room - latency->room;
	latency->room = room;
	return true;
}

void analysis_latency_store(struct analysis_latency *latency, __u64 ns)
{
	if (!latency->count)
		latency->min = ns;
	latency->is_sorted = false;
	if (!latency->octaves && make_room(latency)) {
		latency->values[latency->count] = ns;
		return;
	}
	if (!latency->octaves)
		make_histogram(latency);
	count_value(latency, ns, 1);
}

static int compare_values(const void *a, const void *b)
{
	return analysis_descending(*(const __u64 *)b, *(const __u64 *)a);
}

static __u64 bucket_middle(unsigned int octave, unsigned int bucket)
{
	if (!octave)
		return bucket;
	return ((__u64)(ANALYSIS_BUCKETS + bucket) << (octave - 1)) + (1ULL << (octave - 1)) / 2;
}

static void visit_buckets(const struct analysis_latency *latency,
			  void (*visit)(void *context, __u64 ns, __u64 count), void *context)
{
	unsigned int octave, i;

	for (octave = 0; octave < ANALYSIS_OCTAVES; octave++) {
		const __u64 *counts = latency->octaves[octave];

		for (i = 0; counts && i < ANALYSIS_BUCKETS; i++) {
			__u64 ns = ktrace_max(bucket_middle(octave, i), latency->min);

			if (counts[i])
				visit(context, ktrace_min(ns, latency->max), counts[i]);
		}
	}
}

void analysis_latency_visit(struct analysis_latency *latency,
			    void (*visit)(void *context, __u64 ns, __u64 count), void *context)
{
	__u64 i;

	if (latency->octaves) {
		visit_buckets(latency, visit, context);
		return;
	}
	if (latency->count && !latency->is_sorted)
		qsort(latency->values, latency->count, sizeof(__u64), compare_values);
	latency->is_sorted = true;
	for (i = 0; i < latency->count; i++)
		visit(context, latency->values[i], 1);
}

struct search {
	__u64 rank;
	__u64 seen;
	__u64 found;
};

static void search_rank(void *context, __u64 ns, __u64 count)
{
	struct search *search = context;

	if (search->seen < search->rank)
		search->found = ns;
	search->seen += count;
}

__u64 analysis_latency_percentile(struct analysis_latency *latency, unsigned int percent)
{
	struct search search = { .rank = (latency->count * percent + 99) / 100 };

	analysis_latency_visit(latency, search_rank, &search);
	return search.found;
}

void analysis_latency_merge(struct analysis_latency *sum, struct analysis_latency *part)
{
	__u64 i;

	if (!part->octaves) {
		for (i = 0; i < part->count; i++)
			analysis_latency_add(sum, part->values[i]);
		return;
	}
	if (!sum->octaves)
		make_histogram(sum);
	analysis_latency_visit(part, count_value, sum);
	sum->min = sum->count ? ktrace_min(sum->min, part->min) : part->min;
	sum->max = ktrace_max(sum->max, part->max);
	sum->count += part->count;
	sum->total += part->total;
}

void analysis_latency_clear(struct analysis_latency *latency)
{
	unsigned int i;

	for (i = 0; latency->octaves && i < ANALYSIS_OCTAVES; i++)
		free(latency->octaves[i]);
	free(latency->octaves);
	drop_values(latency);
}
