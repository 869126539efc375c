/* SPDX-License-Identifier: MIT */
/* The longest time between two events of a request, with the events around it. */
#ifndef KTRACE_REPORT_GAPS_H
#define KTRACE_REPORT_GAPS_H

#include "notes.h"

#define REPORT_AROUND 3

/* The last few of a run of events. */
struct report_notes {
	struct report_note items[REPORT_AROUND];
	__u64 count; /* that were ever added */
};

struct report_gap {
	__u64 duration;
	struct report_notes before; /* the last of them opens the gap */
	struct report_notes early; /* inside it: the kernel's events, or other requests' */
	struct report_notes late;
	struct report_notes after; /* the first of them closes it */
};

/* Zeroed, it is ready. */
struct report_gaps {
	struct report_gap largest;
	struct report_gap open;
};

/* An event of the request. The time since the one before is a gap, unless events were skipped. */
void report_gaps_edge(struct report_gaps *gaps, const struct report_note *note, bool was_silent);
void report_gaps_inside(struct report_gaps *gaps, const struct report_note *note);

static inline size_t report_notes_kept(const struct report_notes *notes)
{
	return ktrace_min(notes->count, REPORT_AROUND);
}

/* @index counts from the oldest that is kept. */
static inline const struct report_note *report_notes_at(const struct report_notes *notes,
							size_t index)
{
	return &notes->items[(notes->count - report_notes_kept(notes) + index) % REPORT_AROUND];
}

static inline const struct report_note *report_notes_last(const struct report_notes *notes)
{
	return report_notes_at(notes, report_notes_kept(notes) - 1);
}

#endif
