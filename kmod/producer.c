// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "clock.h"
#include "common/abi/layout.h"
#include "missed.h"
#include "producer.h"

/* By ID. The table holds a reference to each. */
static DEFINE_XARRAY(producers);
static atomic64_t last_id;
static atomic_t nr_open;

static atomic64_t changes = ATOMIC64_INIT(1);
static DECLARE_WAIT_QUEUE_HEAD(changed);

/* An attach takes longer than a microsecond, so no earlier load of the module got this far. */
void ktrace_producers_init(void)
{
	atomic64_set(&last_id, ktime_to_us(ktime_get_boottime()));
}

bool ktrace_producers_any_open(void)
{
	return atomic_read(&nr_open);
}

/* Never 0, and different after any producer came, died or went. */
u64 ktrace_producers_changes(void)
{
	/* Pairs with announce(): whoever sees the new number also sees the change. */
	return atomic64_read_acquire(&changes);
}

void ktrace_producers_poll(struct file *file, poll_table *wait)
{
	poll_wait(file, &changed, wait);
}

static void announce(void)
{
	atomic64_inc_return(&changes);
	wake_up_interruptible_poll(&changed, EPOLLIN | EPOLLRDNORM);
}

static struct ktrace_producer *producer_alloc(const struct ktrace_layout *layout,
					      struct ktrace_account *account)
{
	/* It outlives the program, so it is not charged to it. The user's limits bound it. */
	struct ktrace_producer *producer = kzalloc(sizeof(*producer), GFP_KERNEL);

	if (!producer)
		return NULL;
	if (ktrace_registry_init(&producer->registry)) {
		kfree(producer);
		return NULL;
	}
	kref_init(&producer->ref);
	mutex_init(&producer->lock);
	INIT_LIST_HEAD(&producer->dead_link);
	ktrace_memory_init(&producer->memory);
	ktrace_origin_init(&producer->origin, &producer->info);
	producer->account = account;
	producer->info.id = atomic64_inc_return(&last_id);
	producer->info.layout = *layout;
	producer->info.clock = ktrace_clock_choose();
	producer->info.flags = producer->origin.privileged ? KTRACE_PRODUCER_PRIVILEGED : 0;
	ktrace_clock_sample(&producer->info.born);
	atomic_inc(&nr_open);
	return producer;
}

static int producer_publish(struct ktrace_producer *producer)
{
	struct ktrace_header *header = ktrace_memory_at(&producer->memory, 0);
	int error;

	BUILD_BUG_ON(sizeof(*header) > PAGE_SIZE);
	if (!header)
		return -ENOMEM;
	header->magic = KTRACE_ABI_MAGIC;
	header->version = KTRACE_ABI_VERSION;
	header->info = producer->info;
	producer->header = header;

	/* In the table first: then a rule that is given meanwhile cannot miss it. */
	error = xa_insert(&producers, producer->info.id, producer, GFP_KERNEL);
	if (error)
		return error;
	announce();
	return ktrace_switch_start(producer);
}

/* Makes an open producer for the caller. Nothing removes it until it has been closed. */
struct ktrace_producer *ktrace_producer_create(const struct ktrace_attach_args *args)
{
	struct ktrace_producer *producer;
	struct ktrace_account *account;
	struct ktrace_layout layout = {};
	int error;

	error = ktrace_layout_plan(&layout, args, nr_cpu_ids);
	if (error == -EINVAL)
		return ERR_PTR(error);
	/* Even one that is refused is made first, so that tools can be told whose it was. */
	account = ktrace_account_get(current_uid());
	producer = account ? producer_alloc(&layout, account) : NULL;
	if (!producer)
		return ERR_PTR(-ENOMEM);
	if (!error)
		error = ktrace_account_charge(account, layout.size);
	if (!error) {
		producer->charged = layout.size;
		error = producer_publish(producer);
	}
	if (error) {
		ktrace_producer_close(producer);
		ktrace_missed_add(producer, error);
		ktrace_producer_remove(producer);
		return ERR_PTR(error);
	}
	return producer;
}

/* Takes all but @left bytes off the user's quota. The caller holds the producer's lock. */
void ktrace_producer_refund(struct ktrace_producer *producer, u64 left)
{
	ktrace_account_refund(producer->account, 0, producer->charged - left);
	producer->charged = left;
}

/* Frees all that only a running program needs. Nobody has the memory mapped any more. */
void ktrace_producer_close(struct ktrace_producer *producer)
{
	struct ktrace_header *header = producer->header;

	ktrace_origin_close(&producer->origin);
	mutex_lock(&producer->lock);
	ktrace_clock_sample(&producer->info.died);
	if (header) {
		header->info.died = producer->info.died;
		header->info.flags = producer->info.flags | KTRACE_PRODUCER_DEAD;
	}
	producer->header = NULL;
	ktrace_registry_free(&producer->registry);
	ktrace_switch_free(producer);
	if (producer->charged)
		ktrace_account_refund(producer->account, 1, 0);
	/* Its pages stay on the quota until they are freed, or on the budget for the dead. */
	ktrace_producer_refund(producer, ktrace_memory_resident(&producer->memory));
	mutex_unlock(&producer->lock);
	atomic_dec(&nr_open);
}

/* Frees all but the newest @keep blocks of a ring. A wrong commit word only spoils the choice. */
static void trim_ring(struct ktrace_producer *producer, u32 ring, u32 keep)
{
	const struct ktrace_layout *layout = &producer->info.layout;
	u64 start = ktrace_layout_ring_offset(layout, ring), size = layout->block_size;
	u32 blocks = ktrace_layout_blocks(layout, ring);
	struct ktrace_memory *memory = &producer->memory;
	const struct ktrace_head *head = ktrace_memory_peek(
		memory, ktrace_area(producer, KTRACE_AREA_HEADS) + ring * sizeof(*head));
	u64 open = head ? KTRACE_COMMIT_POSITION(head->commit) / (size / 8) : 0;
	u64 kept = min_t(u64, open + 1, keep < blocks ? keep : blocks);
	u64 first = (open + 1) % blocks, end = first + blocks - kept;

	ktrace_memory_punch(memory, start + first * size, start + min_t(u64, end, blocks) * size);
	if (end > blocks)
		ktrace_memory_punch(memory, start, start + (end - blocks) * size);
}

/*
 * Frees a closed producer's oldest blocks until it holds @bytes at most, or one block a ring. Readers
 * find zeros there, and count those records as lost. The caller holds the producer's lock.
 */
void ktrace_producer_trim(struct ktrace_producer *producer, u64 bytes)
{
	const struct ktrace_layout *layout = &producer->info.layout;
	u32 keep = max(layout->cpu_blocks, layout->spare_blocks), ring;

	for (; keep && ktrace_memory_resident(&producer->memory) > bytes; keep = keep * 3 / 4) {
		for (ring = 0; ring < ktrace_layout_rings(layout); ring++)
			trim_ring(producer, ring, keep);
	}
}

void ktrace_producer_set_dead(struct ktrace_producer *producer)
{
	/* Pairs with ktrace_producer_is_dead(). */
	smp_store_release(&producer->dead, true);
	announce();
}

/* Takes a closed producer out of the table, and frees its memory whoever still refers to it. */
void ktrace_producer_remove(struct ktrace_producer *producer)
{
	xa_erase(&producers, producer->info.id);
	mutex_lock(&producer->lock);
	ktrace_memory_drop(&producer->memory);
	ktrace_producer_refund(producer, 0);
	mutex_unlock(&producer->lock);
	announce();
	ktrace_producer_put(producer);
}

static void producer_free(struct kref *ref)
{
	struct ktrace_producer *producer = container_of(ref, struct ktrace_producer, ref);

	ktrace_rights_release(&producer->origin.rights);
	kfree(producer);
}

void ktrace_producer_put(struct ktrace_producer *producer)
{
	kref_put(&producer->ref, producer_free);
}

void ktrace_producer_describe(struct ktrace_producer *producer, struct ktrace_producer_info *info)
{
	bool dead = ktrace_producer_is_dead(producer);

	*info = producer->info;
	info->resident = ktrace_memory_resident(&producer->memory);
	if (dead)
		info->flags |= KTRACE_PRODUCER_DEAD;
	else
		memset(&info->died, 0, sizeof(info->died));
	if (ktrace_origin_is_privileged(&producer->origin))
		info->flags |= KTRACE_PRODUCER_PRIVILEGED;
}

static struct ktrace_producer *get_first(unsigned long id, unsigned long last)
{
	struct ktrace_producer *producer;

	xa_lock(&producers);
	producer = xa_find(&producers, &id, last, XA_PRESENT);
	if (producer)
		kref_get(&producer->ref);
	xa_unlock(&producers);
	return producer;
}

/* Returns a reference, -ENOENT or -EACCES. */
struct ktrace_producer *ktrace_producer_find(u64 id, const struct ktrace_rights *caller)
{
	struct ktrace_producer *producer = get_first(id, id);

	if (!producer)
		return ERR_PTR(-ENOENT);
	if (ktrace_origin_admits(&producer->origin, caller))
		return producer;
	ktrace_producer_put(producer);
	return ERR_PTR(-EACCES);
}

/* Puts @last, and returns a reference to the producer after it. */
struct ktrace_producer *ktrace_producer_next(struct ktrace_producer *last)
{
	u64 id = 0;

	if (last) {
		id = last->info.id + 1;
		ktrace_producer_put(last);
		cond_resched();
	}
	return get_first(id, ULONG_MAX);
}
