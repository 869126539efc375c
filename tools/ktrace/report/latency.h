/* SPDX-License-Identifier: MIT */
/* A distribution of durations: every value while they are few, and then a histogram. */
#ifndef KTRACE_REPORT_LATENCY_H
#define KTRACE_REPORT_LATENCY_H

#include "base.h"

/* Each power of two has 64 buckets, so a bucket's middle is within 1/128 of all its values. */
#define REPORT_BUCKET_BITS 6
#define REPORT_BUCKETS (1U << REPORT_BUCKET_BITS)
#define REPORT_OCTAVES (65 - REPORT_BUCKET_BITS)

/* Zeroed, it is empty. */
struct report_latency {
	__u64 count;
	__u64 total;
	__u64 min;
	__u64 max;
	__u64 **octaves; /* the histogram, or NULL while .values has them all */
	__u64 *values;
	__u32 room;
	bool is_sorted;
};

void report_latency_store(struct report_latency *latency, __u64 ns);
/* The least value that @percent of them do not exceed. */
__u64 report_latency_percentile(struct report_latency *latency, unsigned int percent);
/* Calls @visit for all values, in rising order. */
void report_latency_visit(struct report_latency *latency,
			  void (*visit)(void *context, __u64 ns, __u64 count), void *context);
void report_latency_clear(struct report_latency *latency);

static inline unsigned int report_octave(__u64 ns)
{
	return ns < REPORT_BUCKETS ? 0 : 64 - REPORT_BUCKET_BITS - __builtin_clzll(ns);
}

static inline unsigned int report_bucket(__u64 ns, unsigned int octave)
{
	return (ns >> (octave ? octave - 1 : 0)) % REPORT_BUCKETS;
}

static inline void report_latency_add(struct report_latency *latency, __u64 ns)
{
	unsigned int octave = report_octave(ns);

	if (latency->octaves && latency->octaves[octave])
		latency->octaves[octave][report_bucket(ns, octave)]++;
	else
		report_latency_store(latency, ns);
	latency->count++;
	latency->total += ns;
	latency->min = ktrace_min(latency->min, ns);
	latency->max = ktrace_max(latency->max, ns);
}

#endif
