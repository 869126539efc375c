// SPDX-License-Identifier: MIT
/* Brings the states of a directory's live producers in line with its files of rules. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/dir.h"
#include "common/host.h"
#include "internal.h"
#include "inventory.h"

/* A producer's memory is the program's, and may hold anything: it gets this much of our effort. */
#define MAX_ROUNDS 64
#define MAX_NS 10000000000ULL

struct job {
	struct ktrace_switchboard board;
	struct ktrace_stock stock;
	struct ktrace_view view;
	__u64 deadline;
	int err;
	__u64 own[KTRACE_MAX_RULE_BYTES / 8];
	__u64 tool[KTRACE_MAX_RULE_BYTES / 8];
};

static void store(struct job *job, enum ktrace_area_id area, const void *data, size_t size,
		  __u64 offset)
{
	const struct ktrace_area *place = &job->view.entry.info.layout.areas[area];

	if (job->err)
		return;
	errno = ENOSPC;
	if (offset > place->size || size > place->size - offset)
		job->err = -ERANGE;
	else if (pwrite(job->view.fd, data, size, place->offset + offset) != (ssize_t)size)
		job->err = -errno;

	/* Pairs with the program's fence between storing its part and loading our sequence. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

static bool describe(struct ktrace_switchboard *board, __u32 id, struct ktrace_desc *desc)
{
	struct job *job = (struct job *)board;
	const struct ktrace_schema_copy *event = ktrace_schemas_get(&job->stock.schemas, id);

	if (!event || job->err)
		return false;
	if (ktrace_host_time(CLOCK_MONOTONIC_COARSE) > job->deadline)
		job->err = -ETIME;
	*desc = event->desc;
	return true;
}

static void set_rate(struct ktrace_switchboard *board, __u32 id, __u32 rate)
{
	struct job *job = (struct job *)board;

	if (job->stock.caps[id].rate == rate)
		return;
	job->stock.caps[id].rate = rate;
	store(job, KTRACE_AREA_FILTERS, &rate, sizeof(rate),
	      id * sizeof(struct ktrace_cap) + offsetof(struct ktrace_cap, rate));
}

static void set(struct ktrace_switchboard *board, __u32 id, bool on, const __u8 *vcpus)
{
	struct job *job = (struct job *)board;
	const struct ktrace_schema_copy *event = ktrace_schemas_get(&job->stock.schemas, id);
	__u8 state = ktrace_state_of(on, job->stock.caps[id].rate);

	if (vcpus)
		store(job, KTRACE_AREA_SCHEMAS, vcpus, KTRACE_VCPU_MAP_BYTES,
		      (__u64)event->offset + event->size);
	if (job->stock.states[id] == state)
		return;
	job->stock.states[id] = state;
	store(job, KTRACE_AREA_STATES, &job->stock.states[id], 1, id);
}

static bool get(struct ktrace_switchboard *board, __u32 id)
{
	return ((struct job *)board)->stock.states[id];
}

static __u32 sequence_of(struct job *job, enum ktrace_area_id area)
{
	struct ktrace_rule_list list = { 0 };

	if (!job->err)
		job->err = ktrace_view_read_area(&job->view, area, &list, sizeof(list), 0);
	return list.sequence;
}

static void publish(struct job *job, const struct ktrace_rules *rules)
{
	struct ktrace_rule_list list = { sequence_of(job, KTRACE_AREA_TOOL_RULES) | 1,
					 rules->bytes };

	store(job, KTRACE_AREA_TOOL_RULES, &list.sequence, sizeof(list.sequence), 0);
	store(job, KTRACE_AREA_TOOL_RULES, rules->data, rules->bytes, sizeof(list));
	store(job, KTRACE_AREA_TOOL_RULES, &list.bytes, sizeof(list.bytes), sizeof(list.sequence));

	/* 0 would tell the program that no tool has been here. */
	list.sequence = list.sequence + 1 ? list.sequence + 1 : 2;
	store(job, KTRACE_AREA_TOOL_RULES, &list.sequence, sizeof(list.sequence), 0);
}

/*
 * Returns whether the program kept still meanwhile. If it is stopped halfway through a change to its
 * own rules, it sets all states itself when it goes on.
 */
static bool switch_once(struct job *job, const struct ktrace_rules *tool)
{
	struct ktrace_rules own = { .data = job->own, .room = sizeof(job->own) };
	__u32 sequence = sequence_of(job, KTRACE_AREA_OWN_RULES);

	ktrace_view_rules(&job->view, KTRACE_AREA_OWN_RULES, &own);
	if (!job->err)
		job->err = ktrace_stock_update(&job->stock, &job->view);
	if (job->err)
		return true;
	job->board.end = job->stock.schemas.end;
	ktrace_rules_switch(&job->board, &own, tool, KTRACE_ID_FIRST);
	return sequence == sequence_of(job, KTRACE_AREA_OWN_RULES) &&
	       ktrace_schemas_update(&job->stock.schemas, &job->view) <= 0;
}

static void apply_to(struct job *job, struct ktrace_stores *stores)
{
	struct ktrace_rules tool = { .data = job->tool, .room = sizeof(job->tool) };
	struct ktrace_header header;
	int err, round;

	job->err = ktrace_view_header(&job->view, &header);
	if (job->err)
		return;
	err = ktrace_dir_collect_rules(stores->dir, &header, &tool);
	if (err)
		ktrace_stores_warn(stores, "some rules in %s were left out: %s", stores->dir_path,
				   err == -E2BIG ? "they are too many" : "a file is damaged");
	publish(job, &tool);
	for (round = 0; round < MAX_ROUNDS && !switch_once(job, &tool); round++)
		;
}

static int apply_to_entry(struct ktrace_stores *stores, const struct ktrace_entry *entry)
{
	struct job *job = calloc(1, sizeof(*job));
	int err;

	if (!job)
		return -ENOMEM;
	job->board = (struct ktrace_switchboard){ .describe = describe,
						  .set_rate = set_rate,
						  .set = set,
						  .get = get };
	job->deadline = ktrace_host_time(CLOCK_MONOTONIC_COARSE) + MAX_NS;
	job->view.entry = *entry;
	job->view.fd = ktrace_files_open(stores, entry->info.id, O_RDWR);
	if (job->view.fd >= 0)
		apply_to(job, stores);
	err = job->view.fd < 0 ? job->view.fd : job->err;
	ktrace_view_close(&job->view);
	ktrace_stock_free(&job->stock);
	free(job);
	return err;
}

/* A producer that cannot be switched gets a warning, and costs the others nothing. */
int ktrace_stores_apply_rules(struct ktrace_stores *stores)
{
	struct ktrace_listing listing = { 0 };
	int err = ktrace_files_list(stores, &listing);
	size_t i;

	for (i = 0; !err && i < listing.count; i++) {
		const struct ktrace_entry *entry = &listing.entries[i];
		int result;

		if (entry->info.flags & KTRACE_PRODUCER_DEAD)
			continue;
		result = apply_to_entry(stores, entry);
		if (result && result != -ESTALE)
			ktrace_stores_warn(stores, "cannot switch %s (pid %u): %s",
					   entry->info.comm, entry->info.pid,
					   ktrace_view_strerror(result));
	}
	ktrace_listing_free(&listing);
	return err;
}
