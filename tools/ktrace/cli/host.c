// SPDX-License-Identifier: MIT
#include <sys/stat.h>

#include "cli.h"
#include "common/host.h"
#include "host.h"
#include "record/probes/process.h"
#include "record/probes/uprobes.h"
#include "record/probes/vmm.h"
#include "rules.h"

/* A program that has been replaced keeps its probes, and with them its room on the disk. */
#define MAX_PROGRAMS 32
/* A search for back ends reads every descriptor on the host, and gets a twentieth of the time. */
#define SEARCH_DUTY 20

/* Tracing any system call would slow all that the host makes. */
static void choose_events(struct ktrace_kernel_events *events)
{
	size_t i;

	for (i = 0; ktrace_vmm_kernel_events[i]; i++)
		ktrace_kernel_events_choose(events, ktrace_vmm_kernel_events[i], true);
	ktrace_kernel_events_choose(events, "syscalls:*", false);
	ktrace_kernel_events_choose(events, "io_uring:*", false);
	if (!ktrace_kernel_events_find(events, "kvm", "kvm_entry"))
		cli_note("the kernel has no kvm events: load KVM's module, and start again");
}

static void explain_failure(int error)
{
	if (error == -ESRCH)
		cli_note(
			"going on without the kernel's events: they need the host's PID namespace");
	else
		cli_note("going on without the kernel's events, which need root and tracefs: %s",
			 strerror(-error));
}

void cli_host_open(struct cli_host *host)
{
	const struct ktrace_kernel_config config = {
		.name = host->name,
		.events = &host->events,
		.probes = &host->probes,
		.notes = &host->notes,
		.needs_proc = true,
		.warn = cli_warn_callback,
	};
	int error;

	if (host->without_kernel)
		return;
	error = ktrace_kernel_events_list(&host->events);
	if (!error) {
		choose_events(&host->events);
		ktrace_instance_name(host->name);
		cli_start_janitor(&host->janitor, cli_remove_instance, host->name);
		error = ktrace_kernel_extra_new(&host->extra, &config);
	}
	if (error)
		explain_failure(error);
}

void cli_host_start(struct cli_host *host, struct ktrace_stores *stores,
		    const struct ktrace_collector *collector)
{
	int error = host->extra ? ktrace_kernel_extra_start(host->extra) : 0;

	host->stores = stores;
	host->collector = collector;
	if (error)
		explain_failure(error);
}

/* A QEMU that is built on ktrace has these events as sites. */
static void enable_sites(struct cli_host *host)
{
	const struct ktrace_probe_spec *spec;
	struct cli_rules rules = { 0 };
	int error;

	if (host->lease)
		return;
	for (spec = ktrace_vmm_events; spec->symbol; spec++)
		cli_rules_add(&rules, spec->symbol, true);
	error = ktrace_stores_lease_rules(host->stores, &rules.list, 0, &host->lease);
	if (error)
		cli_rules_error(host->stores, 0, error);
	cli_rules_free(&rules);
}

int cli_find_probes(struct ktrace_array *probes, const char *path,
		    const struct ktrace_probe_spec *specs, typeof(ktrace_probes_find_usdt) *find)
{
	struct ktrace_image image;
	int count = 0, result = 0;

	if (ktrace_image_open(&image, path))
		return 0;
	for (; result >= 0 && specs->symbol; specs++) {
		result = find(probes, &image, path, specs);
		count += result;
	}
	ktrace_image_close(&image);
	if (result == -ENOMEM)
		cli_need(NULL);
	return result < 0 ? result : count;
}

/*
 * A probe is on a file, so it is hit by every process that runs the file, now or later. One of those
 * may have a seccomp filter, as the process 0 is taken to have.
 */
static void find_probes(struct cli_host *host, const char *path, bool is_back_end, bool has_sites)
{
	struct ktrace_array *probes = &host->probes;
	bool may_return = !ktrace_uprobe_return_is_unsafe(0);

	if (is_back_end && may_return)
		cli_find_probes(probes, path, ktrace_vmm_back_end_functions,
				ktrace_probes_find_function);
	if (has_sites || cli_find_probes(probes, path, ktrace_vmm_events, ktrace_probes_find_usdt))
		return;
	if (may_return)
		cli_find_probes(probes, path, ktrace_vmm_functions, ktrace_probes_find_function);
}

/* Each container sees a file of their common image on a device of its own. */
static __u64 program_key(const struct stat *file)
{
	return (file->st_ino * 1000003 + file->st_size) * 1000003 + file->st_mtime;
}

static void attach(struct cli_host *host, __u32 pid, bool is_back_end)
{
	bool has_sites = ktrace_collector_covers(host->collector, pid);
	size_t first = host->probes.count;
	struct stat file;
	char path[32];

	if (has_sites)
		enable_sites(host);
	snprintf(path, sizeof(path), "/proc/%u/exe", pid);
	if (stat(path, &file) || ktrace_map_get(&host->programs, program_key(&file)))
		return;
	if (host->programs.count == MAX_PROGRAMS) {
		cli_note(
			"process %u gets no probes, since %d programs have them; a restart frees those",
			pid, MAX_PROGRAMS);
		return;
	}
	find_probes(host, path, is_back_end, has_sites);
	if (host->probes.count == first)
		return;
	if (ktrace_map_set(&host->programs, program_key(&file), host))
		cli_need(NULL);
	ktrace_kernel_extra_add_probes(host->extra, first);
}

void cli_host_follow(struct cli_host *host, __u32 pid)
{
	if (!host->extra || host->without_probes || ktrace_process_check_vm(pid))
		return;
	attach(host, pid, false);
	if (ktrace_buffer_add(&host->unsearched, &pid, sizeof(pid)))
		cli_need(NULL);
}

void cli_host_tend(struct cli_host *host)
{
	__u64 now = ktrace_host_time(CLOCK_MONOTONIC), used;
	struct ktrace_buffer found = { 0 };
	const __u32 *pids;
	__u32 vmm;
	size_t i;

	if (!host->unsearched.length || now < host->search_due)
		return;
	host->unsearched.length -= sizeof(vmm);
	memcpy(&vmm, host->unsearched.data + host->unsearched.length, sizeof(vmm));
	used = ktrace_host_time(CLOCK_THREAD_CPUTIME_ID);
	ktrace_process_back_ends(vmm, &found);
	host->search_due = now + SEARCH_DUTY * (ktrace_host_time(CLOCK_THREAD_CPUTIME_ID) - used);
	pids = (const __u32 *)found.data;
	for (i = 0; i < found.length / sizeof(*pids); i++) {
		attach(host, pids[i], true);
		host->back_end(host->context, vmm, pids[i]);
	}
	ktrace_buffer_clear(&found);
}

void cli_host_close(struct cli_host *host)
{
	ktrace_lease_end(host->lease);
	if (host->extra)
		host->extra->close(host->extra);
	cli_end_janitor(&host->janitor);
	ktrace_kernel_events_clear(&host->events);
	ktrace_probes_clear(&host->probes);
	ktrace_map_clear(&host->programs, NULL);
	ktrace_buffer_clear(&host->unsearched);
}
