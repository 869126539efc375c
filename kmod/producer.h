/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Producers, and the table of all that can be read.
 *
 * The module has three kinds of descriptor. The device (device.c) attaches, lists and takes the
 * tools' rules (ruleset.c). A producer's descriptor (handle.c) maps its memory (memory.c) and takes
 * the program's calls (call.c), which name events (registry.c), switch them (switch.c, match.c) or
 * put them into tracefs (tracefs.c). A reader's descriptor (reader.c) copies the memory out. Who may
 * do what is in origin.c and rights.c, and how much in account.c and dead.c.
 */
#ifndef KTRACE_PRODUCER_H
#define KTRACE_PRODUCER_H

#include <linux/kref.h>
#include <linux/poll.h>

#include "account.h"
#include "memory.h"
#include "origin.h"
#include "registry.h"
#include "switch.h"

/*
 * A producer is open until its descriptor and its mappings are gone, then dead, then removed.
 *
 * Locks nest in this order: the producer's, that of one list of rulesets, its origin's.
 * None is held across an access to user memory.
 */
struct ktrace_producer {
	struct kref ref;
	struct ktrace_producer_info info; /* constant, but for .died: see .dead */
	struct ktrace_account *account;
	struct ktrace_origin origin;
	struct ktrace_memory memory;
	atomic_t readers;
	bool dead; /* its release publishes info.died */

	struct mutex lock; /* for the next four, and to uncharge or drop the memory */
	struct ktrace_header *header; /* NULL once it is closed */
	struct ktrace_registry registry;
	struct ktrace_switch rules;
	u64 charged; /* bytes on its user's quota */

	/* These belong to dead.c. */
	struct list_head dead_link;
	unsigned long grace_end;
	u64 kept_bytes; /* 0 while it waits for room */
	bool listed;
};

static inline u64 ktrace_area(const struct ktrace_producer *producer, enum ktrace_area_id area)
{
	return producer->info.layout.areas[area].offset;
}

static inline bool ktrace_producer_is_dead(const struct ktrace_producer *producer)
{
	/* Pairs with the release in ktrace_producer_set_dead(). */
	return smp_load_acquire(&producer->dead);
}

struct ktrace_producer *ktrace_producer_create(const struct ktrace_attach_args *args);
void ktrace_producer_close(struct ktrace_producer *producer);
void ktrace_producer_refund(struct ktrace_producer *producer, u64 left);
void ktrace_producer_trim(struct ktrace_producer *producer, u64 bytes);
void ktrace_producer_set_dead(struct ktrace_producer *producer);
void ktrace_producer_remove(struct ktrace_producer *producer);
void ktrace_producer_put(struct ktrace_producer *producer);
void ktrace_producer_describe(struct ktrace_producer *producer, struct ktrace_producer_info *info);
struct ktrace_producer *ktrace_producer_find(u64 id, const struct ktrace_rights *caller);
struct ktrace_producer *ktrace_producer_next(struct ktrace_producer *last);

/* Oldest first, under no lock. A body that leaves the loop early must put the producer. */
#define ktrace_for_each_producer(producer)                        \
	for ((producer) = ktrace_producer_next(NULL); (producer); \
	     (producer) = ktrace_producer_next(producer))

void ktrace_producers_init(void);
bool ktrace_producers_any_open(void);
u64 ktrace_producers_changes(void);
void ktrace_producers_poll(struct file *file, poll_table *wait);

#endif
