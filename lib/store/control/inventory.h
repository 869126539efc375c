/* SPDX-License-Identifier: MIT */
/* What events the producers have, and which of them are on. */
#ifndef KTRACE_STORE_CONTROL_INVENTORY_H
#define KTRACE_STORE_CONTROL_INVENTORY_H

#include "common/abi/rules.h"
#include "store/family.h"
#include "store/schemas.h"

/* One producer's events. Zeroed, it is empty. */
struct ktrace_stock {
	struct ktrace_schemas schemas;
	__u8 *states; /* by ID, up to .schemas.end */
	struct ktrace_cap *caps; /* likewise */
};

int ktrace_stock_update(struct ktrace_stock *stock, const struct ktrace_view *view);
void ktrace_stock_free(struct ktrace_stock *stock);
/* The event with @id if users see it as one, and else NULL. */
const struct ktrace_desc *ktrace_stock_event(const struct ktrace_stock *stock, __u32 id);
/* For which vCPUs a KTRACE_SCHEMA_VCPU event is on. */
int ktrace_stock_vcpus(const struct ktrace_stock *stock, const struct ktrace_view *view, __u32 id,
		       __u8 map[KTRACE_VCPU_MAP_BYTES]);

/* Copies and checks a list of rules. After an error, @rules is empty. */
int ktrace_view_rules(const struct ktrace_view *view, enum ktrace_area_id area,
		      struct ktrace_rules *rules);
/* How many records the producer's rings have taken, the overwritten ones included. */
__u64 ktrace_view_written(const struct ktrace_view *view);
const char *ktrace_view_strerror(int error);

struct ktrace_holding {
	struct ktrace_view view;
	struct ktrace_header header;
	struct ktrace_stock stock;
};

struct ktrace_inventory {
	struct ktrace_holding *producers; /* oldest first */
	size_t count;
	__u32 hidden;
};

/* Looks at @family's producers. One that cannot be read gets a warning, and is left out. */
int ktrace_inventory_take(struct ktrace_inventory *inventory, struct ktrace_stores *stores,
			  const struct ktrace_family *family, bool with_dead);
void ktrace_inventory_free(struct ktrace_inventory *inventory);

/* The rate that the program holds event @id to while it is on, or 0. */
__u32 ktrace_holding_rate(const struct ktrace_holding *holding, __u32 id);

static inline bool ktrace_holding_is_alive(const struct ktrace_holding *holding)
{
	return !(holding->header.info.flags & KTRACE_PRODUCER_DEAD);
}

#endif
