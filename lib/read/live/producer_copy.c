// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "producer_copy.h"

/* A claim that lasts longer than this is a dead or a stopped thread's. */
#define MAX_HOLD_NS 1000000000

struct cursor {
	struct ktrace_ring_cursor cursor;
	__u64 commit; /* as last seen */
	__u64 claimed_after; /* the last poll that found no writer midway, or 0 while none is */
};

/* The fences pair with the writer's stores: contents before the commit word, in both directions. */
static void read_memory(struct ktrace_ring_reader *rings, void *to, size_t size, __u64 offset)
{
	struct ktrace_producer_copy *copy = (struct ktrace_producer_copy *)rings;
	int error;

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	error = ktrace_view_read(&copy->view, to, size, offset);
	if (error == -ENODATA) {
		memset(to, 0, size);
		ktrace_view_read(&copy->view, to, size, offset);
	} else if (error) {
		memset(to, 0, size);
	}
	copy->error = copy->error ?: error;
}

static int take_piece(struct ktrace_ring_reader *rings, struct ktrace_item_piece *piece,
		      const __u64 *words)
{
	struct ktrace_producer_copy *copy = (struct ktrace_producer_copy *)rings;
	int error = ktrace_producer_copy_send_symbols(copy, words, piece->words);

	if (error)
		return error;
	piece->producer = copy->number;
	copy->shared->events += piece->count;
	copy->shared->lost += piece->lost;
	return ktrace_sink_put(copy->shared->sink, PIECE, piece, words, piece->words * 8U);
}

void ktrace_producer_copy_init(struct ktrace_producer_copy *copy, struct ktrace_copy_shared *shared)
{
	copy->shared = shared;
	copy->rings = (struct ktrace_ring_reader){
		.layout = &copy->view.entry.info.layout,
		.read = read_memory,
		.take = take_piece,
		.buffer = shared->buffer,
		.room = sizeof(shared->buffer),
	};
}

static struct cursor *get_cursor(struct ktrace_producer_copy *copy, __u32 ring)
{
	struct cursor *cursor = ktrace_map_get(&copy->cursors, ring);

	if (cursor)
		return cursor;
	cursor = calloc(1, sizeof(*cursor));
	if (cursor && ktrace_map_set(&copy->cursors, ring, cursor)) {
		free(cursor);
		return NULL;
	}
	return cursor;
}

static const struct ktrace_head *read_heads(struct ktrace_producer_copy *copy)
{
	const struct ktrace_layout *layout = copy->rings.layout;
	size_t size = ktrace_layout_rings(layout) * sizeof(struct ktrace_head);
	struct ktrace_head *heads = ktrace_buffer_reserve(&copy->shared->heads, size);

	if (heads)
		read_memory(&copy->rings, heads, size, layout->areas[KTRACE_AREA_HEADS].offset);
	return heads;
}

/* Fills in only the counts and times of the records that reached no ring, with one read. */
static void read_losses(struct ktrace_producer_copy *copy, struct ktrace_header *header)
{
	const size_t start = offsetof(struct ktrace_header, capped);

	read_memory(&copy->rings, (char *)header + start,
		    offsetof(struct ktrace_header, rules_lock) - start, start);
}

int ktrace_producer_copy_skip(struct ktrace_producer_copy *copy)
{
	const struct ktrace_head *heads = read_heads(copy);
	struct ktrace_header header;
	__u32 ring;

	if (!heads)
		return -ENOMEM;
	read_losses(copy, &header);
	copy->unclaimed = header.unclaimed;
	copy->capped = header.capped;
	for (ring = 0; ring < ktrace_layout_rings(copy->rings.layout); ring++) {
		struct cursor *cursor;

		if (!heads[ring].commit)
			continue;
		cursor = get_cursor(copy, ring);
		if (!cursor)
			return -ENOMEM;
		ktrace_ring_skip(&copy->rings, ring, &cursor->cursor);
	}
	return 0;
}

/* On a spare ring, a writer can be preempted between reading the clock and committing. */
static void watch_claim(struct ktrace_producer_copy *copy, struct cursor *cursor,
			const struct ktrace_head *head)
{
	struct ktrace_copy_shared *shared = copy->shared;

	if (!head->claim || copy->view.entry.info.flags & KTRACE_PRODUCER_DEAD)
		cursor->claimed_after = 0;
	else if (!cursor->claimed_after || head->commit != cursor->commit)
		cursor->claimed_after = shared->before;
	if (cursor->claimed_after && shared->now - cursor->claimed_after < MAX_HOLD_NS)
		shared->hold = ktrace_min(shared->hold, cursor->claimed_after);
	cursor->commit = head->commit;
}

/* Returns how many rings have new records, or -ENOMEM. */
static int measure_backlog(struct ktrace_producer_copy *copy, const struct ktrace_head *heads)
{
	const struct ktrace_layout *layout = copy->rings.layout;
	int count = 0;
	__u32 ring;

	copy->is_claimed = false;
	for (ring = 0; ring < ktrace_layout_rings(layout); ring++) {
		struct cursor *cursor;
		double fill;

		if (!heads[ring].commit && !heads[ring].claim)
			continue;
		cursor = get_cursor(copy, ring);
		if (!cursor)
			return -ENOMEM;
		watch_claim(copy, cursor, &heads[ring]);
		copy->is_claimed |= heads[ring].claim != 0;
		fill = (double)ktrace_ring_backlog(&cursor->cursor, heads[ring].commit) * 8 /
		       layout->block_size / (ktrace_layout_blocks(layout, ring) - 2);
		count += fill > 0;
		if (fill > copy->shared->fill)
			copy->shared->fill = fill;
	}
	return count;
}

/* The hooks share the header's count. While one spare ring has never been used, it is all theirs. */
static bool has_unused_spare(struct ktrace_producer_copy *copy)
{
	const struct ktrace_layout *layout = copy->rings.layout;
	const struct ktrace_head *heads = read_heads(copy);
	__u32 ring;

	for (ring = layout->cpu_rings; heads && ring < ktrace_layout_rings(layout); ring++) {
		if (!heads[ring].commit && !heads[ring].claim)
			return true;
	}
	return false;
}

/* Sends what @count has gained on @sent, and adds that to @total. */
static int copy_loss(struct ktrace_producer_copy *copy, __u32 ring, __u64 count, __u64 time,
		     __u64 *sent, __u64 *total)
{
	struct ktrace_item_piece piece = {
		.ring = ring,
		.cpu = -1,
		.sequence = count,
		.lost = count - *sent,
		.time = time,
	};

	*sent = count;
	if (!piece.lost || piece.lost > INT64_MAX)
		return 0;
	if (ring == KTRACE_PIECE_NO_RING && has_unused_spare(copy))
		copy->shared->too_deep += piece.lost;
	*total += piece.lost;
	return take_piece(&copy->rings, &piece, NULL);
}

/*
 * Names are sent after the commit words are read, so that a trace that is cut anywhere has them, and
 * again at the end, since a ring that was overtaken is copied up to a later commit word.
 */
int ktrace_producer_copy_update(struct ktrace_producer_copy *copy, bool is_quiet)
{
	const struct ktrace_head *heads = read_heads(copy);
	int error = heads ? measure_backlog(copy, heads) : -ENOMEM;
	struct ktrace_header header;
	bool overtaken = false;
	__u32 ring;

	/*
	 * A record finds no ring only while another thread is writing to one, and a cap holds one
	 * back only within a second of the last that it let through.
	 */
	if (error < 0 || (!error && is_quiet && !copy->is_claimed))
		return error;
	read_losses(copy, &header);
	if (!error && header.unclaimed == copy->unclaimed && header.capped == copy->capped)
		return 0;
	error = ktrace_producer_copy_send_names(copy);
	for (ring = 0; !error && ring < ktrace_layout_rings(copy->rings.layout); ring++) {
		struct cursor *cursor = heads[ring].commit ? ktrace_map_get(&copy->cursors, ring) :
							     NULL;

		if (!cursor || !ktrace_ring_backlog(&cursor->cursor, cursor->commit))
			continue;
		error = ktrace_ring_copy(&copy->rings, ring, &cursor->cursor, cursor->commit);
		overtaken |= ktrace_ring_backlog(&cursor->cursor, cursor->commit) != 0;
	}
	if (!error && overtaken)
		error = ktrace_producer_copy_send_names(copy);
	if (!error)
		error = copy_loss(copy, KTRACE_PIECE_NO_RING, header.unclaimed,
				  header.unclaimed_time, &copy->unclaimed,
				  &copy->shared->unclaimed);
	if (!error)
		error = copy_loss(copy, KTRACE_PIECE_RATE_CAP, header.capped, header.capped_time,
				  &copy->capped, &copy->shared->capped);
	return error;
}

void ktrace_producer_copy_clear(struct ktrace_producer_copy *copy)
{
	ktrace_map_clear(&copy->cursors, free);
	ktrace_map_clear(&copy->named, NULL);
	ktrace_buffer_clear(&copy->objects);
	ktrace_buffer_clear(&copy->schemas.flags);
	ktrace_buffer_clear(&copy->identities.flags);
}
