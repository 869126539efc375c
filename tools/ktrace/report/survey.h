/* SPDX-License-Identifier: MIT */
/* The first pass: it counts everything, and picks the requests that a second pass will follow. */
#ifndef KTRACE_REPORT_SURVEY_H
#define KTRACE_REPORT_SURVEY_H

#include "exits.h"
#include "pairs.h"
#include "walk.h"

/* Kernel events that stop this long before the trace does were no longer being recorded. */
#define REPORT_KERNEL_SLACK_NS 1000000000ULL

struct report_question {
	unsigned int slowest; /* how many requests to follow */
	const char *request; /* the flows or spans that are requests; NULL to choose */
	struct report_pairing pairing;
};

struct report_loss {
	__u32 source;
	const struct ktrace_read_producer *producer;
	__u64 count;
	__u64 first;
	__u64 last;
};

struct report_survey {
	const struct report_question *question;
	struct report_names names;
	struct report_walk walk;
	struct report_exits exits;
	struct report_links flows;
	struct report_pairs pairs;
	struct ktrace_array losses; /* with NULLs between them */
	struct ktrace_buffer candidates; /* by name: whether --request matches it, once known */
	struct report_thread *caller; /* of the last event, if that was a plain call or return */
	bool has_annotations; /* a span that is no function has repeated */
	__u64 events;
	__u64 lost;
	__u64 restamped;
	__u64 first;
	__u64 last;
	__u64 last_kernel;
	struct ktrace_array slowest; /* the requests to follow, once finished */
};

void report_survey_init(struct report_survey *survey, const struct report_question *question);
void report_survey_event(struct report_survey *survey, const struct ktrace_read_event *event);
/* Returns 0, or EXIT_FAILURE after a message if the question names what the trace lacks. */
int report_survey_finish(struct report_survey *survey);
/* Frees all that a second pass does not need: the threads, the stacks and the exits. */
void report_survey_shrink(struct report_survey *survey);
void report_survey_clear(struct report_survey *survey);

static inline bool report_survey_goes_blind(const struct report_survey *survey)
{
	return survey->last_kernel &&
	       report_elapsed(survey->last_kernel, survey->last) > REPORT_KERNEL_SLACK_NS;
}

#endif
