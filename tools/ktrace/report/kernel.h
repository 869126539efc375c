/* SPDX-License-Identifier: MIT */
/* The kernel's events that the report understands. Fields go by name, as layouts differ. */
#ifndef KTRACE_REPORT_KERNEL_H
#define KTRACE_REPORT_KERNEL_H

#include "base.h"

/* Each with the fields that it puts in .values. */
enum report_role {
	REPORT_OTHER,
	REPORT_SWITCH, /* prev_pid, prev_state, next_pid */
	REPORT_WAKE, /* pid */
	REPORT_ENTRY,
	REPORT_EXIT, /* exit_reason, isa */
	REPORT_USER_EXIT, /* reason, errno */
	REPORT_FPU, /* load */
	REPORT_HALT_END,
	REPORT_PIO, /* port, rw */
	REPORT_MMIO, /* gpa, type */
	REPORT_FAST_MMIO, /* gpa */
	REPORT_MSR, /* ecx, write */
};

#define REPORT_ROLE_FIELDS 3
#define REPORT_REASON_SIZE 32

struct report_kernel_event {
	enum report_role role;
	__u64 values[REPORT_ROLE_FIELDS]; /* 0 for a field that this kernel lacks */
};

/* Zeroed, it is empty. */
struct report_kernel {
	struct ktrace_array layouts; /* by type */
	__u32 roles; /* a bit for each that was seen */
};

void report_kernel_decode(struct report_kernel *kernel, const struct ktrace_read_event *event,
			  struct report_kernel_event *decoded);
/* The name of a REPORT_EXIT's reason. */
void report_kernel_reason(struct report_kernel *kernel, const struct ktrace_read_event *event,
			  char reason[REPORT_REASON_SIZE]);
void report_kernel_clear(struct report_kernel *kernel);

static inline bool report_kernel_has(const struct report_kernel *kernel, enum report_role role)
{
	return kernel->roles & 1U << role;
}

#endif
