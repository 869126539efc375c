/* SPDX-License-Identifier: MIT */
/*
 * What the kernel can tell of all the VMs on this host, for the commands that watch them live. These
 * are the events of record --vmm, and the probes for each VMM that the command comes across.
 */
#ifndef KTRACE_CLI_HOST_H
#define KTRACE_CLI_HOST_H

#include "janitor.h"
#include "record/kernel/live.h"
#include "record/probes/probe.h"
#include "store/control/control.h"

#define CLI_HOST_HELP                                                              \
	"      --no-probes        do not follow VMMs' disk requests with probes\n" \
	"      --no-kernel        do without the kernel's events, even as root\n"

/* Set the first four, and zero the rest. */
struct cli_host {
	bool without_kernel;
	bool without_probes;
	/* Told of each process that is found to serve the VM of @vmm. */
	void (*back_end)(void *context, __u32 vmm, __u32 pid);
	void *context;

	struct ktrace_extra *extra; /* for the collector; NULL without the kernel's events */

	/* Private */
	struct ktrace_kernel_events events;
	char name[KTRACE_INSTANCE_NAME_SIZE];
	struct cli_janitor janitor;
	struct ktrace_array probes;
	struct ktrace_array notes;
	struct ktrace_map programs; /* that have probes */
	struct ktrace_stores *stores;
	const struct ktrace_collector *collector;
	struct ktrace_lease *lease;
	struct ktrace_buffer unsearched; /* the pids of VMMs whose back ends are not known yet */
	__u64 search_due;
};

/* There is much to show without the kernel's events, so a failure of these two is only a note. */
void cli_host_open(struct cli_host *host);
void cli_host_start(struct cli_host *host, struct ktrace_stores *stores,
		    const struct ktrace_collector *collector);
/* Call this once for each process that turns out to have a vCPU. */
void cli_host_follow(struct cli_host *host, __u32 pid);
/* Call this between polls. It looks for back ends. */
void cli_host_tend(struct cli_host *host);
/* After the last poll, and while the stores are still open. */
void cli_host_close(struct cli_host *host);

/* Adds what @find finds of @specs, which end with a zeroed one. Returns how many, or -EINVAL. */
int cli_find_probes(struct ktrace_array *probes, const char *path,
		    const struct ktrace_probe_spec *specs, typeof(ktrace_probes_find_usdt) *find);

#endif
