/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Copies records out of a ring that is being written, and that may hold anything. */
#ifndef KTRACE_COMMON_RING_H
#define KTRACE_COMMON_RING_H

#include "chunk.h"
#include "common/abi/layout.h"

/* One reader's place in one ring. Zeroed, it stands before the oldest record. */
struct ktrace_ring_cursor {
	__u64 position; /* as in the commit word */
	__u64 sequence; /* records read or lost so far */
	__u64 counted; /* the position at which .sequence was right */
	__u32 taken; /* records of the block at .position that lie before it */
	bool started;
	bool has_counted; /* else the gap before the next piece has no bound */
	bool adrift; /* the commit word was damaged, so .sequence means nothing */
};

/* A producer's rings, as one reader reaches them. */
struct ktrace_ring_reader {
	const struct ktrace_layout *layout; /* checked, and in private memory */
	/* Loads what it reads after all earlier reads. What cannot be read comes as zeros. */
	void (*read)(struct ktrace_ring_reader *reader, void *to, size_t size, __u64 offset);
	/* Gets a raw piece, less its .producer. A result other than 0 ends the copying. */
	int (*take)(struct ktrace_ring_reader *reader, struct ktrace_item_piece *piece,
		    const __u64 *words);
	__u64 *buffer;
	size_t room; /* in bytes: at least a block */
	bool damaged; /* set when a ring breaks the ABI's rules */
};

/*
 * Hands over what was written up to @commit, a value of the ring's commit word. If the writer
 * overtakes it, it goes on to a later value. Returns 0 or what .take returned.
 */
int ktrace_ring_copy(struct ktrace_ring_reader *reader, __u32 index,
		     struct ktrace_ring_cursor *cursor, __u64 commit);

/* Moves a zeroed cursor past all that has been written, none of which then counts as lost. */
void ktrace_ring_skip(struct ktrace_ring_reader *reader, __u32 index,
		      struct ktrace_ring_cursor *cursor);

/* How many words a cursor is behind @commit. */
static inline __u64 ktrace_ring_backlog(const struct ktrace_ring_cursor *cursor, __u64 commit)
{
	return (KTRACE_COMMIT_POSITION(commit) - cursor->position) & KTRACE_POSITION_MASK;
}

#endif
