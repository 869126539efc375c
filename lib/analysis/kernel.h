/* SPDX-License-Identifier: MIT */
/* The kernel's events that the analysis understands. Fields go by name, as layouts differ. */
#ifndef KTRACE_ANALYSIS_KERNEL_H
#define KTRACE_ANALYSIS_KERNEL_H

#include "base.h"

/* Each with the fields that it puts in .values. */
enum analysis_role {
	ANALYSIS_OTHER,
	ANALYSIS_SWITCH, /* prev_pid, prev_state, next_pid */
	ANALYSIS_WAKE, /* pid; and once its CPU has been chosen, target_cpu and pid again */
	ANALYSIS_IO, /* dev, sector */
	ANALYSIS_IO_DONE, /* dev, sector */
	ANALYSIS_ENTRY,
	ANALYSIS_EXIT, /* exit_reason, isa */
	ANALYSIS_USER_EXIT, /* reason, errno */
	ANALYSIS_FPU, /* load */
	ANALYSIS_HALT_END,
	ANALYSIS_PIO, /* port, rw */
	ANALYSIS_MMIO, /* gpa, type */
	ANALYSIS_FAST_MMIO, /* gpa */
	ANALYSIS_MSR, /* ecx, write */
};

#define ANALYSIS_ROLE_FIELDS 3
#define ANALYSIS_REASON_SIZE 32

struct analysis_kernel_event {
	enum analysis_role role;
	__u64 values[ANALYSIS_ROLE_FIELDS]; /* 0 for a field that this kernel lacks */
};

/* Zeroed, it is empty. */
struct analysis_kernel {
	struct ktrace_array layouts; /* by type */
	__u32 roles; /* a bit for each that was seen */
};

void analysis_kernel_decode(struct analysis_kernel *kernel, const struct ktrace_read_event *event,
			    struct analysis_kernel_event *decoded);
/* The name of a ANALYSIS_EXIT's reason. */
void analysis_kernel_reason(struct analysis_kernel *kernel, const struct ktrace_read_event *event,
			    char reason[ANALYSIS_REASON_SIZE]);
void analysis_kernel_clear(struct analysis_kernel *kernel);

static inline bool analysis_kernel_has(const struct analysis_kernel *kernel,
				       enum analysis_role role)
{
	return kernel->roles & 1U << role;
}

#endif
