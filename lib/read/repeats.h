/* SPDX-License-Identifier: MIT */
/*
 * Finds the events that an earlier input has given already, as when a merged trace is read beside one
 * of its own inputs. Such events have equal times, so only those of one instant are remembered.
 * Where two inputs only seem to hold the same events, all count, with a warning.
 */
#ifndef KTRACE_READ_REPEATS_H
#define KTRACE_READ_REPEATS_H

#include "source.h"

struct ktrace_feed;
struct ktrace_timeline;

/* An event that the next may be a second sight of. */
struct ktrace_neighbour {
	struct ktrace_feed *feed;
	const struct ktrace_read_type *type;
	__u64 ts;
	__u32 tid;
	__s32 cpu;
};

/* Zeroed, it has seen nothing. */
struct ktrace_repeats {
	__u64 order; /* of the instant, as ktrace_event_order() gives it */
	struct ktrace_map seen;
	bool has_two_forms; /* the kernel's events may come both as text and as records */
	struct ktrace_neighbour neighbour;
};

/* Once each feed has its first event. */
void ktrace_repeats_start(struct ktrace_timeline *timeline);

/*
 * For each event that ties with another input's, and all later ones of that instant. One input's
 * must come in a row. Returns 1 if @feed's event is a repeat, 0 if not, or -ENOMEM.
 */
int ktrace_repeats_check(struct ktrace_repeats *repeats, struct ktrace_reader *reader,
			 struct ktrace_feed *feed);

/* How many ns an event's times may differ by: text has whole us, and two files of a ring round. */
static inline __u64 ktrace_repeats_play(const struct ktrace_read_event *event)
{
	return event->type->source == KTRACE_READ_KERNEL ? 1000 : 2;
}

/* For each of the other events that has another input's within that play. */
void ktrace_repeats_check_near(struct ktrace_repeats *repeats, struct ktrace_reader *reader,
			       struct ktrace_feed *feed);
/* Once @feed has ended. */
void ktrace_repeats_sum_up(struct ktrace_reader *reader, const struct ktrace_feed *feed);
void ktrace_repeats_clear(struct ktrace_repeats *repeats);

/* Whether most of @source's events so far were in another input too, or it has been warned of. */
bool ktrace_source_is_repeated(struct ktrace_reader *reader, const struct ktrace_source *source);

#endif
