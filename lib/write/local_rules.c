// SPDX-License-Identifier: MIT
/* Keeping the rules without the module. common/dir.h has the protocol. */
#include <sched.h>
#include <sys/mman.h>

#include "common/dir.h"
#include "common/host.h"
#include "local.h"

/* A tool that was stopped or killed in the middle of a change must not hang the program. */
#define MAX_TRIES 1000
#define MAX_ROUNDS 8

/* Private copies of the shared lists, and the tools' rules as they stood at attach. */
static struct ktrace_rules own, tool, inherited;

/* What is known of one producer's KTRACE_AREA_OWN_RULES. */
static struct {
	__u64 producer;
	__u32 sequence; /* at which .own was a copy of it; odd for never */
	__u64 backed;
} own_area;

int ktrace_local_rules_setup(void)
{
	const size_t room = KTRACE_MAX_RULE_BYTES;
	char *memory;

	if (own.data)
		return 0;
	memory = mmap(NULL, 3 * room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return -errno;
	own = (struct ktrace_rules){ .data = memory, .room = room };
	tool = (struct ktrace_rules){ .data = memory + room, .room = room };
	inherited = (struct ktrace_rules){ .data = memory + 2 * room, .room = room };
	return 0;
}

void ktrace_local_inherit_rules(int dir, const struct ktrace_header *header)
{
	int err;

	inherited.bytes = 0;
	err = ktrace_dir_collect_rules(dir, header, &inherited);
	if (err)
		ktrace_warn("some of the trace directory's rules cannot be used: %s",
			    strerror(-err));
}

static void relax(void)
{
	if (!ktrace_load(&ktrace_quiet))
		sched_yield();
}

/* Copies a shared list. Returns its sequence, which is odd if it did not hold still. */
static __u32 try_copy(int area, struct ktrace_rules *rules)
{
	const struct ktrace_rule_list *list = ktrace_area(area);
	/* The two loads pair with the two stores in publish_own(), and a tool's. */
	__u32 sequence = __atomic_load_n(&list->sequence, __ATOMIC_ACQUIRE);

	if (sequence % 2 == 0) {
		rules->bytes = ktrace_min(ktrace_load(&list->bytes), rules->room);
		memcpy(rules->data, list + 1, rules->bytes);
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (ktrace_load(&list->sequence) == sequence && !ktrace_rules_check(rules))
			return sequence;
	}
	rules->bytes = 0;
	return 1;
}

__u32 ktrace_copy_rules(int area, struct ktrace_rules *rules)
{
	int tries;

	for (tries = 0; tries < MAX_TRIES; tries++, relax()) {
		__u32 sequence = try_copy(area, rules);

		if (sequence % 2 == 0)
			return sequence;
	}
	return 1;
}

static void copy_inherited(struct ktrace_rules *rules)
{
	if (!inherited.bytes)
		return;
	rules->bytes = ktrace_min(inherited.bytes, rules->room);
	memcpy(rules->data, inherited.data, rules->bytes);
}

void ktrace_copy_tool_rules(struct ktrace_rules *rules)
{
	if (ktrace_copy_rules(KTRACE_AREA_TOOL_RULES, rules) < 2)
		copy_inherited(rules);
}

bool ktrace_try_copy_both_rules(struct ktrace_rules *own_copy, struct ktrace_rules *tool_copy)
{
	__u32 sequence = try_copy(KTRACE_AREA_TOOL_RULES, tool_copy);

	if (!sequence)
		copy_inherited(tool_copy);
	return sequence % 2 == 0 && try_copy(KTRACE_AREA_OWN_RULES, own_copy) % 2 == 0;
}

static __u32 sequence_of(int area)
{
	const struct ktrace_rule_list *list = ktrace_area(area);

	return __atomic_load_n(&list->sequence, __ATOMIC_ACQUIRE);
}

static bool has_moved(int area, __u32 sequence)
{
	return sequence % 2 == 0 && sequence_of(area) != sequence;
}

/* Brings the private copy of the program's own rules up to date, and returns its sequence. */
static __u32 refresh_own(void)
{
	if (own_area.producer != ktrace_producer.id) {
		own_area.producer = ktrace_producer.id;
		own_area.sequence = 1;
		own_area.backed = 0;
	}
	if (own_area.sequence % 2 || own_area.sequence != sequence_of(KTRACE_AREA_OWN_RULES))
		own_area.sequence = ktrace_copy_rules(KTRACE_AREA_OWN_RULES, &own);
	return own_area.sequence;
}

/* Sets the states from ID @first on. Both fences pair with the other side's, in a tool or a fork. */
void ktrace_local_switch(__u32 first)
{
	int round;

	for (round = 0; round < MAX_ROUNDS; round++) {
		__u32 own_sequence, tool_sequence;

		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		own_sequence = refresh_own();
		tool_sequence = ktrace_copy_rules(KTRACE_AREA_TOOL_RULES, &tool);
		ktrace_local_set_states(first, &own, tool_sequence < 2 ? &inherited : &tool);
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		if (!has_moved(KTRACE_AREA_OWN_RULES, own_sequence) &&
		    !has_moved(KTRACE_AREA_TOOL_RULES, tool_sequence))
			return;
	}
}

static int publish_own(__u32 unchanged)
{
	struct ktrace_rule_list *list = ktrace_area(KTRACE_AREA_OWN_RULES);
	__u32 sequence = ktrace_load(&list->sequence) | 1;

	if (!ktrace_local_back_ahead(KTRACE_AREA_OWN_RULES, sizeof(*list) + own.bytes,
				     &own_area.backed))
		return -ENOSPC;
	ktrace_store(&list->sequence, sequence);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	memcpy((char *)(list + 1) + unchanged, (char *)own.data + unchanged, own.bytes - unchanged);
	ktrace_store(&list->bytes, own.bytes);
	__atomic_store_n(&list->sequence, sequence + 1, __ATOMIC_RELEASE);
	own_area.sequence = sequence + 1;
	return 0;
}

/* Against the other processes of this producer. One that holds it for a second has died with it. */
static void lock_own_rules(void)
{
	__u64 deadline = ktrace_host_time(CLOCK_MONOTONIC_COARSE) + 1000000000;

	while (__atomic_exchange_n(&ktrace_producer.header->rules_lock, 1, __ATOMIC_ACQUIRE) &&
	       ktrace_host_time(CLOCK_MONOTONIC_COARSE) < deadline)
		relax();
}

int ktrace_local_add_rules(const struct ktrace_rules *rules, bool startup)
{
	/* Read before the stamp is taken: while it stands, all of the tools' rules are older. */
	__u32 tool_sequence = sequence_of(KTRACE_AREA_TOOL_RULES);
	int err;

	lock_own_rules();
	refresh_own();
	own_area.sequence = 1;
	err = ktrace_rule_list_add(&own, rules, startup ? 0 : ktrace_host_time(CLOCK_MONOTONIC));
	if (err >= 0)
		err = publish_own(err);
	__atomic_store_n(&ktrace_producer.header->rules_lock, 0, __ATOMIC_RELEASE);
	if (err)
		return err;

	/* The newest rule wins, so the older ones need no look unless somebody else interferes. */
	if (!startup && tool_sequence % 2 == 0) {
		ktrace_local_apply_newest(rules);
		/* As in ktrace_local_switch(). */
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		if (!has_moved(KTRACE_AREA_OWN_RULES, own_area.sequence) &&
		    !has_moved(KTRACE_AREA_TOOL_RULES, tool_sequence))
			return 0;
	}
	ktrace_local_switch(KTRACE_ID_FIRST);
	return 0;
}
