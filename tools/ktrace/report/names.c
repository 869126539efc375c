// SPDX-License-Identifier: MIT
#include "names.h"

struct report_name *report_names_add(struct report_names *names, __u32 index,
				     const struct ktrace_read_type *type, enum report_kind kind)
{
	struct report_name *name = report_new(struct report_name);

	name->type = type;
	name->index = index;
	name->kind = kind;
	if (kind == REPORT_SPAN && !strcmp(type->category, "func"))
		name->kind = REPORT_FUNCTION;
	name->overlaps = type->flags & KTRACE_READ_TYPE_ASYNC;
	report_array_set(&names->by_index, index, name);
	return name;
}

static void free_name(void *item)
{
	struct report_name *name = item;

	if (name)
		report_latency_clear(&name->latency);
	free(name);
}

void report_names_clear(struct report_names *names)
{
	ktrace_array_clear(&names->by_index, free_name);
}
