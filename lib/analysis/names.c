// SPDX-License-Identifier: MIT
#include "names.h"

struct analysis_name *analysis_names_add(struct analysis_names *names, __u32 index,
					 const struct ktrace_read_type *type,
					 enum analysis_kind kind)
{
	struct analysis_name *name = analysis_new(struct analysis_name);

	name->type = type;
	name->index = index;
	name->kind = kind;
	if (kind == ANALYSIS_SPAN && !strcmp(type->category, "func"))
		name->kind = ANALYSIS_FUNCTION;
	name->overlaps = type->flags & KTRACE_READ_TYPE_ASYNC;
	analysis_array_set(&names->by_index, index, name);
	analysis_array_add(&names->all, name);
	return name;
}

struct analysis_name *analysis_names_found(struct analysis_names *names, const char *kind,
					   const char *category, const char *name)
{
	struct found {
		struct analysis_name name;
		struct ktrace_read_type type;
	} *found = analysis_new(struct found);

	found->type = (struct ktrace_read_type){ .category = category,
						 .name = name,
						 .file = "",
						 .format = "" };
	found->name.type = &found->type;
	found->name.kind = ANALYSIS_FOUND;
	found->name.found_kind = kind;
	found->name.index = UINT32_MAX / 2 + names->all.count;
	analysis_array_add(&names->all, &found->name);
	return &found->name;
}

static void free_name(void *item)
{
	struct analysis_name *name = item;

	analysis_latency_clear(&name->latency);
	free(name->recent);
	free(name);
}

void analysis_names_clear(struct analysis_names *names)
{
	ktrace_array_clear(&names->by_index, NULL);
	ktrace_array_clear(&names->all, free_name);
}
