// SPDX-License-Identifier: MIT
/* --vmm: finds a running VMM's back ends, and the best source of events that each of them has. */
#include <fcntl.h>

#include "common/host.h"
#include "common/instance.h"
#include "cli/host.h"
#include "record.h"
#include "record/probes/process.h"
#include "record/probes/uprobes.h"
#include "record/probes/vmm.h"

static bool has_site(const struct ktrace_inventory *inventory, const char *name)
{
	const struct ktrace_desc *event;
	size_t i;
	__u32 id;

	for (i = 0; i < inventory->count; i++) {
		const struct ktrace_stock *stock = &inventory->producers[i].stock;

		for (id = 0; id < stock->schemas.end; id++) {
			event = ktrace_stock_event(stock, id);
			if (event && !strcmp(event->name, name))
				return true;
		}
	}
	return false;
}

/* Returns how many of the table's events it has switched on, or -1 if @pid has no producer. */
static int enable_sites(struct record *record, __u32 pid)
{
	const struct ktrace_probe_spec *spec;
	struct ktrace_inventory inventory;
	struct ktrace_family family;
	int count;

	if (ktrace_family_find(&family, pid) ||
	    ktrace_inventory_take(&inventory, &record->stores, &family, false))
		return -1;
	count = inventory.count ? 0 : -1;
	for (spec = ktrace_vmm_events; spec->symbol; spec++) {
		if (!has_site(&inventory, spec->symbol))
			continue;
		cli_rules_add(&record->rules, spec->symbol, true);
		count++;
	}
	ktrace_inventory_free(&inventory);
	return count;
}

/* Returns where the process's events come from, in words. */
static const char *choose_source(struct record *record, __u32 pid, const char *program)
{
	struct record_kernel *kernel = &record->kernel;
	bool returns_are_unsafe = ktrace_uprobe_return_is_unsafe(pid);
	int sites = enable_sites(record, pid);

	if (pid != kernel->vmm && !returns_are_unsafe)
		cli_find_probes(&kernel->probes, program, ktrace_vmm_back_end_functions,
				ktrace_probes_find_function);
	if (sites > 0)
		return "its ktrace sites";
	if (cli_find_probes(&kernel->probes, program, ktrace_vmm_events, ktrace_probes_find_usdt) >
	    0)
		return "its USDT probes";
	if (!sites)
		return "the ktrace sites that it has on, and the kernel's events";
	if (returns_are_unsafe)
		return "the kernel's events alone, since before Linux 6.12.14 a probe can kill a process that has a seccomp filter";
	if (cli_find_probes(&kernel->probes, program, ktrace_vmm_functions,
			    ktrace_probes_find_function) > 0)
		return "uprobes on its exported functions";
	return "the kernel's events alone, which give doorbell to interrupt";
}

static void attach(struct record *record, __u32 pid)
{
	struct record_kernel *kernel = &record->kernel;
	char *program = cli_format("/proc/%u/exe", pid), *path = cli_format("/proc/%u/comm", pid);
	const char *source = choose_source(record, pid, program);
	char comm[32] = "", *note;

	ktrace_host_read(AT_FDCWD, path, comm, sizeof(comm));
	comm[strcspn(comm, "\n")] = '\0';
	note = cli_format("%s (pid %u), %s of vm \"%s\", is followed by %s", comm, pid,
			  pid == kernel->vmm ? "the VMM" : "a back end", kernel->instance, source);
	if (!record->quiet)
		cli_note("%s", note);
	if (ktrace_array_add(&kernel->notes, note))
		cli_need(NULL);
	free(program);
	free(path);
}

static int explain(__u32 pid, int error)
{
	if (error == -ENOENT)
		return cli_error("there is no process %u", pid);
	if (error == -ENODEV)
		return cli_error(
			"process %u runs no KVM virtual machine; for other programs, use -p and --probe",
			pid);
	return cli_error("cannot look at process %u: %s%s", pid, strerror(-error),
			 error == -EACCES ? "; run as root" : "");
}

int record_attach_vmm(struct record *record)
{
	struct ktrace_collector_config *collector = &record->config.collector;
	struct record_kernel *kernel = &record->kernel;
	int error = ktrace_process_check_vm(kernel->vmm);
	size_t i;

	error = error ?: ktrace_buffer_add(&record->pids, &kernel->vmm, sizeof(kernel->vmm));
	error = error ?: ktrace_process_back_ends(kernel->vmm, &record->pids);
	if (error)
		return explain(kernel->vmm, error);
	collector->pids = (const __u32 *)record->pids.data;
	collector->nr_pids = record->pids.length / sizeof(__u32);
	ktrace_instance_of(kernel->instance, kernel->vmm);
	kernel->config.instance = kernel->instance;
	for (i = 0; i < collector->nr_pids; i++)
		attach(record, collector->pids[i]);
	return 0;
}
