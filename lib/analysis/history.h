/* SPDX-License-Identifier: MIT */
/*
 * What a thread has lately been doing, and who had each CPU. Which thread a request waited for is
 * known only once that thread acts, so its past must be at hand. A history that is full drops the
 * periods that are shortest for their age, and their time is then unknown.
 */
#ifndef KTRACE_ANALYSIS_HISTORY_H
#define KTRACE_ANALYSIS_HISTORY_H

#include "base.h"

/* Where a request was. */
enum analysis_cause_kind {
	ANALYSIS_CAUSE_UNKNOWN, /* the trace cannot tell */
	ANALYSIS_CAUSE_GUEST,
	ANALYSIS_CAUSE_KVM,
	ANALYSIS_CAUSE_RUNNING, /* a thread worked on it */
	ANALYSIS_CAUSE_CPU_WAIT, /* its thread had no CPU */
	ANALYSIS_CAUSE_DISK, /* in the host's block layer */
	ANALYSIS_CAUSE_STOPPED, /* its thread was stopped */
	ANALYSIS_CAUSE_HELD, /* the VMM kept it while no thread worked on it */
	ANALYSIS_CAUSE_SLEEPING, /* its thread slept, for a reason that the trace does not show */
	ANALYSIS_NR_CAUSES,
};

extern const char *const analysis_cause_names[ANALYSIS_NR_CAUSES];

struct analysis_period {
	__u64 from;
	__u64 until;
	enum analysis_cause_kind cause;
	/* The tid that held the CPU, the disk's device number, or ANALYSIS_BLOCKED; 0 if unknown. */
	__u32 detail;
};

/* Of a vCPU's sleep that is no halt: the host keeps it, as on a lock or a page fault. */
#define ANALYSIS_BLOCKED 1

/* In order of time. Zeroed, it is empty. */
struct analysis_history {
	struct analysis_period *periods;
	__u32 count;
	__u32 room;
};

/* All histories that are given the same @total share a budget. */
void analysis_history_add(struct analysis_history *history, const struct analysis_period *period,
			  size_t *total);
/* How many of its periods begin before @ts. */
__u32 analysis_history_before(const struct analysis_history *history, __u64 ts);
void analysis_history_clear(struct analysis_history *history, size_t *total);

#define ANALYSIS_TALLIES 8

/* Finds which of many things took longest. A new one takes the shortest one's place. */
struct analysis_tally {
	__u64 keys[ANALYSIS_TALLIES];
	__u64 times[ANALYSIS_TALLIES];
};

void analysis_tally_add(struct analysis_tally *tally, __u64 key, __u64 time);
/* The key with the most time, if that is over @least; else 0. */
__u64 analysis_tally_longest(const struct analysis_tally *tally, __u64 least);

#endif
