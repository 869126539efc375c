// SPDX-License-Identifier: MIT
#include "stacks.h"

void report_stacks_init(struct report_stacks *stacks)
{
	*stacks = (struct report_stacks){ .count = 1 };
	stacks->frames = cli_need(calloc(REPORT_MAX_FRAMES, sizeof(*stacks->frames)));
}

void report_stacks_clear(struct report_stacks *stacks)
{
	free(stacks->frames);
	ktrace_map_clear(&stacks->children, NULL);
}

bool report_frame_is_in(const struct report_frame *frame, const struct report_name *name)
{
	while (frame && frame->name != name)
		frame = frame->parent;
	return frame;
}

struct report_frame *report_stacks_find(struct report_stacks *stacks, struct report_frame *parent,
					const struct report_name *name)
{
	__u64 key = (__u64)name->index * REPORT_MAX_FRAMES + parent->index;
	struct report_frame *frame = ktrace_map_get(&stacks->children, key);

	if (!frame) {
		if (stacks->count == REPORT_MAX_FRAMES || parent->depth == REPORT_MAX_DEPTH) {
			stacks->is_cut = true;
			return parent;
		}
		frame = &stacks->frames[stacks->count];
		frame->name = name;
		frame->parent = parent;
		frame->index = stacks->count++;
		frame->depth = parent->depth + 1;
		frame->is_recursive = report_frame_is_in(parent, name);
		report_map_set(&stacks->children, key, frame);
	}
	parent->recent[name->type->name_index % REPORT_RECENT] = frame;
	return frame;
}
