// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "layout.h"

#define KIB 1024ULL
#define MIB (1024 * KIB)
#define MAX_CPUS 8192

static bool is_power_of_two(__u64 n)
{
	return n && !(n & (n - 1));
}

/* The largest ring that lets @rings of them stay within @budget, or else the smallest ring. */
static __u32 blocks_within(__u64 budget, __u32 rings)
{
	__u32 blocks = KTRACE_MIN_BLOCKS;

	while (2ULL * blocks * KTRACE_BLOCK_SIZE * rings <= budget)
		blocks *= 2;
	return blocks;
}

/*
 * 4 MiB a CPU up to 64 MiB. On a larger host each CPU's ring still gets 1 MiB, up to 512 MiB in all:
 * a pinned thread has only one ring, and a ring that is not used takes no memory.
 */
static __u64 default_budget(__u32 cpus, bool has_cpu_rings)
{
	__u64 budget = ktrace_min(ktrace_max(cpus, 2) * 4 * MIB, 64 * MIB);

	return has_cpu_rings ? ktrace_max(budget, ktrace_min(cpus, 512) * MIB) : budget;
}

/* What every program touches comes first, so that it shares a page table with the header. */
static void place_areas(struct ktrace_layout *layout)
{
	static const __u8 order[KTRACE_AREA_USED_] = {
		KTRACE_AREA_STATES,    KTRACE_AREA_HEADS,      KTRACE_AREA_IDENTITIES,
		KTRACE_AREA_INDEX,     KTRACE_AREA_SCHEMAS,    KTRACE_AREA_HASH,
		KTRACE_AREA_OWN_RULES, KTRACE_AREA_TOOL_RULES, KTRACE_AREA_OBJECTS,
		KTRACE_AREA_FILTERS,   KTRACE_AREA_CPU_RINGS,  KTRACE_AREA_SPARE_RINGS,
	};
	const __u64 sizes[KTRACE_AREA_USED_] = {
		[KTRACE_AREA_STATES] = KTRACE_MAX_EVENTS,
		[KTRACE_AREA_INDEX] = KTRACE_MAX_EVENTS * sizeof(__u32),
		[KTRACE_AREA_SCHEMAS] = 16 * MIB,
		[KTRACE_AREA_HASH] = 320 * KIB,
		[KTRACE_AREA_IDENTITIES] = KTRACE_MAX_IDENTITIES * sizeof(struct ktrace_identity),
		[KTRACE_AREA_OWN_RULES] = sizeof(struct ktrace_rule_list) + KTRACE_MAX_RULE_BYTES,
		[KTRACE_AREA_TOOL_RULES] = sizeof(struct ktrace_rule_list) + KTRACE_MAX_RULE_BYTES,
		[KTRACE_AREA_OBJECTS] = 4 * MIB,
		[KTRACE_AREA_FILTERS] = KTRACE_MAX_EVENTS * sizeof(struct ktrace_cap),
		[KTRACE_AREA_HEADS] = ktrace_layout_rings(layout) * sizeof(struct ktrace_head),
		[KTRACE_AREA_CPU_RINGS] = (__u64)layout->cpu_rings * layout->cpu_blocks *
					  KTRACE_BLOCK_SIZE,
		[KTRACE_AREA_SPARE_RINGS] = (__u64)layout->spare_rings * layout->spare_blocks *
					    KTRACE_BLOCK_SIZE,
	};
	int i;

	layout->size = KTRACE_AREA_ALIGN;
	for (i = 0; i < KTRACE_AREA_USED_; i++) {
		struct ktrace_area *area = &layout->areas[order[i]];

		area->offset = layout->size;
		area->size = sizes[order[i]];
		layout->size += ktrace_round_up(area->size, KTRACE_AREA_ALIGN);
	}
}

/*
 * Divides a budget among @cpus possible CPUs. Where rseq works, spare rings serve only the odd
 * record, so they are the smallest there are and come on top of the budget.
 */
int ktrace_layout_plan(struct ktrace_layout *layout, const struct ktrace_attach_args *args,
		       __u32 cpus)
{
	__u64 budget = args->budget;

	if (args->flags & ~KTRACE_ATTACH_NO_RSEQ)
		return -EINVAL;
	if (budget > KTRACE_MAX_BUDGET || args->spares > KTRACE_MAX_SPARES || !cpus ||
	    cpus > MAX_CPUS)
		return -E2BIG;
	if (!budget)
		budget = default_budget(cpus, !(args->flags & KTRACE_ATTACH_NO_RSEQ));

	memset(layout, 0, sizeof(*layout));
	layout->block_size = KTRACE_BLOCK_SIZE;
	layout->cpu_blocks = KTRACE_MIN_BLOCKS;
	layout->spare_blocks = KTRACE_MIN_BLOCKS;
	if (args->flags & KTRACE_ATTACH_NO_RSEQ) {
		layout->spare_rings = args->spares ? args->spares : 128;
		layout->spare_blocks = blocks_within(budget, layout->spare_rings);
	} else {
		layout->spare_rings = args->spares ? args->spares : 32;
		layout->cpu_rings = cpus;
		layout->cpu_blocks = blocks_within(budget, cpus);
	}
	place_areas(layout);
	return 0;
}

static bool rings_fit(const struct ktrace_layout *layout, int area, __u32 rings, __u32 blocks)
{
	return is_power_of_two(blocks) && blocks >= KTRACE_MIN_BLOCKS &&
	       (__u64)blocks * layout->block_size <= KTRACE_MAX_BUDGET &&
	       (__u64)rings * blocks * layout->block_size <= layout->areas[area].size;
}

/* For a layout that anyone may have written: after this, no offset derived from it overflows. */
int ktrace_layout_check(const struct ktrace_layout *layout)
{
	int i;

	if (layout->size > 2 * KTRACE_MAX_BUDGET || !is_power_of_two(layout->block_size) ||
	    layout->block_size < 4 * KIB || layout->block_size > 64 * KIB ||
	    layout->cpu_rings > MAX_CPUS || layout->spare_rings > KTRACE_MAX_SPARES)
		return -EINVAL;
	for (i = 0; i < KTRACE_AREA_MAX; i++) {
		const struct ktrace_area *area = &layout->areas[i];

		if (area->offset % 8 || area->offset > layout->size ||
		    area->size > layout->size - area->offset)
			return -EINVAL;
	}
	if (ktrace_layout_rings(layout) * sizeof(struct ktrace_head) >
		    layout->areas[KTRACE_AREA_HEADS].size ||
	    !rings_fit(layout, KTRACE_AREA_CPU_RINGS, layout->cpu_rings, layout->cpu_blocks) ||
	    !rings_fit(layout, KTRACE_AREA_SPARE_RINGS, layout->spare_rings, layout->spare_blocks))
		return -EINVAL;
	return 0;
}
