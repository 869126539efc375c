// SPDX-License-Identifier: MIT
/* Keeping rules and setting states without the module. common/dir.h has the protocol. */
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

/* Copies a shared list. Returns its sequence, which is odd if it would not hold still. */
__u32 ktrace_copy_rules(int area, struct ktrace_rules *rules)
{
	const struct ktrace_rule_list *list = ktrace_area(area);
	int tries;

	for (tries = 0; tries < MAX_TRIES; tries++, relax()) {
		/* The two loads pair with the two stores in publish(), and a tool's. */
		__u32 sequence = __atomic_load_n(&list->sequence, __ATOMIC_ACQUIRE);

		if (sequence % 2)
			continue;
		rules->bytes = ktrace_min(ktrace_load(&list->bytes), rules->room);
		memcpy(rules->data, list + 1, rules->bytes);
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (ktrace_load(&list->sequence) == sequence && !ktrace_rules_check(rules))
			return sequence;
	}
	rules->bytes = 0;
	return 1;
}

void ktrace_copy_tool_rules(struct ktrace_rules *rules)
{
	if (ktrace_copy_rules(KTRACE_AREA_TOOL_RULES, rules) >= 2 || !inherited.bytes)
		return;
	rules->bytes = ktrace_min(inherited.bytes, rules->room);
	memcpy(rules->data, inherited.data, rules->bytes);
}

static bool describe(struct ktrace_switchboard *board, __u32 id, struct ktrace_desc *desc)
{
	const struct ktrace_schema *schema;
	size_t room = ktrace_find_schema(id, &schema);

	(void)board;
	return room && ktrace_schema_peek(desc, schema, room);
}

static bool get(struct ktrace_switchboard *board, __u32 id)
{
	(void)board;
	return ktrace_load((__u8 *)ktrace_area(KTRACE_AREA_STATES) + id);
}

static void set(struct ktrace_switchboard *board, __u32 id, bool on, const __u8 *vcpus)
{
	__u8 *map = vcpus ? ktrace_vcpu_map(id) : NULL;

	(void)board;
	if (map)
		memcpy(map, vcpus, KTRACE_VCPU_MAP_BYTES);
	__atomic_store_n((__u8 *)ktrace_area(KTRACE_AREA_STATES) + id, on, __ATOMIC_RELEASE);
}

/* The gates below ID .seen, remembered so that adding sites one by one is not quadratic. */
static struct {
	__u64 producer;
	__u32 seen;
	__u32 count;
	__u16 ids[KTRACE_MAX_EVENTS];
} gates;

static void note_gates(__u32 end)
{
	if (gates.producer != ktrace_producer.id) {
		gates.producer = ktrace_producer.id;
		gates.seen = KTRACE_ID_FIRST;
		gates.count = 0;
	}
	for (; gates.seen < end; gates.seen++) {
		const struct ktrace_schema *schema;

		if (ktrace_find_schema(gates.seen, &schema) && schema->kind == KTRACE_KIND_GATE)
			gates.ids[gates.count++] = gates.seen;
	}
}

/* Whether an event from ID @first on is in gate @id's category, and not in the gate's state. */
static bool upsets_gate(struct ktrace_switchboard *board, __u32 id, __u32 first)
{
	struct ktrace_desc gate, desc;

	if (!ktrace_describe_id(id, &gate))
		return false;
	for (; first < board->end; first++) {
		if (get(board, first) != get(board, id) && ktrace_describe_id(first, &desc) &&
		    !strcmp(desc.category, gate.category))
			return true;
	}
	return false;
}

static void switch_from(__u32 first, const struct ktrace_rules *theirs)
{
	struct ktrace_switchboard board = { ktrace_end_of_ids(), describe, set, get };
	__u32 i;

	ktrace_rules_switch(&board, &own, theirs, first);
	note_gates(first);
	for (i = 0; i < gates.count && gates.ids[i] < first; i++) {
		if (upsets_gate(&board, gates.ids[i], first))
			ktrace_rules_switch_gate(&board, &own, theirs, gates.ids[i]);
	}
}

static bool has_moved(int area, __u32 sequence)
{
	const struct ktrace_rule_list *list = ktrace_area(area);

	return sequence % 2 == 0 && ktrace_load(&list->sequence) != sequence;
}

/* Sets the states from ID @first on. Both fences pair with the other side's, in a tool or a fork. */
void ktrace_local_switch(__u32 first)
{
	int round;

	for (round = 0; round < MAX_ROUNDS; round++) {
		__u32 own_sequence, tool_sequence;

		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		own_sequence = ktrace_copy_rules(KTRACE_AREA_OWN_RULES, &own);
		tool_sequence = ktrace_copy_rules(KTRACE_AREA_TOOL_RULES, &tool);
		switch_from(first, tool_sequence < 2 ? &inherited : &tool);
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		if (!has_moved(KTRACE_AREA_OWN_RULES, own_sequence) &&
		    !has_moved(KTRACE_AREA_TOOL_RULES, tool_sequence))
			return;
	}
}

static int publish(const struct ktrace_rules *rules)
{
	struct ktrace_rule_list *list = ktrace_area(KTRACE_AREA_OWN_RULES);
	__u32 sequence = ktrace_load(&list->sequence) | 1;

	if (!ktrace_local_back(KTRACE_AREA_OWN_RULES, 0, sizeof(*list) + rules->bytes))
		return -ENOSPC;
	ktrace_store(&list->sequence, sequence);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	memcpy(list + 1, rules->data, rules->bytes);
	ktrace_store(&list->bytes, rules->bytes);
	__atomic_store_n(&list->sequence, sequence + 1, __ATOMIC_RELEASE);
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
	int err;

	lock_own_rules();
	ktrace_copy_rules(KTRACE_AREA_OWN_RULES, &own);
	err = ktrace_rules_merge(&own, rules, startup ? 0 : ktrace_host_time(CLOCK_MONOTONIC));
	if (!err)
		err = publish(&own);
	__atomic_store_n(&ktrace_producer.header->rules_lock, 0, __ATOMIC_RELEASE);
	if (!err)
		ktrace_local_switch(KTRACE_ID_FIRST);
	return err;
}
