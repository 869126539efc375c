// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <unistd.h>

#include "common/abi/layout.h"
#include "internal.h"
#include "inventory.h"

#define RULES_TRIES 10
#define RULES_RETRY_US 500

int ktrace_stock_update(struct ktrace_stock *stock, const struct ktrace_view *view)
{
	int err = ktrace_schemas_update(&stock->schemas, view);

	if (err < 0)
		return err;
	free(stock->states);
	stock->states = calloc(stock->schemas.end + 1, 1);
	free(stock->caps);
	stock->caps = calloc(stock->schemas.end + 1, sizeof(*stock->caps));
	if (!stock->states || !stock->caps)
		return -ENOMEM;
	err = ktrace_view_read_area(view, KTRACE_AREA_FILTERS, stock->caps,
				    stock->schemas.end * sizeof(*stock->caps), 0);
	if (err)
		return err;
	return ktrace_view_read_area(view, KTRACE_AREA_STATES, stock->states, stock->schemas.end,
				     0);
}

void ktrace_stock_free(struct ktrace_stock *stock)
{
	ktrace_schemas_free(&stock->schemas);
	free(stock->states);
	free(stock->caps);
	stock->states = NULL;
	stock->caps = NULL;
}

const struct ktrace_desc *ktrace_stock_event(const struct ktrace_stock *stock, __u32 id)
{
	const struct ktrace_schema_copy *event = ktrace_schemas_get(&stock->schemas, id);

	return event && ktrace_kind_is_listed(event->desc.kind) ? &event->desc : NULL;
}

__u32 ktrace_holding_rate(const struct ktrace_holding *holding, __u32 id)
{
	const struct ktrace_desc *desc = ktrace_stock_event(&holding->stock, id);

	if (!desc || desc->kind == KTRACE_KIND_CALL ||
	    !(holding->header.notices & KTRACE_NOTICE_HEEDS_CAPS))
		return 0;
	return holding->stock.caps[id].rate;
}

int ktrace_stock_vcpus(const struct ktrace_stock *stock, const struct ktrace_view *view, __u32 id,
		       __u8 map[KTRACE_VCPU_MAP_BYTES])
{
	const struct ktrace_schema_copy *event = ktrace_schemas_get(&stock->schemas, id);

	memset(map, 0, KTRACE_VCPU_MAP_BYTES);
	if (!event || !(event->desc.flags & KTRACE_SCHEMA_VCPU))
		return -EINVAL;
	return ktrace_view_read_area(view, KTRACE_AREA_SCHEMAS, map, KTRACE_VCPU_MAP_BYTES,
				     (__u64)event->offset + event->size);
}

static int copy_rules(const struct ktrace_view *view, enum ktrace_area_id area,
		      struct ktrace_rules *rules)
{
	struct ktrace_rule_list before, after;
	int err = ktrace_view_read_area(view, area, &before, sizeof(before), 0);

	if (err)
		return err;
	rules->bytes = ktrace_min(before.bytes, rules->room);
	err = ktrace_view_read_area(view, area, rules->data, rules->bytes, sizeof(before));

	/* Pairs with the fence after the writer's odd sequence. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (!err)
		err = ktrace_view_read_area(view, area, &after, sizeof(after), 0);
	if (err)
		return err;
	if (before.sequence % 2 || before.sequence != after.sequence)
		return -EAGAIN;
	return before.bytes > rules->room ? -E2BIG : ktrace_rules_check(rules);
}

int ktrace_view_rules(const struct ktrace_view *view, enum ktrace_area_id area,
		      struct ktrace_rules *rules)
{
	int err = copy_rules(view, area, rules), tries;

	for (tries = 1; err == -EAGAIN && tries < RULES_TRIES; tries++) {
		usleep(RULES_RETRY_US);
		err = copy_rules(view, area, rules);
	}
	if (err)
		rules->bytes = 0;
	return err;
}

static __u64 written_to_ring(const struct ktrace_view *view, __u32 ring)
{
	const struct ktrace_layout *layout = &view->entry.info.layout;
	struct ktrace_block block;
	struct ktrace_head head;
	__u64 index;

	if (ktrace_view_read_area(view, KTRACE_AREA_HEADS, &head, sizeof(head),
				  ring * sizeof(head)) ||
	    !head.commit)
		return 0;
	index = KTRACE_COMMIT_POSITION(head.commit) / (layout->block_size / 8) %
		ktrace_layout_blocks(layout, ring);
	if (ktrace_view_read(view, &block, sizeof(block),
			     ktrace_layout_ring_offset(layout, ring) + index * layout->block_size))
		return 0;
	return block.before + KTRACE_COMMIT_COUNT(head.commit);
}

__u64 ktrace_view_written(const struct ktrace_view *view)
{
	__u64 total = 0;
	__u32 ring;

	for (ring = 0; ring < ktrace_layout_rings(&view->entry.info.layout); ring++)
		total += written_to_ring(view, ring);
	return total;
}

const char *ktrace_view_strerror(int error)
{
	switch (error) {
	case -ENODATA:
		return "its file has been cut short";
	case -ERANGE:
		return "its memory is damaged";
	case -ETIME:
		return "its events and rules take too long to match";
	default:
		return strerror(-error);
	}
}

static void holding_close(struct ktrace_holding *holding)
{
	ktrace_view_close(&holding->view);
	ktrace_stock_free(&holding->stock);
}

static bool holding_open(struct ktrace_holding *holding, struct ktrace_stores *stores,
			 const struct ktrace_entry *entry)
{
	int err = ktrace_view_open(&holding->view, stores, entry);

	if (!err)
		err = ktrace_view_header(&holding->view, &holding->header);
	if (!err)
		err = ktrace_stock_update(&holding->stock, &holding->view);
	if (!err)
		return true;
	if (err != -ESTALE)
		ktrace_stores_warn(stores, "skipping %s (pid %u): %s", entry->info.comm,
				   entry->info.pid, ktrace_view_strerror(err));
	holding_close(holding);
	return false;
}

int ktrace_inventory_take(struct ktrace_inventory *inventory, struct ktrace_stores *stores,
			  const struct ktrace_family *family, bool with_dead)
{
	struct ktrace_listing listing;
	size_t i;
	int err;

	*inventory = (struct ktrace_inventory){ 0 };
	ktrace_stores_sweep(stores);
	err = ktrace_stores_list(stores, &listing);
	if (err)
		return err;
	inventory->hidden = listing.hidden;
	inventory->producers = calloc(listing.count + 1, sizeof(*inventory->producers));
	for (i = 0; inventory->producers && i < listing.count; i++) {
		const struct ktrace_entry *entry = &listing.entries[i];

		if (ktrace_family_has(family, entry) &&
		    (with_dead || !(entry->info.flags & KTRACE_PRODUCER_DEAD)) &&
		    holding_open(&inventory->producers[inventory->count], stores, entry))
			inventory->count++;
	}
	ktrace_listing_free(&listing);
	return inventory->producers ? 0 : -ENOMEM;
}

void ktrace_inventory_free(struct ktrace_inventory *inventory)
{
	while (inventory->count)
		holding_close(&inventory->producers[--inventory->count]);
	free(inventory->producers);
	inventory->producers = NULL;
}
