/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A VM's name, as its VMM's command line gives it. Launchers such as libvirt and Firecracker's jailer
 * clear the environment, but always pass one of these:
 *
 *   -name [guest=]NAME[,...]   QEMU and StratoVirt; also with two dashes, as kvmtool has it
 *   --id NAME                  Firecracker
 *
 * A longer name than KTRACE_MAX_INSTANCE bytes is cut, and ends in a hash of the whole, so that two
 * VMs stay apart.
 */
#ifndef KTRACE_COMMON_INSTANCE_H
#define KTRACE_COMMON_INSTANCE_H

#include "common/abi/base.h"

/* @arguments is as /proc/PID/cmdline holds it. @name is left empty if they give none. */
void ktrace_instance_from_arguments(char name[KTRACE_MAX_INSTANCE + 1], const char *arguments,
				    size_t size);

/*
 * A running process's name: its KTRACE_INSTANCE, else what its command line gives, else COMM-PID.
 * Returns 0 or a negative errno.
 */
int ktrace_instance_of(char name[KTRACE_MAX_INSTANCE + 1], __u32 pid);

#endif
