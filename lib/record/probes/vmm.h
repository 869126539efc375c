/* SPDX-License-Identifier: MIT */
/*
 * Which events follow a disk request through a VMM, and where each kind of build offers them.
 * lib/analysis/disk/steps.c says what they mean, under the names and fields that they get here.
 */
#ifndef KTRACE_RECORD_PROBES_VMM_H
#define KTRACE_RECORD_PROBES_VMM_H

#include "probe.h"

/* Each table ends with a zeroed row. */

/* QEMU's own events, which are ktrace's sites or USDT probes if it was built so. */
extern const struct ktrace_probe_spec ktrace_vmm_events[];
/* What stands in for them in a build that has neither. */
extern const struct ktrace_probe_spec ktrace_vmm_functions[];
/* libvhost-user has no events, so a back end gets these probes in any build. */
extern const struct ktrace_probe_spec ktrace_vmm_back_end_functions[];

/* The kernel's events, as rules. One that this kernel lacks is left out. */
extern const char *const ktrace_vmm_kernel_events[];

#endif
