/* SPDX-License-Identifier: MIT */
/*
 * Why a request was slow. Each of its stages divides its time among the kinds of cause, and the
 * request's cause is the kind that holds most of its excess over a usual request. Time that the
 * trace does not account for is unknown, which is a cause like any other and never gives way to a
 * guess.
 */
#ifndef KTRACE_ANALYSIS_CAUSES_H
#define KTRACE_ANALYSIS_CAUSES_H

#include "threads.h"

/* A time, and its parts by cause. What the known kinds leave of it is unknown. */
struct analysis_profile {
	__u64 duration;
	__u64 causes[ANALYSIS_NR_CAUSES];
};

struct analysis_stage {
	const char *name; /* a constant; or NULL, for a stage between the next two */
	const struct ktrace_read_type *from;
	const struct ktrace_read_type *to;
	__u64 began;
	struct analysis_profile time;
	struct analysis_who thread; /* that the request waited for; zeroed for none */
	struct analysis_who holder; /* that had the CPU longest while it waited for one */
	char device[32]; /* the disk, or empty */
};

struct analysis_cause {
	enum analysis_cause_kind kind;
	__u64 duration; /* all of the time of that kind */
	const struct analysis_stage *stage; /* with most of it, for its thread, holder and device */
	bool is_ordinary; /* the request was not slow: the kind is unknown, and the duration 0 */
};

/*
 * Sets @stage's thread, and divides its time by that thread's history. Give it .began and
 * .time.duration. A thread that @is_shared served other requests meanwhile, so its state says
 * nothing about this one, unless it did not run at all for most of the stage.
 */
void analysis_stage_measure(const struct analysis_threads *threads, struct analysis_stage *stage,
			    const struct analysis_thread *thread, bool is_shared);
/* For a stage in which the vCPU may only have been polling for another thread's work. */
void analysis_stage_doubt_vcpu(struct analysis_stage *stage);

__u64 analysis_profile_time(const struct analysis_profile *profile, enum analysis_cause_kind kind);
void analysis_profile_add(struct analysis_profile *sum, const struct analysis_profile *part);
/* The sum of @count stages. */
struct analysis_profile analysis_profile_of(const struct analysis_stage *stages, size_t count);
/*
 * The cause of a request with these stages, or of one stage. Without a @usual request, it is the
 * kind that took longest. A request is ordinary unless it exceeds @usual by half, and by @least.
 */
struct analysis_cause analysis_find_cause(const struct analysis_stage *stages, size_t count,
					  const struct analysis_profile *usual, __u64 least);

/* Whether a cause of this kind is about its stage's thread. */
static inline bool analysis_cause_has_thread(enum analysis_cause_kind kind)
{
	return kind == ANALYSIS_CAUSE_RUNNING || kind == ANALYSIS_CAUSE_CPU_WAIT ||
	       kind == ANALYSIS_CAUSE_STOPPED || kind == ANALYSIS_CAUSE_SLEEPING;
}

#endif
