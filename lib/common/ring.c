// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ring.h"

/* A writer that laps us this often in one call is left for the next call. */
#define MAX_TRIES 8

struct ring {
	struct ktrace_ring_reader *reader;
	struct ktrace_ring_cursor *cursor;
	__u32 index;
	__u32 blocks;
	__u32 words; /* in a block */
	__u64 commit; /* how far to copy */
	__u64 latest; /* the commit word as last loaded */
};

static struct ring ring_at(struct ktrace_ring_reader *reader, __u32 index,
			   struct ktrace_ring_cursor *cursor)
{
	return (struct ring){ .reader = reader,
			      .cursor = cursor,
			      .index = index,
			      .blocks = ktrace_layout_blocks(reader->layout, index),
			      .words = reader->layout->block_size / 8 };
}

/* Positions wrap, so one is before another if it is less than half the range behind. */
static bool is_before(__u64 position, __u64 other)
{
	return ((position - other) & KTRACE_POSITION_MASK) > KTRACE_POSITION_MASK / 2;
}

/* Blocks are named by the position at which they start. */
static __u64 block_of(const struct ring *ring, __u64 position)
{
	return position & KTRACE_POSITION_MASK & ~(__u64)(ring->words - 1);
}

static __u64 open_block(const struct ring *ring, __u64 commit)
{
	return block_of(ring, KTRACE_COMMIT_POSITION(commit));
}

static __u64 blocks_between(const struct ring *ring, __u64 from, __u64 to)
{
	return ((to - from) & KTRACE_POSITION_MASK) / ring->words;
}

static __u32 words_used(const struct ring *ring, __u64 commit)
{
	return KTRACE_COMMIT_POSITION(commit) % ring->words;
}

static bool is_possible(const struct ring *ring, __u64 commit)
{
	return words_used(ring, commit) <= ring->words - KTRACE_BLOCK_HEADER_WORDS;
}

/* The block after the open one may be scribbled on, so only N - 1 of N blocks are good. */
static bool is_intact(const struct ring *ring, __u64 block)
{
	return blocks_between(ring, block, open_block(ring, ring->latest)) <= ring->blocks - 2;
}

static void load_commit(struct ring *ring)
{
	ring->reader->read(ring->reader, &ring->latest, sizeof(ring->latest),
			   ring->reader->layout->areas[KTRACE_AREA_HEADS].offset +
				   ring->index * sizeof(struct ktrace_head));
}

static void read_words(const struct ring *ring, void *to, __u64 block, size_t words)
{
	__u64 offset = block % ((__u64)ring->blocks * ring->words) * 8;

	ring->reader->read(ring->reader, to, words * 8,
			   ktrace_layout_ring_offset(ring->reader->layout, ring->index) + offset);
}

static void move_to_block(const struct ring *ring, __u64 block)
{
	ring->cursor->position = block & KTRACE_POSITION_MASK;
	ring->cursor->taken = 0;
}

static void move_to_commit(const struct ring *ring, __u64 commit)
{
	ring->cursor->position = KTRACE_COMMIT_POSITION(commit);
	ring->cursor->taken = KTRACE_COMMIT_COUNT(commit);
}

static void move_to_oldest(const struct ring *ring)
{
	move_to_block(ring, open_block(ring, ring->latest) - (ring->blocks - 2ULL) * ring->words);
}

/* Block 0 is the first unless the position has wrapped, and then records came before it. */
static void start(const struct ring *ring)
{
	struct ktrace_block first = { .before = 1 };

	ring->cursor->started = true;
	if (is_intact(ring, 0))
		read_words(ring, &first, 0, KTRACE_BLOCK_HEADER_WORDS);
	if (first.before)
		move_to_oldest(ring);
}

static bool records_add_up(const __u64 *words, __u32 length, __u32 count)
{
	__u32 at = 0;

	for (; at < length && count; count--) {
		if (KTRACE_RECORD_WORDS(words[at]) < 2)
			return false;
		at += KTRACE_RECORD_WORDS(words[at]);
	}
	return at == length && !count;
}

/* No more records can be missing than fit in the words that were skipped. */
static __u64 count_lost(const struct ring *ring, __u64 sequence)
{
	const struct ktrace_ring_cursor *cursor = ring->cursor;
	__u64 skipped = (cursor->position - cursor->counted) & KTRACE_POSITION_MASK;
	__u64 lost = sequence - cursor->sequence;

	if (cursor->adrift)
		return 0;
	if (lost <= (cursor->has_counted ? skipped / 2 : INT64_MAX))
		return lost;
	ring->reader->damaged = true;
	return 0;
}

/* Hands over a copied block's records, from the cursor to the commit word @end. */
static int take(const struct ring *ring, const __u64 *block, __u64 end)
{
	struct ktrace_ring_cursor *cursor = ring->cursor;
	__u32 from = cursor->position % ring->words;
	const __u64 *words = block + KTRACE_BLOCK_HEADER_WORDS + from;
	struct ktrace_item_piece piece = {
		.ring = ring->index,
		.cpu = (__s16)(ring->index < ring->reader->layout->cpu_rings ? (int)ring->index :
									       -1),
		.count = KTRACE_COMMIT_COUNT(end) - cursor->taken,
		.words = words_used(ring, end) - from,
		.sequence = block[0] + cursor->taken,
	};

	if (words_used(ring, end) < from || KTRACE_COMMIT_COUNT(end) < cursor->taken) {
		ring->reader->damaged = true;
		return 0;
	}
	piece.lost = count_lost(ring, piece.sequence);
	piece.time = piece.words >= 2 ? words[1] : 0;
	cursor->sequence = piece.sequence + piece.count;
	cursor->counted = KTRACE_COMMIT_POSITION(end);
	cursor->has_counted = true;
	cursor->adrift = false;
	return piece.count || piece.lost ? ring->reader->take(ring->reader, &piece, words) : 0;
}

static int take_closed(const struct ring *ring, const __u64 *block)
{
	__u64 here = block_of(ring, ring->cursor->position), closed = block[1];
	int error = 0;

	if (open_block(ring, closed) == here && is_possible(ring, closed))
		error = take(ring, block, closed);
	else if (closed || ring->cursor->has_counted)
		ring->reader->damaged = true;
	move_to_block(ring, here + ring->words);
	return error;
}

/*
 * The open block's own .closed is void. Nothing promises that a read() loads the commit word in one
 * piece, so where the records disagree with a value that has since changed, try the later one.
 */
static int take_open(const struct ring *ring, const __u64 *block)
{
	const struct ktrace_ring_cursor *cursor = ring->cursor;
	__u32 from = cursor->position % ring->words;
	int error;

	if (ring->latest != ring->commit &&
	    !records_add_up(block + KTRACE_BLOCK_HEADER_WORDS + from,
			    words_used(ring, ring->commit) - from,
			    KTRACE_COMMIT_COUNT(ring->commit) - cursor->taken))
		return -EAGAIN;
	error = take(ring, block, ring->commit);
	move_to_commit(ring, ring->commit);
	return error;
}

/* One step: copy some blocks, load the commit word again, and keep those that are still intact. */
static int copy_blocks(struct ring *ring)
{
	__u64 first = block_of(ring, ring->cursor->position);
	__u64 closed = blocks_between(ring, first, open_block(ring, ring->commit));
	__u64 count = ktrace_min(ktrace_min(closed + 1, ring->reader->room / 8 / ring->words),
				 ring->blocks - first / ring->words % ring->blocks);
	size_t words = count * ring->words;
	int error = 0;
	__u64 i;

	if (count > closed)
		words -= ring->words - KTRACE_BLOCK_HEADER_WORDS - words_used(ring, ring->commit);
	read_words(ring, ring->reader->buffer, first, words);
	load_commit(ring);
	if (is_before(KTRACE_COMMIT_POSITION(ring->latest), KTRACE_COMMIT_POSITION(ring->commit)))
		return -EAGAIN;

	for (i = 0; i < count && !error; i++) {
		const __u64 *block = ring->reader->buffer + i * ring->words;

		if (!is_intact(ring, first + i * ring->words))
			move_to_block(ring, first + (i + 1) * ring->words);
		else
			error = i < closed ? take_closed(ring, block) : take_open(ring, block);
	}
	return error;
}

/* Returns -EAGAIN to be called again with a later commit word. */
static int copy_to_commit(struct ring *ring)
{
	struct ktrace_ring_cursor *cursor = ring->cursor;
	__u64 end = KTRACE_COMMIT_POSITION(ring->commit);
	int error = 0;

	if (!cursor->started)
		start(ring);
	if (!is_possible(ring, ring->commit) || is_before(end, cursor->position)) {
		load_commit(ring);
		if (ring->latest != ring->commit)
			return -EAGAIN;
		ring->reader->damaged = true;
		cursor->adrift = true;
		move_to_commit(ring, ring->commit);
	}
	while (!error && cursor->position != end) {
		if (!is_intact(ring, block_of(ring, cursor->position)))
			move_to_oldest(ring);
		error = is_before(end, cursor->position) ? -EAGAIN : copy_blocks(ring);
	}
	return error;
}

int ktrace_ring_copy(struct ktrace_ring_reader *reader, __u32 index,
		     struct ktrace_ring_cursor *cursor, __u64 commit)
{
	struct ring ring = ring_at(reader, index, cursor);
	int error = -EAGAIN, tries;

	ring.latest = commit;
	for (tries = 0; error == -EAGAIN && tries < MAX_TRIES; tries++) {
		ring.commit = ring.latest;
		error = copy_to_commit(&ring);
	}
	return error == -EAGAIN ? 0 : error;
}

void ktrace_ring_skip(struct ktrace_ring_reader *reader, __u32 index,
		      struct ktrace_ring_cursor *cursor)
{
	struct ring ring = ring_at(reader, index, cursor);
	struct ktrace_block block = { 0 };
	int tries;

	load_commit(&ring);
	cursor->adrift = true;
	for (tries = 0; cursor->adrift && tries < MAX_TRIES; tries++) {
		ring.commit = ring.latest;
		read_words(&ring, &block, open_block(&ring, ring.commit),
			   KTRACE_BLOCK_HEADER_WORDS);
		load_commit(&ring);
		cursor->adrift = !is_intact(&ring, open_block(&ring, ring.commit));
	}
	move_to_commit(&ring, ring.commit);
	cursor->sequence = block.before + cursor->taken;
	cursor->counted = cursor->position;
	cursor->started = true;
	cursor->has_counted = true;
}
