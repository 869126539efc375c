/* SPDX-License-Identifier: GPL-2.0-only */
/* A producer's events: the module's own copy, mirrored into the shared memory. */
#ifndef KTRACE_REGISTRY_H
#define KTRACE_REGISTRY_H

#include <linux/xarray.h>

#include "common/rules.h"
#include "table.h"

struct ktrace_producer;

struct ktrace_category {
	struct ktrace_entry entry;
	struct ktrace_event *gates;
	u32 listed; /* events that users see */
	u32 on; /* how many of those are on */
	char name[];
};

struct ktrace_event {
	struct ktrace_entry entry;
	struct ktrace_category *category;
	struct ktrace_event *next_gate;
	const char *name;
	u8 *state; /* in the shared memory, so never read */
	u32 offset; /* in KTRACE_AREA_SCHEMAS */
	u16 id;
	u16 name_length;
	bool on;
	bool on_alone; /* a gate's state while its category has no events */
	bool plain; /* its name and its category's need no escaping */
	struct ktrace_schema schema; /* its strings follow */
};

/* Under the producer's lock, but .events may be read without it while the producer is open. */
struct ktrace_registry {
	struct xarray events; /* by ID */
	struct ktrace_table schemas;
	struct ktrace_table categories;
	u32 schema_bytes;
	struct ktrace_chunk *chunks;
};

void ktrace_registry_init(struct ktrace_registry *registry);
void ktrace_registry_free(struct ktrace_registry *registry);
int ktrace_registry_add(struct ktrace_producer *producer, const void *schema, u32 size);

#endif
