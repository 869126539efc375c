// SPDX-License-Identifier: MIT
#include "causes.h"

/* The kernel's own device numbers, which its events carry. */
#define MINOR_BITS 20

struct measure {
	struct analysis_stage *stage;
	__u64 until;
	bool is_shared;
	struct analysis_tally holders;
	struct analysis_tally devices;
};

static void add_period(struct measure *measure, const struct analysis_period *period)
{
	struct analysis_stage *stage = measure->stage;
	__u64 time = analysis_elapsed(ktrace_max(period->from, stage->began),
				      ktrace_min(period->until, measure->until));
	bool is_work = period->cause <= ANALYSIS_CAUSE_RUNNING;

	if (!time || (measure->is_shared && (is_work || 2 * time <= stage->time.duration)))
		return;
	stage->time.causes[period->cause] += time;
	if (period->cause == ANALYSIS_CAUSE_CPU_WAIT)
		analysis_tally_add(&measure->holders, period->detail, time);
	else if (period->cause == ANALYSIS_CAUSE_DISK)
		analysis_tally_add(&measure->devices, period->detail, time);
}

static void divide_stage(const struct analysis_threads *threads, struct analysis_stage *stage,
			 const struct analysis_thread *thread, bool is_shared)
{
	struct measure measure = { .stage = stage,
				   .until = stage->began + stage->time.duration,
				   .is_shared = is_shared };
	const struct analysis_thread *host = analysis_threads_host(threads, thread), *holder;
	struct analysis_period open;
	__u32 device, i;

	if (analysis_threads_are_blind(threads, measure.until))
		measure.until = threads->last_kernel;
	open = analysis_thread_period(host, measure.until);
	add_period(&measure, &open);
	for (i = analysis_history_before(&host->history, measure.until);
	     i && host->history.periods[i - 1].until > stage->began; i--)
		add_period(&measure, &host->history.periods[i - 1]);
	holder = ktrace_map_get(&threads->by_key, analysis_tally_longest(&measure.holders, 0));
	if (holder && holder->tid) {
		stage->holder = analysis_who(holder);
		stage->holder.instance = analysis_threads_instance(threads, holder);
	}
	device = analysis_tally_longest(&measure.devices, 0);
	if (device)
		snprintf(stage->device, sizeof(stage->device), "%u:%u", device >> MINOR_BITS,
			 device % (1U << MINOR_BITS));
}

void analysis_stage_measure(const struct analysis_threads *threads, struct analysis_stage *stage,
			    const struct analysis_thread *thread, bool is_shared)
{
	stage->thread = analysis_who(thread);
	if (threads->last_kernel)
		divide_stage(threads, stage, thread, is_shared);
}

void analysis_stage_doubt_vcpu(struct analysis_stage *stage)
{
	stage->time.causes[ANALYSIS_CAUSE_GUEST] = 0;
	stage->time.causes[ANALYSIS_CAUSE_KVM] = 0;
}

__u64 analysis_profile_time(const struct analysis_profile *profile, enum analysis_cause_kind kind)
{
	__u64 known = 0;
	int i;

	if (kind != ANALYSIS_CAUSE_UNKNOWN)
		return profile->causes[kind];
	for (i = ANALYSIS_CAUSE_UNKNOWN + 1; i < ANALYSIS_NR_CAUSES; i++)
		known += profile->causes[i];
	return analysis_elapsed(known, profile->duration);
}

void analysis_profile_add(struct analysis_profile *sum, const struct analysis_profile *part)
{
	int i;

	sum->duration += part->duration;
	for (i = 0; i < ANALYSIS_NR_CAUSES; i++)
		sum->causes[i] += part->causes[i];
}

struct analysis_profile analysis_profile_of(const struct analysis_stage *stages, size_t count)
{
	struct analysis_profile sum = { 0 };
	size_t i;

	if (count == 1)
		return stages->time;
	for (i = 0; i < count; i++)
		analysis_profile_add(&sum, &stages[i].time);
	return sum;
}

struct analysis_cause analysis_find_cause(const struct analysis_stage *stages, size_t count,
					  const struct analysis_profile *usual, __u64 least)
{
	struct analysis_profile sum = analysis_profile_of(stages, count);
	struct analysis_cause cause = { .stage = stages };
	__u64 most = 0;
	size_t i;

	if (usual && sum.duration <= usual->duration + ktrace_max(usual->duration / 2, least)) {
		cause.is_ordinary = true;
		return cause;
	}
	for (i = 0; i < ANALYSIS_NR_CAUSES; i++) {
		__u64 excess = analysis_elapsed(usual ? analysis_profile_time(usual, i) : 0,
						analysis_profile_time(&sum, i));

		if (excess > most) {
			most = excess;
			cause.kind = i;
		}
	}
	cause.duration = analysis_profile_time(&sum, cause.kind);
	for (i = 1; i < count; i++) {
		if (analysis_profile_time(&stages[i].time, cause.kind) >
		    analysis_profile_time(&cause.stage->time, cause.kind))
			cause.stage = &stages[i];
	}
	return cause;
}
