/* SPDX-License-Identifier: MIT */
/*
 * The kernel's events for probes. They belong to all of tracefs, so each gets a group whose name
 * starts with that of the recording's instance: that is how they are found again after a kill.
 */
#ifndef KTRACE_RECORD_PROBES_UPROBES_H
#define KTRACE_RECORD_PROBES_UPROBES_H

#include "probe.h"

#define KTRACE_UPROBE_GROUP_SIZE 64

/* Defines the @index'th probe of @instance, and names its @group. Returns 0 or a negative errno. */
int ktrace_uprobe_define(const struct ktrace_probe *probe, const char *instance, size_t index,
			 char group[KTRACE_UPROBE_GROUP_SIZE]);

/* Removes the probes of all recordings whose instances have gone. */
void ktrace_uprobes_sweep(void);

/*
 * Whether a probe of a return may kill process @pid. For some releases, the kernel made it enter a
 * system call of its own, which a seccomp filter refuses.
 */
bool ktrace_uprobe_return_is_unsafe(__u32 pid);

#endif
