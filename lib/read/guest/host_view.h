/* SPDX-License-Identifier: MIT */
/* What the host's inputs say about its VMs, which it takes to place a guest's first event. */
#ifndef KTRACE_READ_GUEST_HOST_VIEW_H
#define KTRACE_READ_GUEST_HOST_VIEW_H

#include "align.h"
#include "read/instances.h"
#include "read/source.h"
#include "vcpus.h"

struct ktrace_vm {
	__u32 pid; /* of its VMM; or a vCPU's tid, if the trace does not tell the process */
	struct ktrace_signals with_guest; /* KVM sends interrupts, and receives doorbells */
	struct ktrace_signals with_vmm; /* and the other way round */
};

/* Zeroed, it knows nothing. Its strings last until it is cleared. */
struct ktrace_host_view {
	struct ktrace_reader *reader;
	struct ktrace_vcpus vcpus;
	struct ktrace_instances instances;
	struct ktrace_array vms;
	struct ktrace_map vms_by_pid;
	struct ktrace_map last_exits; /* by tid */
	const char *clock; /* as in struct ktrace_source */
	__u64 tsc_rate; /* as in struct ktrace_clock, or 0 */
	__u64 first; /* the times of the first and the last event */
	__u64 last;
};

/* Reads those of @reader's inputs that may hold the host's kernel events. Fails as a source does. */
int ktrace_host_view_read(struct ktrace_host_view *host, struct ktrace_reader *reader);
void ktrace_host_view_clear(struct ktrace_host_view *host);

/* Fails with a message that asks which of the VMs ran the guest of @path. */
int ktrace_host_view_ask_pid(struct ktrace_reader *reader, const char *path, const __u32 *pids,
			     size_t count);

#endif
