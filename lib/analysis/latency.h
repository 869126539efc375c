/* SPDX-License-Identifier: MIT */
/* A distribution of durations: every value while they are few, and then a histogram. */
#ifndef KTRACE_ANALYSIS_LATENCY_H
#define KTRACE_ANALYSIS_LATENCY_H

#include "base.h"

/* Each power of two has 64 buckets, so a bucket's middle is within 1/128 of all its values. */
#define ANALYSIS_BUCKET_BITS 6
#define ANALYSIS_BUCKETS (1U << ANALYSIS_BUCKET_BITS)
#define ANALYSIS_OCTAVES (65 - ANALYSIS_BUCKET_BITS)

/* Zeroed, it is empty. */
struct analysis_latency {
	__u64 count;
	__u64 total;
	__u64 min;
	__u64 max;
	__u64 **octaves; /* the histogram, or NULL while .values has them all */
	__u64 *values;
	__u32 room;
	bool is_sorted;
};

void analysis_latency_store(struct analysis_latency *latency, __u64 ns);
/* The least value that @percent of them do not exceed. */
__u64 analysis_latency_percentile(struct analysis_latency *latency, unsigned int percent);
/* Calls @visit for all values, in rising order. */
void analysis_latency_visit(struct analysis_latency *latency,
			    void (*visit)(void *context, __u64 ns, __u64 count), void *context);
/* Adds all of @part's values to @sum. */
void analysis_latency_merge(struct analysis_latency *sum, struct analysis_latency *part);
void analysis_latency_clear(struct analysis_latency *latency);

static inline unsigned int analysis_octave(__u64 ns)
{
	return ns < ANALYSIS_BUCKETS ? 0 : 64 - ANALYSIS_BUCKET_BITS - __builtin_clzll(ns);
}

static inline unsigned int analysis_bucket(__u64 ns, unsigned int octave)
{
	return (ns >> (octave ? octave - 1 : 0)) % ANALYSIS_BUCKETS;
}

static inline void analysis_latency_add(struct analysis_latency *latency, __u64 ns)
{
	unsigned int octave = analysis_octave(ns);

	if (latency->octaves && latency->octaves[octave])
		latency->octaves[octave][analysis_bucket(ns, octave)]++;
	else
		analysis_latency_store(latency, ns);
	latency->count++;
	latency->total += ns;
	latency->min = ktrace_min(latency->min, ns);
	latency->max = ktrace_max(latency->max, ns);
}

#endif
