// SPDX-License-Identifier: GPL-2.0-only
/*
 * A dead producer is kept if room can be made for it, and its pages then leave its cgroup's bill.
 * One that is being read is not evicted during its grace period. One for which there is no room yet
 * waits that period out, still on the bill, so that uncharged memory never passes a budget. One that
 * is larger than a whole budget loses its oldest records, once no reader has it open.
 */
#include <linux/moduleparam.h>
#include <linux/sizes.h>
#include <linux/workqueue.h>

#include "dead.h"
#include "missed.h"

/* Covers the bookkeeping, and bounds the number of dead producers. */
#define MIN_COST SZ_64K

/* Of one user. Bounds the time that a review holds the lock. */
#define MAX_WAITING 256

static unsigned int dead_mb = CONFIG_KTRACE_DEAD_MB;
module_param(dead_mb, uint, 0644);
MODULE_PARM_DESC(dead_mb, "Memory kept for dead producers, in MiB");

static unsigned int user_dead_mb = CONFIG_KTRACE_USER_DEAD_MB;
module_param(user_dead_mb, uint, 0644);
MODULE_PARM_DESC(user_dead_mb, "Memory kept for one user's dead producers, in MiB");

static unsigned short grace_seconds = 30;
module_param(grace_seconds, ushort, 0644);
MODULE_PARM_DESC(grace_seconds, "How long after its death a producer is spared for its readers");

static void review(struct work_struct *work);
static DECLARE_DELAYED_WORK(review_work, review);

/* For the lists and sums here and in the accounts. No page is copied or freed under it. */
static DEFINE_MUTEX(dead_lock);
static LIST_HEAD(holders); /* the accounts that have kept producers */
static LIST_HEAD(waiting);
static u64 total_bytes;

static u64 total_budget(void)
{
	return (u64)READ_ONCE(dead_mb) * SZ_1M;
}

static u64 user_budget(void)
{
	return min((u64)READ_ONCE(user_dead_mb) * SZ_1M, total_budget());
}

static u64 cost(struct ktrace_producer *producer)
{
	return max_t(u64, ktrace_memory_resident(&producer->memory), MIN_COST);
}

static bool is_in_grace(struct ktrace_producer *producer)
{
	return time_before(jiffies, producer->grace_end);
}

static bool is_spared(struct ktrace_producer *producer)
{
	return atomic_read(&producer->readers) && is_in_grace(producer);
}

/* Whoever takes a producer off the lists must remove it. Returns false if it was on none. */
static bool unlist(struct ktrace_producer *producer)
{
	struct ktrace_account *account = producer->account;

	if (!producer->listed)
		return false;
	producer->listed = false;
	list_del_init(&producer->dead_link);
	account->nr_waiting -= !producer->kept_bytes;
	account->dead_bytes -= producer->kept_bytes;
	total_bytes -= producer->kept_bytes;
	if (!account->dead_bytes)
		list_del_init(&account->holder_link);
	return true;
}

static void evict(struct ktrace_producer *producer, struct list_head *victims)
{
	if (unlist(producer)) {
		producer->account->evicted++;
		list_add_tail(&producer->dead_link, victims);
	}
}

static bool evict_oldest(struct ktrace_account *account, struct list_head *victims)
{
	struct ktrace_producer *producer;

	list_for_each_entry(producer, &account->dead, dead_link) {
		if (!is_spared(producer)) {
			evict(producer, victims);
			return true;
		}
	}
	return false;
}

static void remove_victims(struct list_head *victims)
{
	struct ktrace_producer *producer, *next;

	list_for_each_entry_safe(producer, next, victims, dead_link) {
		ktrace_missed_add(producer, -ESTALE);
		ktrace_producer_remove(producer);
	}
}

/* Counts @bytes as @account's already, so that nobody gains at the cost of one who holds less. */
static struct ktrace_account *largest_holder(struct ktrace_account *account, u64 bytes)
{
	struct ktrace_account *holder;

	bytes += account->dead_bytes;
	list_for_each_entry(holder, &holders, holder_link) {
		if (holder->dead_bytes > bytes) {
			bytes = holder->dead_bytes;
			account = holder;
		}
	}
	return account;
}

static bool make_room(struct ktrace_account *account, u64 bytes, struct list_head *victims)
{
	if (bytes > user_budget())
		return false;
	while (account->dead_bytes + bytes > user_budget()) {
		if (!evict_oldest(account, victims))
			return false;
	}
	while (total_bytes + bytes > total_budget()) {
		if (!evict_oldest(largest_holder(account, bytes), victims))
			return false;
	}
	return true;
}

/* One that must be trimmed gets the room that is free, from a quarter to half of the budget. */
static u64 room_wanted(struct ktrace_producer *producer)
{
	u64 budget = user_budget(), bytes = cost(producer);
	u64 spare = budget - min(budget, producer->account->dead_bytes);

	if (bytes <= budget || !budget || is_spared(producer))
		return bytes;
	return clamp(spare, budget / 4, budget / 2);
}

static bool may_wait(struct ktrace_producer *producer)
{
	if (producer->account->nr_waiting > MAX_WAITING)
		return false;
	/* Only a reader makes it worth waiting with what can never fit. */
	return user_budget() ? is_in_grace(producer) : is_spared(producer);
}

/* Keeps a waiting producer, evicts it or lets it wait. If kept, returns true with a reference. */
static bool place(struct ktrace_producer *producer, struct list_head *victims)
{
	struct ktrace_account *account = producer->account;
	u64 bytes = room_wanted(producer);

	if (!make_room(account, bytes, victims)) {
		if (!may_wait(producer))
			evict(producer, victims);
		return false;
	}
	list_move_tail(&producer->dead_link, &account->dead);
	list_move_tail(&account->holder_link, &holders);
	producer->kept_bytes = bytes;
	account->nr_waiting--;
	account->dead_bytes += bytes;
	total_bytes += bytes;
	kref_get(&producer->ref);
	return true;
}

/* Fits a producer into the room that place() gave it, and puts the reference that it took. */
static void uncharge(struct ktrace_producer *producer)
{
	LIST_HEAD(victims);
	int error = -ENOSPC;
	u64 unused;

	mutex_lock(&producer->lock);
	ktrace_producer_trim(producer, producer->kept_bytes);
	if (cost(producer) <= producer->kept_bytes)
		error = ktrace_memory_uncharge(&producer->memory);
	if (!error)
		ktrace_producer_refund(producer, 0);
	mutex_unlock(&producer->lock);

	mutex_lock(&dead_lock);
	if (error) {
		evict(producer, &victims);
	} else if (producer->listed) {
		unused = producer->kept_bytes - cost(producer);
		producer->kept_bytes -= unused;
		producer->account->dead_bytes -= unused;
		total_bytes -= unused;
	}
	mutex_unlock(&dead_lock);
	remove_victims(&victims);
	ktrace_producer_put(producer);
}

/* Drops dead_lock, and does the slow part of what was decided under it. */
static void unlock_and_finish(struct ktrace_producer *kept, struct list_head *victims)
{
	if (!list_empty(&waiting))
		queue_delayed_work(system_dfl_wq, &review_work, HZ);
	mutex_unlock(&dead_lock);
	remove_victims(victims);
	if (kept)
		uncharge(kept);
}

static void review(struct work_struct *work)
{
	struct ktrace_producer *producer, *next, *kept;

	do {
		LIST_HEAD(victims);

		kept = NULL;
		mutex_lock(&dead_lock);
		list_for_each_entry_safe(producer, next, &waiting, dead_link) {
			if (place(producer, &victims)) {
				kept = producer;
				break;
			}
			cond_resched();
		}
		unlock_and_finish(kept, &victims);
	} while (kept);
}

/*
 * Takes over a closed producer. This runs in the exiting program, so that its cgroup has the memory
 * back before anyone learns that it ended.
 */
void ktrace_dead_admit(struct ktrace_producer *producer)
{
	LIST_HEAD(victims);

	mutex_lock(&dead_lock);
	producer->grace_end = jiffies + READ_ONCE(grace_seconds) * HZ;
	producer->listed = true;
	producer->account->nr_waiting++;
	list_add_tail(&producer->dead_link, &waiting);
	ktrace_producer_set_dead(producer);
	unlock_and_finish(place(producer, &victims) ? producer : NULL, &victims);
}

void ktrace_dead_reader_left(void)
{
	mutex_lock(&dead_lock);
	if (!list_empty(&waiting))
		mod_delayed_work(system_dfl_wq, &review_work, 0);
	mutex_unlock(&dead_lock);
}

/* The caller holds a reference. */
int ktrace_dead_forget(struct ktrace_producer *producer)
{
	bool ours;

	if (!ktrace_producer_is_dead(producer))
		return -EBUSY;
	mutex_lock(&dead_lock);
	ours = unlist(producer);
	mutex_unlock(&dead_lock);
	if (ours)
		ktrace_producer_remove(producer);
	return 0;
}

void ktrace_dead_status(struct ktrace_account *account, struct ktrace_status_args *status)
{
	mutex_lock(&dead_lock);
	status->dead_bytes = account->dead_bytes;
	status->evicted = account->evicted;
	mutex_unlock(&dead_lock);
	status->max_dead_bytes = user_budget();
}

void ktrace_dead_exit(void)
{
	struct ktrace_producer *producer;

	cancel_delayed_work_sync(&review_work);
	ktrace_for_each_producer(producer)
		ktrace_dead_forget(producer);
}
