/* SPDX-License-Identifier: MIT */
/* What /proc says of a process that is to be probed. Calls return 0 or a negative errno. */
#ifndef KTRACE_RECORD_PROBES_PROCESS_H
#define KTRACE_RECORD_PROBES_PROCESS_H

#include "util/map.h"

/*
 * Adds to @paths a name for each file whose code the process has mapped, its program first. These
 * are links in /proc, which also reach a file in a container, and one that has been replaced since.
 */
int ktrace_process_files(__u32 pid, struct ktrace_array *paths);

/* Adds the __u32 ID of each of its threads to @tids. */
int ktrace_process_threads(__u32 pid, struct ktrace_buffer *tids);

/* -ENODEV if it has no KVM virtual machine open. */
int ktrace_process_check_vm(__u32 pid);

/* Adds to @pids the other processes that hold one of its eventfds, as vhost-user back ends do. */
int ktrace_process_back_ends(__u32 pid, struct ktrace_buffer *pids);

#endif
