// SPDX-License-Identifier: MIT
#include "kernel.h"

static const struct {
	const char *category;
	const char *name;
	enum analysis_role role;
	const char *fields[ANALYSIS_ROLE_FIELDS];
} known[] = {
	{ "sched", "sched_switch", ANALYSIS_SWITCH, { "prev_pid", "prev_state", "next_pid" } },
	{ "sched", "sched_waking", ANALYSIS_WAKE, { "pid" } },
	{ "sched", "sched_wakeup", ANALYSIS_WAKE, { "pid", "target_cpu", "pid" } },
	{ "sched", "sched_wakeup_new", ANALYSIS_WAKE, { "pid", "target_cpu", "pid" } },
	{ "block", "block_bio_queue", ANALYSIS_IO, { "dev", "sector" } },
	{ "block", "block_bio_complete", ANALYSIS_IO_DONE, { "dev", "sector" } },
	{ "block", "block_rq_complete", ANALYSIS_IO_DONE, { "dev", "sector" } },
	{ "kvm", "kvm_entry", ANALYSIS_ENTRY, { NULL } },
	{ "kvm", "kvm_exit", ANALYSIS_EXIT, { "exit_reason", "isa" } },
	{ "kvm", "kvm_userspace_exit", ANALYSIS_USER_EXIT, { "reason", "errno" } },
	{ "kvm", "kvm_fpu", ANALYSIS_FPU, { "load" } },
	{ "kvm", "kvm_vcpu_wakeup", ANALYSIS_HALT_END, { NULL } },
	{ "kvm", "kvm_pio", ANALYSIS_PIO, { "port", "rw" } },
	{ "kvm", "kvm_mmio", ANALYSIS_MMIO, { "gpa", "type" } },
	{ "kvm", "kvm_fast_mmio", ANALYSIS_FAST_MMIO, { "gpa" } },
	{ "kvm", "kvm_msr", ANALYSIS_MSR, { "ecx", "write" } },
};

struct layout {
	enum analysis_role role;
	int fields[ANALYSIS_ROLE_FIELDS];
	int reason_name;
};

static struct layout *new_layout(const struct ktrace_read_type *type)
{
	struct layout *layout = analysis_new(struct layout);
	size_t i, j;

	memset(layout->fields, -1, sizeof(layout->fields));
	layout->reason_name = analysis_find_field(type, "reason_name");
	for (i = 0; i < KTRACE_ARRAY_SIZE(known); i++) {
		if (strcmp(type->name, known[i].name) || strcmp(type->category, known[i].category))
			continue;
		layout->role = known[i].role;
		for (j = 0; j < ANALYSIS_ROLE_FIELDS && known[i].fields[j]; j++)
			layout->fields[j] = analysis_find_field(type, known[i].fields[j]);
	}
	/* Text of an unknown layout gives an access without its address. */
	if (layout->role >= ANALYSIS_PIO && layout->role <= ANALYSIS_MSR && layout->fields[0] < 0)
		layout->role = ANALYSIS_OTHER;
	return layout;
}

static const struct layout *get_layout(struct analysis_kernel *kernel,
				       const struct ktrace_read_type *type)
{
	struct layout *layout = ktrace_array_get(&kernel->layouts, type->index);

	if (!layout) {
		layout = new_layout(type);
		analysis_array_set(&kernel->layouts, type->index, layout);
		kernel->roles |= 1U << layout->role;
	}
	return layout;
}

static __u64 get_value(const struct ktrace_read_event *event, int field)
{
	return field < 0 ? 0 : event->values[field].u;
}

void analysis_kernel_decode(struct analysis_kernel *kernel, const struct ktrace_read_event *event,
			    struct analysis_kernel_event *decoded)
{
	const struct layout *layout = get_layout(kernel, event->type);
	size_t i;

	decoded->role = layout->role;
	for (i = 0; i < ANALYSIS_ROLE_FIELDS; i++)
		decoded->values[i] = get_value(event, layout->fields[i]);
}

void analysis_kernel_reason(struct analysis_kernel *kernel, const struct ktrace_read_event *event,
			    char reason[ANALYSIS_REASON_SIZE])
{
	const struct layout *layout = get_layout(kernel, event->type);
	int field = layout->reason_name;

	if (field >= 0 && event->type->fields[field].type == KTRACE_TYPE_STRING &&
	    event->values[field].length) {
		size_t length = ktrace_min(event->values[field].length, ANALYSIS_REASON_SIZE - 1);

		memcpy(reason, event->values[field].data, length);
		reason[length] = '\0';
	} else {
		snprintf(reason, ANALYSIS_REASON_SIZE, "0x%llx",
			 get_value(event, layout->fields[0]));
	}
}

void analysis_kernel_clear(struct analysis_kernel *kernel)
{
	ktrace_array_clear(&kernel->layouts, free);
}
