/* SPDX-License-Identifier: MIT */
/* Self time by stack of spans: the tree behind a flame graph. */
#ifndef KTRACE_REPORT_STACKS_H
#define KTRACE_REPORT_STACKS_H

#include "names.h"

/* Past these, a span's time goes to the nearest caller that has a frame. */
#define REPORT_MAX_FRAMES (1U << 18)
#define REPORT_MAX_DEPTH 512
#define REPORT_RECENT 4

struct report_frame {
	const struct report_name *name; /* NULL in the root */
	struct report_frame *parent;
	struct report_frame *recent[REPORT_RECENT]; /* some of its children */
	__u64 self;
	__u64 count;
	__u32 index; /* greater than its parent's */
	__u16 depth;
	bool is_recursive; /* a frame above it has its name */
};

struct report_stacks {
	struct report_frame *frames; /* the root first */
	__u32 count;
	bool is_cut; /* a limit was reached */
	struct ktrace_map children;
};

void report_stacks_init(struct report_stacks *stacks);
void report_stacks_clear(struct report_stacks *stacks);
struct report_frame *report_stacks_find(struct report_stacks *stacks, struct report_frame *parent,
					const struct report_name *name);
/* Whether @frame or one above it has @name. */
bool report_frame_is_in(const struct report_frame *frame, const struct report_name *name);

/* The frame of @name under @parent; at a limit, @parent. */
static inline struct report_frame *report_stacks_child(struct report_stacks *stacks,
						       struct report_frame *parent,
						       const struct report_name *name)
{
	struct report_frame *frame = parent->recent[name->type->name_index % REPORT_RECENT];

	return frame && frame->name == name ? frame : report_stacks_find(stacks, parent, name);
}

#endif
