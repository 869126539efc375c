/* SPDX-License-Identifier: MIT */
/*
 * A timeline's events. Once they are too many, each track keeps one in each stretch of time, so
 * bursts are thinned out and an event that stands alone is kept, however late it comes.
 */
#ifndef KTRACE_REPORT_SAMPLES_H
#define KTRACE_REPORT_SAMPLES_H

#include "follow.h"

struct report_sample {
	int track;
	struct report_note note;
};

/* Set .limit, which must exceed twice the number of tracks, and zero the rest. */
struct report_samples {
	size_t limit;
	struct ktrace_buffer kept; /* of struct report_sample */
	struct ktrace_map taken; /* the stretches that have theirs */
	unsigned int shift; /* a stretch is 2^shift ns; 0 while all are kept */
	__u64 nr_omitted;
};

void report_samples_add(struct report_samples *samples, int track, struct report_moment *moment);
void report_samples_clear(struct report_samples *samples);

#endif
