// SPDX-License-Identifier: MIT
/*
 * Rate caps. A capped site may record a second's worth at once, and after that as its rate allows. What
 * it holds back is counted in the producer's header, where readers find it even after a kill.
 *
 * All of this is async-signal-safe, and makes no system call.
 */
#include "common/host.h"
#include "site.h"

#define SECOND_NS 1000000000U
#define FLOW_SLOT_BITS 12

/*
 * A flow's steps and end are at other sites than its begin, so they look up what became of that. Each
 * table holds 1 + the IDs of open flows, by a hash. A flow that has lost its slot is capped site by site.
 */
static __u64 kept_flows[1 << FLOW_SLOT_BITS], held_flows[1 << FLOW_SLOT_BITS];

static bool take_turn(const struct ktrace_site *site)
{
	struct ktrace_cap *cap = ktrace_cap_of(ktrace_site_event(site));
	__u32 rate = ktrace_load(&cap->rate);
	__u64 due = ktrace_load(&cap->due);
	__u64 interval, now, next;

	if (!rate)
		return true;
	interval = (SECOND_NS - 1) / rate + 1;
	do {
		now = ktrace_host_time(CLOCK_MONOTONIC_COARSE);
		next = ktrace_max(due, now) + interval;
		if (next - now > interval * rate)
			return false;
	} while (!__atomic_compare_exchange_n(&cap->due, &due, next, false, __ATOMIC_RELAXED,
					      __ATOMIC_RELAXED));
	return true;
}

static bool take_flow(__u64 *slot, __u64 key)
{
	return ktrace_load(slot) == key &&
	       __atomic_compare_exchange_n(slot, &key, 0, false, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED);
}

/* Whatever hands a flow to another thread also orders these accesses. */
static bool admits_flow(const struct ktrace_site *site, __u64 flow)
{
	__u32 slot = flow * 0x9e3779b97f4a7c15ULL >> (64 - FLOW_SLOT_BITS);
	__u64 *kept = &kept_flows[slot], *held = &held_flows[slot], key = flow + 1;
	bool admitted;

	/* This one ID looks like an empty slot. */
	if (!key)
		return take_turn(site);
	if (site->kind == KTRACE_SITE_FLOW_STEP)
		return ktrace_load(held) != key && take_turn(site);
	if (site->kind == KTRACE_SITE_FLOW_END)
		return take_flow(kept, key) || (!take_flow(held, key) && take_turn(site));
	admitted = take_turn(site);
	take_flow(admitted ? held : kept, key);
	ktrace_store(admitted ? kept : held, key);
	return admitted;
}

bool ktrace_cap_admits(const struct ktrace_site *site, const uint64_t *words)
{
	struct ktrace_header *header = ktrace_producer.header;

	/* The function hooks' one site stands for all functions, and mostly writes by itself. */
	if (site->kind >= KTRACE_KIND_CALL)
		return true;
	if (site->kind >= KTRACE_SITE_FLOW_BEGIN ? admits_flow(site, words[0]) : take_turn(site))
		return true;
	ktrace_store(&header->capped_time, ktrace_clock_now());
	/* A span's end is missing too. The release pairs with a reader's load of the count. */
	__atomic_fetch_add(&header->capped, site->kind == KTRACE_SITE_BEGIN ? 2 : 1,
			   __ATOMIC_RELEASE);
	return false;
}
