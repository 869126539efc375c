// SPDX-License-Identifier: MIT
#include "live_kinds.h"

static const struct {
	const char *system;
	const char *name;
	enum news news;
	const char *number;
} telling_events[] = {
	{ "kvm", "kvm_entry", NEWS_ENTRY, "vcpu_id" },
	{ "kvm", "kvm_exit", NEWS_EXIT, "vcpu_id" },
	{ "kvm", "kvm_write_tsc_offset", NEWS_ALWAYS, "" },
	{ "sched", "sched_switch", NEWS_SWITCH, "next_pid" },
	{ "task", "task_newtask", NEWS_ALWAYS, "" },
	{ "task", "task_rename", NEWS_ALWAYS, "" },
	{ "block", "block_bio_queue", NEWS_DEVICE, "dev" },
};

/* Returns the offset of a plain field of that size, or 0. */
static __u32 find_field(struct kind *kind, const struct ktrace_kernel_format *format,
			const char *name, __u32 size)
{
	const struct ktrace_kernel_field *field = ktrace_kernel_field(format,
								      ktrace_slice_of(name));

	if (!field)
		return 0;
	if (field->size != size || field->is_dynamic)
		kind->news = NEWS_ALWAYS;
	kind->min_size = ktrace_max(kind->min_size, field->offset + field->size);
	return field->offset;
}

static bool is_named(const struct ktrace_kernel_format *format, const char *system,
		     const char *name)
{
	return !strcmp(format->system, system) &&
	       ktrace_slice_length(format->name) == strlen(name) &&
	       !memcmp(format->name.at, name, strlen(name));
}

int ktrace_kernel_add_kind(struct ktrace_kernel_live *live, __u16 id)
{
	const struct ktrace_kernel_format *format = ktrace_map_get(&live->instance.formats.by_id,
								   id);
	struct kind *kind;
	size_t i;

	if (!format)
		return -ENOENT;
	kind = calloc(1, sizeof(*kind));
	if (!kind || ktrace_array_set(&live->kinds, id, kind)) {
		free(kind);
		return -ENOMEM;
	}
	live->has_switches |= is_named(format, "sched", "sched_switch");
	kind->is_scoped = ktrace_kernel_is_scoped(live, format->system);
	kind->is_hidden = (live->hides_new_tasks && is_named(format, "task", "task_newtask")) ||
			  (live->hides_renames && is_named(format, "task", "task_rename"));
	for (i = 0; i < KTRACE_ARRAY_SIZE(telling_events); i++) {
		if (!is_named(format, telling_events[i].system, telling_events[i].name))
			continue;
		kind->news = telling_events[i].news;
		kind->number = find_field(kind, format, telling_events[i].number, 4);
		kind->prev_comm = find_field(kind, format, "prev_comm", COMM_SIZE);
		kind->next_comm = find_field(kind, format, "next_comm", COMM_SIZE);
	}
	return ktrace_encoder_format(live->encoder, id, format->system, format->text.at,
				     ktrace_slice_length(format->text));
}
