/* SPDX-License-Identifier: MIT */
/* What one VM did in one interval. */
#ifndef KTRACE_TOP_VM_H
#define KTRACE_TOP_VM_H

#include "cli/values.h"

struct top_vm {
	char *instance;
	__u32 pid; /* of the process that has its vCPUs, or else of its first */
	unsigned int nr_processes;
	struct ktrace_array names; /* of all the spans and requests that it has ever had */

	__u64 events;
	__u64 lost;
	__u64 capped;
	__u64 layers[ANALYSIS_NO_LAYER + 1];
	struct ktrace_map tallies; /* by the address of a name */
	struct ktrace_map exits; /* by the address of a reason */
};

void top_vm_add_span(struct top_vm *vm, const struct analysis_span *span);
void top_vm_add_request(struct top_vm *vm, const struct analysis_request *request);
/* @reason must last as long as @vm. */
void top_vm_add_exit(struct top_vm *vm, const char *reason, __u64 duration);

json_t *top_vm_json(struct top_vm *vm);
/* Starts the next interval. */
void top_vm_reset(struct top_vm *vm);
void top_vm_free(void *item);

#endif
