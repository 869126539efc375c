/* SPDX-License-Identifier: MIT */
/* What KVM's debugfs says of the vCPUs that exist now. */
#ifndef KTRACE_RECORD_KERNEL_KVM_H
#define KTRACE_RECORD_KERNEL_KVM_H

#include "read/guest/vcpus.h"

/* @creator is the thread that made the VM. A result other than 0 ends the walk. */
typedef int ktrace_kvm_fn(void *context, __u32 creator, __u32 id,
			  const struct ktrace_tsc_transform *transform);

/* Calls @found for the vCPU @id of each VM below @dir, or with a negative @id for every vCPU. */
int ktrace_kvm_walk(const char *dir, __s32 id, ktrace_kvm_fn *found, void *context);

#endif
