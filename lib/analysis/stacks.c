// SPDX-License-Identifier: MIT
#include "stacks.h"

void analysis_stacks_init(struct analysis_stacks *stacks)
{
	*stacks = (struct analysis_stacks){ .count = 1 };
	stacks->frames = analysis_need(calloc(ANALYSIS_MAX_FRAMES, sizeof(*stacks->frames)));
}

void analysis_stacks_clear(struct analysis_stacks *stacks)
{
	free(stacks->frames);
	ktrace_map_clear(&stacks->children, NULL);
}

static bool is_in(const struct analysis_frame *frame, const struct analysis_name *name)
{
	while (frame && frame->name != name)
		frame = frame->parent;
	return frame;
}

struct analysis_frame *analysis_stacks_find(struct analysis_stacks *stacks,
					    struct analysis_frame *parent,
					    const struct analysis_name *name)
{
	__u64 key = (__u64)name->index * ANALYSIS_MAX_FRAMES + parent->index;
	struct analysis_frame *frame = ktrace_map_get(&stacks->children, key);

	if (!frame) {
		if (stacks->count == ANALYSIS_MAX_FRAMES || parent->depth == ANALYSIS_MAX_DEPTH) {
			stacks->is_cut = true;
			return parent;
		}
		frame = &stacks->frames[stacks->count];
		frame->name = name;
		frame->parent = parent;
		frame->index = stacks->count++;
		frame->depth = parent->depth + 1;
		frame->is_recursive = is_in(parent, name);
		analysis_map_set(&stacks->children, key, frame);
	}
	parent->recent[name->type->name_index % ANALYSIS_RECENT] = frame;
	return frame;
}
