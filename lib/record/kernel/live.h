/* SPDX-License-Identifier: MIT */
/* Adds the kernel's events to a recording, and with KVM's those of the guests. */
#ifndef KTRACE_RECORD_KERNEL_LIVE_H
#define KTRACE_RECORD_KERNEL_LIVE_H

#include "instance.h"
#include "read/live/collector.h"

/* All that this points to must last as long as the recording. */
struct ktrace_kernel_config {
	const char *name; /* from ktrace_instance_name() */
	const struct ktrace_kernel_events *events;
	__u64 cpu_bytes; /* of each CPU's buffer; 0 for the default */

	const struct ktrace_array *probes; /* of struct ktrace_probe */
	const struct ktrace_array *notes; /* sentences that the trace is to say about itself */
	const __u32 *pids; /* if there are any, the probes' hits in other processes stay out */
	size_t nr_pids;
	const char *instance; /* if set, .pids are this VM, and other VMs' events stay out too */
	bool names_vms; /* events carry the name of the VM that their process runs, if any */
	bool needs_proc; /* the caller looks the events' pids up in /proc */

	const char *guest_dir; /* where VMMs may put their guests' buffers, or NULL */
	const char *const *guests; /* more buffers, which need not exist yet */
	size_t nr_guests;
	const char *guest_elf; /* or NULL */

	void (*warn)(void *context, const char *message);
	void *context;
};

/*
 * Both return 0 or a negative errno. The extra's .close removes the instance, and then
 * ktrace_uprobes_sweep() removes the probes. -ESRCH says that .pids are not the kernel's own, as in
 * a PID namespace.
 */
int ktrace_kernel_extra_new(struct ktrace_extra **extra, const struct ktrace_kernel_config *config);
/* Starts tracing: once the collector is there, so that programs' events begin no later. */
int ktrace_kernel_extra_start(struct ktrace_extra *extra);
/* Sets the config's .probes from @first on, which were added since. A refusal gets a warning. */
void ktrace_kernel_extra_add_probes(struct ktrace_extra *extra, size_t first);

#endif
