/* SPDX-License-Identifier: MIT */
/* Adds the kernel's events to a recording, and with KVM's those of the guests. */
#ifndef KTRACE_READ_KERNEL_LIVE_H
#define KTRACE_READ_KERNEL_LIVE_H

#include "instance.h"
#include "read/trace/collector.h"

/* All that this points to must last as long as the recording. */
struct ktrace_kernel_config {
	const char *name; /* from ktrace_instance_name() */
	const struct ktrace_kernel_events *events;
	__u64 cpu_bytes; /* of each CPU's buffer; 0 for the default */

	const char *guest_dir; /* where VMMs may put their guests' buffers, or NULL */
	const char *const *guests; /* more buffers, which need not exist yet */
	size_t nr_guests;
	const char *guest_elf; /* or NULL */

	void (*warn)(void *context, const char *message);
	void *context;
};

/* Both return 0 or a negative errno. The extra's .close removes the instance. */
int ktrace_kernel_extra_new(struct ktrace_extra **extra, const struct ktrace_kernel_config *config);
/* Starts tracing: once the collector is there, so that programs' events begin no later. */
int ktrace_kernel_extra_start(struct ktrace_extra *extra);

#endif
