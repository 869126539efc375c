// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "tap.h"

/* A claim that lasts longer than this is a dead or a stopped thread's. */
#define MAX_HOLD_NS 1000000000

struct lane {
	struct ktrace_ring_cursor cursor;
	__u64 commit; /* as last seen */
	__u64 claimed_after; /* the last look that found no writer midway, or 0 while none is */
};

/* The fences pair with the writer's stores: contents before the commit word, in both directions. */
static void read_memory(struct ktrace_ring_reader *rings, void *to, size_t size, __u64 offset)
{
	struct ktrace_tap *tap = (struct ktrace_tap *)rings;
	int error;

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	error = ktrace_view_read(&tap->view, to, size, offset);
	if (error == -ENODATA) {
		memset(to, 0, size);
		ktrace_view_read(&tap->view, to, size, offset);
	} else if (error) {
		memset(to, 0, size);
	}
	tap->error = tap->error ?: error;
}

static int take_piece(struct ktrace_ring_reader *rings, struct ktrace_item_piece *piece,
		      const __u64 *words)
{
	struct ktrace_tap *tap = (struct ktrace_tap *)rings;
	int error = ktrace_tap_send_symbols(tap, words, piece->words);

	if (error)
		return error;
	piece->producer = tap->number;
	tap->shared->events += piece->count;
	tap->shared->lost += piece->lost;
	return ktrace_sink_put(tap->shared->sink, PIECE, piece, words, piece->words * 8U);
}

void ktrace_tap_init(struct ktrace_tap *tap, struct ktrace_tap_shared *shared)
{
	tap->shared = shared;
	tap->rings = (struct ktrace_ring_reader){
		.layout = &tap->view.entry.info.layout,
		.read = read_memory,
		.take = take_piece,
		.buffer = shared->buffer,
		.room = sizeof(shared->buffer),
	};
}

static struct lane *get_lane(struct ktrace_tap *tap, __u32 ring)
{
	struct lane *lane = ktrace_map_get(&tap->lanes, ring);

	if (lane)
		return lane;
	lane = calloc(1, sizeof(*lane));
	if (lane && ktrace_map_set(&tap->lanes, ring, lane)) {
		free(lane);
		return NULL;
	}
	return lane;
}

static const struct ktrace_head *read_heads(struct ktrace_tap *tap)
{
	const struct ktrace_layout *layout = tap->rings.layout;
	size_t size = ktrace_layout_rings(layout) * sizeof(struct ktrace_head);
	struct ktrace_head *heads = ktrace_buffer_reserve(&tap->shared->heads, size);

	if (heads)
		read_memory(&tap->rings, heads, size, layout->areas[KTRACE_AREA_HEADS].offset);
	return heads;
}

struct unclaimed {
	__u64 count;
	__u64 time;
};

static struct unclaimed read_unclaimed(struct ktrace_tap *tap)
{
	struct unclaimed unclaimed;

	read_memory(&tap->rings, &unclaimed, sizeof(unclaimed),
		    offsetof(struct ktrace_header, unclaimed));
	return unclaimed;
}

int ktrace_tap_skip(struct ktrace_tap *tap)
{
	const struct ktrace_head *heads = read_heads(tap);
	__u32 ring;

	if (!heads)
		return -ENOMEM;
	tap->unclaimed = read_unclaimed(tap).count;
	for (ring = 0; ring < ktrace_layout_rings(tap->rings.layout); ring++) {
		struct lane *lane;

		if (!heads[ring].commit)
			continue;
		lane = get_lane(tap, ring);
		if (!lane)
			return -ENOMEM;
		ktrace_ring_skip(&tap->rings, ring, &lane->cursor);
	}
	return 0;
}

/* On a spare ring, a writer can be preempted between reading the clock and committing. */
static void watch_claim(struct ktrace_tap *tap, struct lane *lane, const struct ktrace_head *head)
{
	struct ktrace_tap_shared *shared = tap->shared;

	if (!head->claim || tap->view.entry.info.flags & KTRACE_PRODUCER_DEAD)
		lane->claimed_after = 0;
	else if (!lane->claimed_after || head->commit != lane->commit)
		lane->claimed_after = shared->before;
	if (lane->claimed_after && shared->now - lane->claimed_after < MAX_HOLD_NS)
		shared->hold = ktrace_min(shared->hold, lane->claimed_after);
	lane->commit = head->commit;
}

/* Returns how many rings have new records, or -ENOMEM. */
static int survey(struct ktrace_tap *tap, const struct ktrace_head *heads)
{
	const struct ktrace_layout *layout = tap->rings.layout;
	int count = 0;
	__u32 ring;

	for (ring = 0; ring < ktrace_layout_rings(layout); ring++) {
		struct lane *lane;
		double fill;

		if (!heads[ring].commit && !heads[ring].claim)
			continue;
		lane = get_lane(tap, ring);
		if (!lane)
			return -ENOMEM;
		watch_claim(tap, lane, &heads[ring]);
		fill = (double)ktrace_ring_backlog(&lane->cursor, heads[ring].commit) * 8 /
		       layout->block_size / (ktrace_layout_blocks(layout, ring) - 2);
		count += fill > 0;
		if (fill > tap->shared->fill)
			tap->shared->fill = fill;
	}
	return count;
}

static int copy_unclaimed(struct ktrace_tap *tap, struct unclaimed unclaimed)
{
	struct ktrace_item_piece piece = {
		.ring = KTRACE_PIECE_NO_RING,
		.cpu = -1,
		.sequence = unclaimed.count,
		.lost = unclaimed.count - tap->unclaimed,
		.time = unclaimed.time,
	};

	tap->unclaimed = unclaimed.count;
	if (!piece.lost || piece.lost > INT64_MAX)
		return 0;
	tap->shared->unclaimed += piece.lost;
	return take_piece(&tap->rings, &piece, NULL);
}

/*
 * Names are sent after the commit words are read, so that a trace that is cut anywhere has them, and
 * again at the end, since a ring that was overtaken is copied up to a later commit word.
 */
int ktrace_tap_copy(struct ktrace_tap *tap)
{
	const struct ktrace_head *heads = read_heads(tap);
	struct unclaimed unclaimed = read_unclaimed(tap);
	int error = heads ? survey(tap, heads) : -ENOMEM;
	bool overtaken = false;
	__u32 ring;

	if (error < 0 || (!error && unclaimed.count == tap->unclaimed))
		return error;
	error = ktrace_tap_send_names(tap);
	for (ring = 0; !error && ring < ktrace_layout_rings(tap->rings.layout); ring++) {
		struct lane *lane = heads[ring].commit ? ktrace_map_get(&tap->lanes, ring) : NULL;

		if (!lane || !ktrace_ring_backlog(&lane->cursor, lane->commit))
			continue;
		error = ktrace_ring_copy(&tap->rings, ring, &lane->cursor, lane->commit);
		overtaken |= ktrace_ring_backlog(&lane->cursor, lane->commit) != 0;
	}
	if (!error && overtaken)
		error = ktrace_tap_send_names(tap);
	return error ?: copy_unclaimed(tap, unclaimed);
}

void ktrace_tap_clear(struct ktrace_tap *tap)
{
	ktrace_map_clear(&tap->lanes, free);
	ktrace_map_clear(&tap->named, NULL);
	ktrace_buffer_clear(&tap->objects);
	ktrace_buffer_clear(&tap->schemas.flags);
	ktrace_buffer_clear(&tap->identities.flags);
}
