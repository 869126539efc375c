/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Where everything lies in a producer's memory. */
#ifndef KTRACE_COMMON_ABI_LAYOUT_H
#define KTRACE_COMMON_ABI_LAYOUT_H

#include "base.h"

/* What ktrace_layout_plan() chooses. Readers take any block size that the ABI allows. */
#define KTRACE_BLOCK_SIZE 16384

/* Areas start at a multiple of the largest page size. */
#define KTRACE_AREA_ALIGN 65536

int ktrace_layout_plan(struct ktrace_layout *layout, const struct ktrace_attach_args *args,
		       __u32 cpus);
int ktrace_layout_check(const struct ktrace_layout *layout);

static inline __u32 ktrace_layout_rings(const struct ktrace_layout *layout)
{
	return layout->cpu_rings + layout->spare_rings;
}

static inline __u32 ktrace_layout_blocks(const struct ktrace_layout *layout, __u32 ring)
{
	return ring < layout->cpu_rings ? layout->cpu_blocks : layout->spare_blocks;
}

static inline __u64 ktrace_layout_ring_offset(const struct ktrace_layout *layout, __u32 ring)
{
	__u64 size = (__u64)ktrace_layout_blocks(layout, ring) * layout->block_size;

	if (ring < layout->cpu_rings)
		return layout->areas[KTRACE_AREA_CPU_RINGS].offset + ring * size;
	return layout->areas[KTRACE_AREA_SPARE_RINGS].offset + (ring - layout->cpu_rings) * size;
}

#endif
