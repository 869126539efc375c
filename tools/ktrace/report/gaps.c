// SPDX-License-Identifier: MIT
#include "gaps.h"

static void add_note(struct report_notes *notes, const struct report_note *note)
{
	notes->items[notes->count++ % REPORT_AROUND] = *note;
}

void report_gaps_edge(struct report_gaps *gaps, const struct report_note *note, bool was_silent)
{
	struct report_gap *open = &gaps->open, *largest = &gaps->largest;

	if (open->before.count && was_silent) {
		open->duration = analysis_elapsed(report_notes_last(&open->before)->ts, note->ts);
		if (open->duration > largest->duration || !largest->before.count)
			*largest = *open;
	}
	if (largest->before.count && largest->after.count < REPORT_AROUND)
		add_note(&largest->after, note);
	add_note(&open->before, note);
	open->early.count = 0;
	open->late.count = 0;
}

void report_gaps_inside(struct report_gaps *gaps, const struct report_note *note)
{
	struct report_gap *open = &gaps->open;

	add_note(open->early.count < REPORT_AROUND ? &open->early : &open->late, note);
}
