/* SPDX-License-Identifier: MIT */
/*
 * How the trace files that one reader was given belong together. A copy of another file is left out.
 * The parts of a rotated recording form a chain, which is read as if it were one file. Recordings
 * that do not overlap in time get a break between them, and those of an earlier boot come first.
 */
#ifndef KTRACE_READ_FILE_FILE_SET_H
#define KTRACE_READ_FILE_FILE_SET_H

#include "common/chunk.h"
#include "read/source.h"

/* One file. The reader's catalog owns it. */
struct ktrace_set_member {
	const char *name;
	struct ktrace_source *source;
	const struct ktrace_input *input; /* these two are not used once the chain has ended */
	struct ktrace_item_recording recording; /* zeros if unknown; .part is 0 if only that is */

	/* Set by ktrace_file_set_arrange(). */
	bool is_arranged;
	bool is_follower; /* a copy, or a later part: its own source gives no events */
	bool is_other_boot;
	struct ktrace_set_member *next_part;

	/* The time that a chain covers, as ktrace_event_order() gives it; 0 before it is known. */
	__u64 first_event;
	__u64 end;
	bool has_ended;
	struct ktrace_map producers; /* that have events in it, by ktrace_producer_key() */
};

static inline __u64 ktrace_producer_key(const struct ktrace_read_producer *producer)
{
	return producer->id ^ (__u64)producer->pid << 40;
}

/* NULL when memory runs out. */
struct ktrace_set_member *ktrace_file_set_add(struct ktrace_reader *reader,
					      const struct ktrace_input *input);
/* Once all files are added, and before any is read. It warns of what it finds. */
void ktrace_file_set_arrange(struct ktrace_reader *reader);
/* After that: what a file that is merged from them says of its recording; zeros if unknown. */
struct ktrace_item_recording ktrace_file_set_merged(struct ktrace_reader *reader);
/* Whether two sources hold different parts of one recording, and so share no event. */
bool ktrace_file_set_are_apart(struct ktrace_reader *reader, const struct ktrace_source *one,
			       const struct ktrace_source *other);
/* Whether a recording was running at @order, which no event so far has passed. */
bool ktrace_file_set_covers(struct ktrace_reader *reader, __u64 order);
/*
 * For a chain that has given its last event, at @last_event, and has its .end set. Returns 1 if a break
 * is due, which it has put into @event; 0; or -ENOMEM.
 */
int ktrace_file_set_end(struct ktrace_reader *reader, struct ktrace_set_member *member,
			__u64 last_event, struct ktrace_read_event *event);

#endif
