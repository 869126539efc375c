/* SPDX-License-Identifier: MIT */
/* The stages that a request's time is divided among. */
#ifndef KTRACE_REPORT_STAGES_H
#define KTRACE_REPORT_STAGES_H

#include "analysis/analysis.h"
#include "cli/cli.h"

/* What another thread did for a part of a stage: a span, or a silence between two events. */
struct report_aside {
	const struct analysis_thread *thread;
	const struct ktrace_read_type *from;
	const struct ktrace_read_type *to; /* NULL for a span */
	__u64 duration;
};

struct report_stage {
	struct analysis_stage base;
	bool is_span; /* the whole of a child span */
	bool is_adopted; /* .from lacks the request's key: it only came on its thread */
	bool is_unattributed; /* it stands for more steps than there was room for */
	bool is_handed_over; /* .from was on another thread */
	bool is_culprit;
	__u64 count; /* of the pieces that were folded into it */
	__u64 longest; /* of those; .thread, .span and .aside are that piece's */
	__u64 lost;
	const struct analysis_thread *thread; /* that made .to; NULL in a follower's stage */
	const struct analysis_thread
		*host; /* that .times are of: for a guest's thread, its vCPU's */
	struct analysis_times times;
	const struct analysis_name *span; /* the innermost one for at least half of the time */
	struct report_aside aside;
};

/* Zeroed, it is empty. */
struct report_stages {
	struct report_stage *items;
	size_t count;
	struct ktrace_map by_name; /* of those that were folded: their places, from 1 */
};

void report_stages_append(struct report_stages *stages, const struct report_stage *stage);
/* Adds @stage to an earlier one of the same name, if there is one. */
void report_stages_fold(struct report_stages *stages, const struct report_stage *stage);
const struct report_stage *report_stages_find(const struct report_stages *stages,
					      const struct report_stage *like);
/* Folds @stages into @result, less the adopted events that @other does not have as well. */
void report_stages_align(struct report_stages *result, const struct report_stages *stages,
			 const struct report_stages *other);
/* Folds all but the @count longest stages and the culprit into an unattributed one. */
void report_stages_trim(struct report_stages *stages, size_t count);
void report_stages_clear(struct report_stages *stages);
/* A layer's name or a state's. */
const char *report_stage_where(const struct report_stage *stage);
/* Whether another thread's work accounts for most of the stage. */
bool report_stage_has_aside(const struct report_stage *stage);

#endif
