/* SPDX-License-Identifier: GPL-2.0-only */
/* A producer's events: the module's own copy, mirrored into the shared memory. */
#ifndef KTRACE_REGISTRY_H
#define KTRACE_REGISTRY_H

#include <linux/rhashtable-types.h>
#include <linux/xarray.h>

#include "common/abi/rules.h"

struct ktrace_producer;

struct ktrace_key {
	const void *data;
	size_t size;
};

/* What the hash tables hold. */
struct ktrace_entry {
	struct rhash_head node;
	struct ktrace_key key;
};

enum ktrace_gates {
	KTRACE_GATES_ALONE, /* the category has no events yet */
	KTRACE_GATES_OFF,
	KTRACE_GATES_ON
};

/* The name of events, of a category, or of both. */
struct ktrace_name {
	struct ktrace_entry entry;
	struct ktrace_event *namesakes; /* events that are called so */
	struct ktrace_event *members; /* events in the category, with its gates */
	struct ktrace_event *gates;
	u32 listed; /* members that users see */
	u32 on; /* how many of those are on */
	enum ktrace_gates gates_are;
	char text[];
};

/* The lists through which rules find the events that can be switched. */
enum ktrace_chain {
	KTRACE_CHAIN_ALL,
	KTRACE_CHAIN_NAME,
	KTRACE_CHAIN_CATEGORY,
	KTRACE_CHAIN_ALIASED,
	KTRACE_CHAINS
};

struct ktrace_event {
	struct ktrace_entry entry;
	struct ktrace_name *category;
	struct ktrace_name *name;
	const char *file;
	struct ktrace_event *next[KTRACE_CHAINS];
	struct ktrace_event *next_gate;
	struct ktrace_event *next_touched;
	u8 *state; /* in the shared memory, so never read */
	u8 *vcpus; /* the map of a KTRACE_SCHEMA_VCPU event, as the rules want it */
	u32 offset; /* in KTRACE_AREA_SCHEMAS */
	u32 rate; /* of its cap, as the rules want it; 0 for none */
	u32 stored_rate; /* in the shared memory */
	u16 id;
	u16 file_length;
	bool on;
	bool wanted; /* by the rules */
	bool touched;
	bool aliased; /* a function that also answers to its name without <...> or [...] */
	bool plain; /* its name and its category's need no escaping */
	struct ktrace_schema schema; /* its strings follow */
};

/* Under the producer's lock, but .events may be read without it while the producer is open. */
struct ktrace_registry {
	struct xarray events; /* by ID */
	struct rhashtable schemas;
	struct rhashtable names;
	struct ktrace_event *switched; /* starts KTRACE_CHAIN_ALL */
	struct ktrace_event *aliased;
	struct ktrace_event *touched; /* whose states are yet to be stored */
	u32 nr_events;
	u32 schema_bytes;
	struct ktrace_chunk *chunks;
};

int ktrace_registry_init(struct ktrace_registry *registry);
void ktrace_registry_free(struct ktrace_registry *registry);
int ktrace_registry_add(struct ktrace_producer *producer, const void *schema, u32 size);
struct ktrace_name *ktrace_registry_find_name(struct ktrace_registry *registry, const char *text,
					      size_t length);

#endif
