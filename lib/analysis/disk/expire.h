/* SPDX-License-Identifier: MIT */
#ifndef KTRACE_ANALYSIS_DISK_EXPIRE_H
#define KTRACE_ANALYSIS_DISK_EXPIRE_H

#include "disk.h"

/*
 * For live views. A request that the VMM has finished waits for its interrupt, or for its queue's
 * next request, and on a quiet disk neither may come. This hands out those that have waited long.
 * @disks may be NULL.
 */
void analysis_disks_expire(struct analysis_disks *disks, __u64 now);
/* Frees the durations and the requests that are kept for the VM of @pid, which has ended. */
void analysis_disks_release(struct analysis_disks *disks, __u32 pid);

#endif
