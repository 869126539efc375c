// SPDX-License-Identifier: MIT
/*
 * Writing a record. Interrupts are masked meanwhile, so a CPU has its ring to itself. What cannot be
 * masked (an NMI, a fault, anything outside ring 0) finds the ring claimed, and counts as lost.
 */
#include "recorder.h"

#define RFLAGS_IF 0x200
#define TSC_AUX_CPU_MASK 0xfff /* Linux keeps the node above it */

/* Returns whether they have to be unmasked again. */
static inline bool mask_interrupts(void)
{
	unsigned long flags;
	__u16 cs;

	__asm__ volatile("mov %%cs, %0" : "=r"(cs));
	if (cs & 3)
		return false;
	__asm__ volatile("pushfq; pop %0; cli" : "=r"(flags) : : "memory");
	return flags & RFLAGS_IF;
}

static inline void unmask_interrupts(bool masked)
{
	if (masked)
		__asm__ volatile("sti" : : : "memory");
}

static inline __u32 this_cpu(const struct recorder *recorder)
{
	__u32 aux;

	if (recorder->cpu)
		return recorder->cpu();
	if (recorder->cpus == 1)
		return 0;
	__asm__ volatile("rdtscp" : "=c"(aux) : : "rax", "rdx");
	return aux & TSC_AUX_CPU_MASK;
}

static void count_drop(const struct recorder *recorder, __u32 cpu, __u32 records)
{
	struct ktrace_guest_head *head;

	if (cpu >= recorder->cpus) {
		__atomic_fetch_add(&recorder->header->strays, records, __ATOMIC_RELAXED);
		return;
	}
	head = &recorder->heads[cpu];
	__atomic_store_n(&head->dropped_after, __atomic_load_n(&head->records, __ATOMIC_RELAXED),
			 __ATOMIC_RELAXED);
	__atomic_fetch_add(&head->dropped, records, __ATOMIC_RELAXED);
}

static inline volatile __u64 *block_at(const struct recorder *recorder, __u32 cpu, __u64 commit)
{
	__u64 index = KTRACE_COMMIT_POSITION(commit) / BLOCK_WORDS & (recorder->blocks - 1);

	return recorder->rings + ((__u64)cpu * recorder->blocks + index) * BLOCK_WORDS;
}

/* Moves @commit to the start of the next block. Readers trust all blocks of a ring but one. */
static bool open_block(const struct recorder *recorder, __u32 cpu, __u64 *commit)
{
	struct ktrace_guest_head *head = &recorder->heads[cpu];
	__u64 next = KTRACE_COMMIT_POSITION(*commit) / BLOCK_WORDS + 1;

	if (recorder->flags & KTRACE_GUEST_STOP_WHEN_FULL && next == recorder->blocks - 1) {
		head->full = true;
		return false;
	}
	((volatile struct ktrace_block *)block_at(recorder, cpu, *commit))->closed = *commit;
	*commit = next * BLOCK_WORDS << KTRACE_COMMIT_COUNT_BITS;
	((volatile struct ktrace_block *)block_at(recorder, cpu, *commit))->before = head->records;
	return true;
}

static inline __u32 words_used(__u64 commit)
{
	return KTRACE_BLOCK_HEADER_WORDS + KTRACE_COMMIT_POSITION(commit) % BLOCK_WORDS;
}

static inline bool append(const struct recorder *recorder, __u32 cpu, __u64 header,
			  const uint64_t *words)
{
	struct ktrace_guest_head *head = &recorder->heads[cpu];
	__u32 size = KTRACE_RECORD_WORDS(header);
	__u64 commit = head->commit;
	volatile __u64 *record;

	if (head->full ||
	    (words_used(commit) + size > BLOCK_WORDS && !open_block(recorder, cpu, &commit)))
		return false;
	record = block_at(recorder, cpu, commit) + words_used(commit);
	record[0] = header;
	record[1] = read_tsc();
	for (__u32 i = 2; i < size; i++)
		record[i] = words[i - 2];
	__atomic_store_n(&head->records, head->records + 1, __ATOMIC_RELAXED);
	/* Pairs with a reader's load of the commit word. */
	__atomic_store_n(&head->commit, commit + ((__u64)size << KTRACE_COMMIT_COUNT_BITS) + 1,
			 __ATOMIC_RELEASE);
	return true;
}

static inline bool claim_and_append(const struct recorder *recorder, __u32 cpu, __u64 header,
				    const uint64_t *words)
{
	__u32 *claim = &recorder->heads[cpu].claim;
	bool done;

	if (__atomic_exchange_n(claim, 1, __ATOMIC_SEQ_CST))
		return false;
	/* Asked under the claim, so that a ring takes at most one record after a dump has begun. */
	done = !is_recording() || append(recorder, cpu, header, words);
	__atomic_store_n(claim, 0, __ATOMIC_RELEASE);
	return done;
}

void ktrace_guest_write(__u32 id, const uint64_t *words, __u32 count)
{
	const struct recorder *recorder = &ktrace_guest_recorder;
	__u64 header = (2 + count) | id << KTRACE_RECORD_EVENT_SHIFT;
	bool masked;
	__u32 cpu;

	if (!is_recording())
		return;
	masked = mask_interrupts();
	cpu = this_cpu(recorder);
	header |= (__u64)(recorder->task ? recorder->task() : cpu) << KTRACE_RECORD_TID_SHIFT;
	if (cpu >= recorder->cpus || !claim_and_append(recorder, cpu, header, words))
		count_drop(recorder, cpu, 1);
	unmask_interrupts(masked);
}

void ktrace_guest_count_lost(__u32 records)
{
	if (is_recording())
		count_drop(&ktrace_guest_recorder, this_cpu(&ktrace_guest_recorder), records);
}
