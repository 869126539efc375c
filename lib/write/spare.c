// SPDX-License-Identifier: MIT
/* Spare rings: a writer without a sequence claims one for a single record, and never waits. */
#include "thread.h"

/* How often a writer that finds no ring free has the claims of dead threads looked for. */
#define LOSSES_A_SEARCH 64

static struct ktrace_head *spare_heads(void)
{
	return ktrace_hot.heads + ktrace_producer.layout.cpu_rings;
}

/* Returns the ring's number among the spares, or -1. */
static int claim(void)
{
	__u32 count = ktrace_producer.layout.spare_rings;
	__u32 ring = ktrace_thread.spare % count;
	__u32 tries;

	for (tries = 0; tries < count; tries++, ring = ring + 1 < count ? ring + 1 : 0) {
		__u32 *word = &spare_heads()[ring].claim;
		__u32 nobody = 0;

		/* Pairs with the release of the claim. A full fence: the clock is read after it. */
		if (!ktrace_load(word) &&
		    __atomic_compare_exchange_n(word, &nobody, ktrace_thread.claim, false,
						__ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
			return (int)ring;
	}
	return -1;
}

static void write_record(__u64 *at, const struct ktrace_draft *draft, __u64 header)
{
	__u64 i;

	*at++ = header;
	*at++ = ktrace_clock_now();
	for (i = 0; i < draft->count; i++)
		*at++ = draft->data[i].word;
	for (i = 0; i < draft->count; i++) {
		size_t length = KTRACE_VAR_LENGTH(draft->data[i].word);

		if (!draft->data[i].data || !length)
			continue;
		at[(length - 1) / 8] = 0;
		memcpy(at, draft->data[i].data, length);
		at += (length + 7) / 8;
	}
}

/* Returns the commit word of the next block while it is empty. */
static __u64 close_block(__u64 *ring, __u64 mask, __u64 commit)
{
	__u64 start = KTRACE_COMMIT_POSITION(commit) & ~(KTRACE_BLOCK_WORDS - 1ULL);
	struct ktrace_block *old = (void *)(ring + (start & mask));
	struct ktrace_block *next = (void *)(ring + ((start + KTRACE_BLOCK_WORDS) & mask));

	/* Pairs with a reader's second load of the commit word, which must see the last commit. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	old->closed = commit;
	next->before = old->before + KTRACE_COMMIT_COUNT(commit);
	return (start + KTRACE_BLOCK_WORDS) << KTRACE_COMMIT_COUNT_BITS;
}

static void put(__u32 spare, const struct ktrace_draft *draft, __u64 header)
{
	const struct ktrace_layout *layout = &ktrace_producer.layout;
	__u64 size = (__u64)layout->spare_blocks * KTRACE_BLOCK_WORDS;
	__u64 *ring = (__u64 *)ktrace_area(KTRACE_AREA_SPARE_RINGS) + spare * size;
	struct ktrace_head *head = &spare_heads()[spare];
	__u64 commit = ktrace_load(&head->commit);
	__u64 words = KTRACE_RECORD_WORDS(header);

	ktrace_thread.spare = spare;
	if (KTRACE_COMMIT_POSITION(commit) % KTRACE_BLOCK_WORDS + words > KTRACE_BLOCK_ROOM) {
		commit = close_block(ring, size - 1, commit);
		/* Moving on lets even a single thread use the whole budget. */
		ktrace_thread.spare = spare + 1;
	}
	write_record(ring + KTRACE_BLOCK_HEADER_WORDS +
			     (KTRACE_COMMIT_POSITION(commit) & (size - 1)),
		     draft, header);
	/* Pairs with a reader's first load of the commit word. */
	__atomic_store_n(&head->commit, commit + (words << KTRACE_COMMIT_COUNT_BITS) + 1,
			 __ATOMIC_RELEASE);
	__atomic_store_n(&head->claim, 0, __ATOMIC_RELEASE);
}

bool ktrace_spare_put(const struct ktrace_draft *draft, __u64 header)
{
	struct ktrace_header *shared = ktrace_producer.header;
	int spare = claim();

	if (spare < 0 && !ktrace_thread.losses_to_search--) {
		ktrace_thread.losses_to_search = LOSSES_A_SEARCH;
		ktrace_producer.store->free_dead_claims();
		spare = claim();
	}
	if (spare < 0) {
		ktrace_store(&shared->unclaimed_time, ktrace_clock_now());
		__atomic_fetch_add(&shared->unclaimed, 1, __ATOMIC_RELEASE);
		return false;
	}
	put(spare, draft, header);
	return true;
}
