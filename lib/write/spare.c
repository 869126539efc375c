// SPDX-License-Identifier: MIT
/* Spare rings: a writer without a sequence claims one for a record or a block, and never waits. */
#include "thread.h"

/* How often a writer that finds no ring free has the claims of dead threads looked for. */
#define LOSSES_A_SEARCH 64

static struct ktrace_head *spare_heads(void)
{
	return ktrace_hot.heads + ktrace_producer.layout.cpu_rings;
}

/* The last quarter is never kept, so that threads which sleep on their claims cannot take all. */
static __u32 keepable_rings(void)
{
	return KTRACE_KEEPS_RINGS ? ktrace_producer.layout.spare_rings * 3 / 4 : 0;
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

/* Within one tick of a coarse clock, the ring's last writer may have counted on ahead of it. */
static __u64 next_time(struct ktrace_head *head)
{
	head->time = ktrace_max(ktrace_clock_now(), head->time);
	ktrace_thread.last_time = head->time;
	return head->time;
}

static void write_record(__u64 *at, const struct ktrace_draft *draft, __u64 header, __u64 time)
{
	__u64 i;

	*at++ = header;
	*at++ = time;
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

/* Where the word at @commit's position lies, past its block's header. */
static __u64 *address_of(__u32 spare, __u64 commit)
{
	__u64 size = (__u64)ktrace_producer.layout.spare_blocks * KTRACE_BLOCK_WORDS;

	return (__u64 *)ktrace_area(KTRACE_AREA_SPARE_RINGS) + spare * size +
	       KTRACE_BLOCK_HEADER_WORDS + (KTRACE_COMMIT_POSITION(commit) & (size - 1));
}

/* Returns the new commit word, and chooses the ring to try next. */
static __u64 put(__u32 spare, const struct ktrace_draft *draft, __u64 header)
{
	__u64 size = (__u64)ktrace_producer.layout.spare_blocks * KTRACE_BLOCK_WORDS;
	struct ktrace_head *head = &spare_heads()[spare];
	__u64 commit = ktrace_load(&head->commit);
	__u64 words = KTRACE_RECORD_WORDS(header);

	ktrace_thread.spare = spare;
	if (KTRACE_COMMIT_POSITION(commit) % KTRACE_BLOCK_WORDS + words > KTRACE_BLOCK_ROOM) {
		commit = close_block(address_of(spare, 0) - KTRACE_BLOCK_HEADER_WORDS, size - 1,
				     commit);
		/* Moving on lets even a single thread use the whole budget. */
		ktrace_thread.spare = keepable_rings() && spare + 1 >= keepable_rings() ? 0 :
											  spare + 1;
	}
	write_record(address_of(spare, commit), draft, header, next_time(head));
	commit += (words << KTRACE_COMMIT_COUNT_BITS) + 1;
	/* Pairs with a reader's first load of the commit word. */
	__atomic_store_n(&head->commit, commit, __ATOMIC_RELEASE);
	return commit;
}

static void release(__u32 spare)
{
	__atomic_store_n(&spare_heads()[spare].claim, 0, __ATOMIC_RELEASE);
}

/* As claim(), but it counts a record as lost if there is no ring. */
static int claim_or_lose(void)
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
	}
	return spare;
}

static pthread_key_t exit_key;
static bool has_exit_key;

/* Takes the kept ring out of @kept, still claimed. Returns its number, or -1. */
static int take_kept(struct ktrace_kept_ring *kept)
{
	const struct ktrace_head *head = kept->head;
	__u16 generation = kept->generation;

	kept->head = NULL;
	kept->generation = 0;
	if (!head || generation != ktrace_load(&ktrace_fork_page->generation))
		return -1;
	return (int)(head - spare_heads());
}

/* The thread stays busy, so that a later destructor's records keep no ring. */
static void release_at_exit(void *argument)
{
	struct ktrace_kept_ring *kept = argument;
	int spare;

	kept->is_busy = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	spare = take_kept(kept);
	if (spare >= 0)
		release(spare);
}

void ktrace_spares_setup(void)
{
	if (KTRACE_KEEPS_RINGS && !has_exit_key)
		has_exit_key = !pthread_key_create(&exit_key, release_at_exit);
}

static bool put_and_keep(struct ktrace_kept_ring *kept, const struct ktrace_draft *draft,
			 __u64 header)
{
	__u16 generation = ktrace_load(&ktrace_thread.identity);
	int spare = take_kept(kept);

	if (spare < 0)
		spare = claim_or_lose();
	if (spare < 0)
		return false;
	kept->commit = put(spare, draft, header);
	if (ktrace_thread.spare != (__u32)spare || (__u32)spare >= keepable_rings()) {
		release(spare);
		return true;
	}
	kept->head = &spare_heads()[spare];
	kept->records = address_of(spare, kept->commit) -
			KTRACE_COMMIT_POSITION(kept->commit) % KTRACE_BLOCK_WORDS;
	kept->generation = generation;
	/* In musl this only stores the pointer. */
	pthread_setspecific(exit_key, kept);
	return true;
}

bool ktrace_spare_put(const struct ktrace_draft *draft, __u64 header)
{
	bool recorded;
	int spare;

	if (KTRACE_KEEPS_RINGS && has_exit_key && !ktrace_thread.kept.is_busy) {
		ktrace_thread.kept.is_busy = true;
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		recorded = put_and_keep(&ktrace_thread.kept, draft, header);
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		ktrace_thread.kept.is_busy = false;
		return recorded;
	}
	spare = claim_or_lose();
	if (spare < 0)
		return false;
	put(spare, draft, header);
	release(spare);
	return true;
}
