/* SPDX-License-Identifier: MIT */
/* The stages that a request's time is divided among. */
#ifndef KTRACE_REPORT_STAGES_H
#define KTRACE_REPORT_STAGES_H

#include "names.h"
#include "threads.h"

/* What another thread did for a part of a stage: a span, or a silence between two events. */
struct report_aside {
	const struct report_thread *thread;
	const struct ktrace_read_type *from;
	const struct ktrace_read_type *to; /* NULL for a span */
	__u64 duration;
};

struct report_stage {
	const struct ktrace_read_type *from;
	const struct ktrace_read_type *to;
	bool is_span; /* the whole of a child span */
	bool is_adopted; /* .from lacks the request's key: it only came on its thread */
	bool is_unattributed; /* it stands for more steps than there was room for */
	bool is_handed_over; /* .from was on another thread */
	__u64 began;
	__u64 duration;
	__u64 count; /* of the pieces that were folded into it */
	__u64 longest; /* of those; .thread, .span and .aside are that piece's */
	__u64 lost;
	const struct report_thread *thread; /* that made .to */
	const struct report_thread *host; /* that .times are of: for a guest's thread, its vCPU's */
	struct report_times times;
	const struct report_name *span; /* the innermost one for at least half of the time */
	struct report_aside aside;
};

/* Zeroed, it is empty. */
struct report_stages {
	struct report_stage *items;
	size_t count;
};

void report_stages_append(struct report_stages *stages, const struct report_stage *stage);
/* Adds @stage to an earlier one of the same name, if there is one. */
void report_stages_fold(struct report_stages *stages, const struct report_stage *stage);
const struct report_stage *report_stages_find(const struct report_stages *stages,
					      const struct report_stage *like);
/* Folds @stages into @result, less the adopted events that @other does not have as well. */
void report_stages_align(struct report_stages *result, const struct report_stages *stages,
			 const struct report_stages *other);
/* A layer's name or a state's. */
const char *report_stage_where(const struct report_stage *stage);
/* Whether another thread's work accounts for most of the stage. */
bool report_stage_has_aside(const struct report_stage *stage);

#endif
