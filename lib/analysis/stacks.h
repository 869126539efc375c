/* SPDX-License-Identifier: MIT */
/*
 * Self time by stack of spans: the tree behind a flame graph. It holds each moment of a thread at
 * most once. So a span that stands alone gets only the time that no other span of its thread has.
 */
#ifndef KTRACE_ANALYSIS_STACKS_H
#define KTRACE_ANALYSIS_STACKS_H

#include "names.h"

/* Past these, a span's time goes to the nearest caller that has a frame. */
#define ANALYSIS_MAX_FRAMES (1U << 18)
#define ANALYSIS_MAX_DEPTH 512
#define ANALYSIS_RECENT 4

struct analysis_frame {
	const struct analysis_name *name; /* NULL in the root */
	struct analysis_frame *parent;
	struct analysis_frame *recent[ANALYSIS_RECENT]; /* some of its children */
	__u64 self;
	__u64 count;
	__u32 index; /* greater than its parent's */
	__u16 depth;
	bool is_recursive; /* a frame above it has its name */
};

struct analysis_stacks {
	struct analysis_frame *frames; /* the root first */
	__u32 count;
	bool is_cut; /* a limit was reached */
	struct ktrace_map children;
};

void analysis_stacks_init(struct analysis_stacks *stacks);
void analysis_stacks_clear(struct analysis_stacks *stacks);
struct analysis_frame *analysis_stacks_find(struct analysis_stacks *stacks,
					    struct analysis_frame *parent,
					    const struct analysis_name *name);

/* The frame of @name under @parent; at a limit, @parent. */
static inline struct analysis_frame *analysis_stacks_child(struct analysis_stacks *stacks,
							   struct analysis_frame *parent,
							   const struct analysis_name *name)
{
	struct analysis_frame *frame = parent->recent[name->type->name_index % ANALYSIS_RECENT];

	return frame && frame->name == name ? frame : analysis_stacks_find(stacks, parent, name);
}

#endif
