// SPDX-License-Identifier: MIT
#include <time.h>

#include "arch.h"

__thread struct ktrace_thread ktrace_thread = {
	.identity = KTRACE_NO_GENERATION,
	.next_serial = KTRACE_SERIAL_GUARD,
	.no_rseq = { .cpu_id = UINT32_MAX },
};

/* Inherited by a child, which therefore never takes a generation that its threads have seen. */
static unsigned int generations;

/* For threads that cannot be asked. */
static char process_comm[16];

/* glibc and musl build a thread's clock ID from the tid that they keep, with no system call. */
__u32 ktrace_tid_of(pthread_t thread)
{
	clockid_t clock = -1;

	pthread_getcpuclockid(thread, &clock);
	return ~(__u32)clock >> 3;
}

/* After a change of producer, every thread introduces itself again. */
void ktrace_threads_reset(void)
{
	memcpy(process_comm, ktrace_producer.header->info.comm, sizeof(process_comm) - 1);
	memset(ktrace_fork_page->identities, 0, sizeof(ktrace_fork_page->identities));
	ktrace_store(&ktrace_fork_page->pid, ktrace_producer.pid);
	ktrace_store(&ktrace_fork_page->first_identity, 0);
	ktrace_store(&ktrace_fork_page->generation, 0);
}

static __u16 current_generation(void)
{
	__u16 generation = ktrace_load(&ktrace_fork_page->generation);
	__u16 fresh;

	if (generation)
		return generation;
	fresh = 1 +
		__atomic_fetch_add(&generations, 1, __ATOMIC_RELAXED) % (KTRACE_NO_GENERATION - 1);
	if (__atomic_compare_exchange_n(&ktrace_fork_page->generation, &generation, fresh, false,
					__ATOMIC_RELAXED, __ATOMIC_RELAXED))
		return fresh;
	return generation;
}

static __u16 *slot_for(const char *comm)
{
	return &ktrace_fork_page->identities[ktrace_schema_hash(comm, 16) % KTRACE_NAME_SLOTS];
}

/* Returns 0 if there is no room. */
static __u32 add_identity(const struct ktrace_who *who)
{
	struct ktrace_identity *identities = ktrace_area(KTRACE_AREA_IDENTITIES);
	__u32 *count = &ktrace_producer.header->nr_identities;
	__u32 index = KTRACE_MAX_IDENTITIES;

	/* A process keeps back room for others' first entries, which say what their pids are. */
	if (ktrace_load(count) <
	    KTRACE_MAX_IDENTITIES - (ktrace_load(&ktrace_fork_page->first_identity) ?
					     KTRACE_MAX_IDENTITIES / 4 :
					     1))
		index = __atomic_add_fetch(count, 1, __ATOMIC_RELAXED);
	if (!index || index >= KTRACE_MAX_IDENTITIES ||
	    !ktrace_producer.store->back(KTRACE_AREA_IDENTITIES, index * sizeof(*identities),
					 sizeof(*identities))) {
		ktrace_notice(KTRACE_NOTICE_IDENTITIES_FULL);
		return 0;
	}
	memcpy(identities[index].comm, who->comm, sizeof(who->comm));
	/* Pairs with a reader that finds a pid and then trusts the name. */
	__atomic_store_n(&identities[index].pid, who->pid, __ATOMIC_RELEASE);
	return index;
}

/* Threads that share a name share an entry, so that no number of them runs the table out. */
static __u32 find_identity(const struct ktrace_who *who)
{
	const struct ktrace_identity *identities = ktrace_area(KTRACE_AREA_IDENTITIES);
	__u16 *slot = slot_for(who->comm);
	__u32 index = __atomic_load_n(slot, __ATOMIC_ACQUIRE);

	if (!who->pid)
		return 0;
	if (index && identities[index].pid == who->pid &&
	    !memcmp(identities[index].comm, who->comm, sizeof(who->comm)))
		return index;
	index = add_identity(who);
	if (!index)
		return ktrace_load(&ktrace_fork_page->first_identity);
	__atomic_store_n(slot, index, __ATOMIC_RELEASE);
	if (!ktrace_load(&ktrace_fork_page->first_identity))
		ktrace_store(&ktrace_fork_page->first_identity, index);
	return index;
}

static void identify(struct ktrace_who *who)
{
	if (!ktrace_producer.store->identify(who)) {
		ktrace_store(&ktrace_fork_page->pid, who->pid);
		return;
	}
	who->pid = ktrace_load(&ktrace_fork_page->pid);
	who->tid = ktrace_tid_of(pthread_self());
	who->foreign = true;
	memcpy(who->comm, process_comm, sizeof(who->comm));
	/* A thread that the store has placed before keeps that tid, which is the better one. */
	if ((__u16)ktrace_thread.identity == ktrace_load(&ktrace_fork_page->generation))
		who->tid = KTRACE_RECORD_TID(ktrace_thread.identity);
}

/* Both a thread and whoever renames it store their part and then come here, so one sees the other's. */
static void take_new_name(struct ktrace_thread *thread)
{
	const __u64 tid_bits = ~0ULL << KTRACE_RECORD_TID_SHIFT;
	__u64 identity, renamed;

	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	identity = ktrace_load(&thread->identity);
	renamed = ktrace_load(&thread->renamed);
	if ((__u16)renamed == (__u16)identity && !ktrace_load(&thread->has_own_name))
		__atomic_compare_exchange_n(&thread->identity, &identity,
					    (identity & tid_bits) | renamed, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void ktrace_thread_rename(pthread_t thread, const char *name)
{
	/* Initial-exec storage lies at the same distance from each thread's descriptor. */
	struct ktrace_thread *other =
		(void *)((uintptr_t)&ktrace_thread - (uintptr_t)pthread_self() + (uintptr_t)thread);
	__u16 generation = ktrace_thread_identity();
	struct ktrace_who who = { .pid = ktrace_load(&ktrace_fork_page->pid) };

	memcpy(who.comm, name, strnlen(name, sizeof(who.comm) - 1));
	ktrace_store(&other->renamed,
		     (__u64)find_identity(&who) << KTRACE_RECORD_IDENTITY_SHIFT | generation);
	take_new_name(other);
}

/*
 * Settles the caller's identity, under @name or else the kernel's name for it. The generation is read
 * first and stored last, so a fork in between leaves the result stale rather than wrong.
 */
__u64 ktrace_thread_introduce(const char *name)
{
	__u64 identity = current_generation();
	struct ktrace_who who = { 0 };

	/* The kernel's name is about to be asked for. A jail has only what was noted. */
	if (!ktrace_load(&ktrace_quiet))
		ktrace_store(&ktrace_thread.renamed, 0);
	ktrace_store(&ktrace_thread.has_own_name, name != NULL);
	identify(&who);
	if (name) {
		memset(who.comm, 0, sizeof(who.comm));
		memcpy(who.comm, name, strnlen(name, sizeof(who.comm) - 1));
	}
	identity |= (__u64)find_identity(&who) << KTRACE_RECORD_IDENTITY_SHIFT |
		    (__u64)who.tid << KTRACE_RECORD_TID_SHIFT;
	ktrace_thread.claim = who.tid | (who.foreign ? KTRACE_CLAIM_FOREIGN : 0);
	/* The rings that can be kept come first. */
	ktrace_thread.spare = KTRACE_KEEPS_RINGS ? 0 : who.tid;
	if ((__u16)ktrace_thread.identity != (__u16)identity)
		ktrace_thread.next_serial = KTRACE_SERIAL_GUARD;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	ktrace_store(&ktrace_thread.identity, identity);
	take_new_name(&ktrace_thread);
	return ktrace_load(&ktrace_thread.identity);
}

__u64 ktrace_thread_serial(void)
{
	__u64 serial = ktrace_arch_increment(&ktrace_thread.next_serial);

	if (ktrace_likely(!(serial & KTRACE_SERIAL_GUARD)))
		return serial;
	serial = __atomic_fetch_add(&ktrace_producer.header->span_batches, 1, __ATOMIC_RELAXED);
	serial = KTRACE_SPAN_SERIAL(serial * 2 * KTRACE_SERIAL_GUARD);
	ktrace_store(&ktrace_thread.next_serial, serial + 1);
	return serial;
}
