// SPDX-License-Identifier: MIT
#include "latency.h"

/* All distributions share a budget of values. Once it is spent, each still keeps SURE_VALUES. */
#define MAX_VALUES 16384
#define SURE_VALUES 256
#define VALUE_BUDGET (4U << 20)

static size_t values_held;

static void count_value(struct report_latency *latency, __u64 ns)
{
	unsigned int octave = report_octave(ns);

	if (!latency->octaves[octave])
		latency->octaves[octave] = cli_need(calloc(REPORT_BUCKETS, sizeof(__u64)));
	latency->octaves[octave][report_bucket(ns, octave)]++;
}

static void drop_values(struct report_latency *latency)
{
	free(latency->values);
	values_held -= latency->room;
	latency->values = NULL;
	latency->room = 0;
}

static void make_room(struct report_latency *latency)
{
	__u32 room = latency->room ? 2 * latency->room : 4, i;

	if (room <= SURE_VALUES || (room <= MAX_VALUES && values_held < VALUE_BUDGET)) {
		latency->values = cli_need(reallocarray(latency->values, room, sizeof(__u64)));
		values_held += room - latency->room;
		latency->room = room;
		return;
	}
	latency->octaves = cli_need(calloc(REPORT_OCTAVES, sizeof(*latency->octaves)));
	for (i = 0; i < latency->room; i++)
		count_value(latency, latency->values[i]);
	drop_values(latency);
}

void report_latency_store(struct report_latency *latency, __u64 ns)
{
	if (!latency->count)
		latency->min = ns;
	if (!latency->octaves && latency->count == latency->room)
		make_room(latency);
	if (latency->octaves)
		count_value(latency, ns);
	else
		latency->values[latency->count] = ns;
	latency->is_sorted = false;
}

static int compare_values(const void *a, const void *b)
{
	return report_descending(*(const __u64 *)b, *(const __u64 *)a);
}

static __u64 bucket_middle(unsigned int octave, unsigned int bucket)
{
	if (!octave)
		return bucket;
	return ((__u64)(REPORT_BUCKETS + bucket) << (octave - 1)) + (1ULL << (octave - 1)) / 2;
}

static void visit_buckets(const struct report_latency *latency,
			  void (*visit)(void *context, __u64 ns, __u64 count), void *context)
{
	unsigned int octave, i;

	for (octave = 0; octave < REPORT_OCTAVES; octave++) {
		const __u64 *counts = latency->octaves[octave];

		for (i = 0; counts && i < REPORT_BUCKETS; i++) {
			__u64 ns = ktrace_max(bucket_middle(octave, i), latency->min);

			if (counts[i])
				visit(context, ktrace_min(ns, latency->max), counts[i]);
		}
	}
}

void report_latency_visit(struct report_latency *latency,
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

__u64 report_latency_percentile(struct report_latency *latency, unsigned int percent)
{
	struct search search = { .rank = (latency->count * percent + 99) / 100 };

	report_latency_visit(latency, search_rank, &search);
	return search.found;
}

void report_latency_clear(struct report_latency *latency)
{
	unsigned int i;

	for (i = 0; latency->octaves && i < REPORT_OCTAVES; i++)
		free(latency->octaves[i]);
	free(latency->octaves);
	drop_values(latency);
}
