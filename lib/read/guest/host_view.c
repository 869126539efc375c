// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "host_view.h"
#include "read/ahead.h"
#include "read/kernel/event.h"
#include "read/timeline.h"

/* KVM's numbers for a write, in kvm_mmio's type and in kvm_pio's rw. */
#define MMIO_WRITE 2
#define PIO_WRITE 1

/* A trace.dat may not say which process a thread is of. All such vCPUs are taken for one VM's. */
static struct ktrace_vm *get_vm(struct ktrace_host_view *host,
				const struct ktrace_read_event *event)
{
	__u32 key = event->pid == event->tid && !host->tsc_rate ? 0 : event->pid;
	struct ktrace_vm *vm = ktrace_map_get(&host->vms_by_pid, key);

	if (vm)
		return vm;
	vm = calloc(1, sizeof(*vm));
	if (!vm || ktrace_array_add(&host->vms, vm)) {
		free(vm);
		return NULL;
	}
	vm->pid = event->pid;
	return ktrace_map_set(&host->vms_by_pid, key, vm) ? NULL : vm;
}

static bool is_doorbell(const struct ktrace_read_event *event)
{
	const char *name = event->type->name;

	if (!strcmp(name, "kvm_mmio"))
		return ktrace_event_value(event, "type")->u == MMIO_WRITE;
	if (!strcmp(name, "kvm_pio"))
		return ktrace_event_value(event, "rw")->u == PIO_WRITE;
	return !strcmp(name, "kvm_fast_mmio");
}

static int note_signal(struct ktrace_host_view *host, const struct ktrace_read_event *event)
{
	const char *name = event->type->name;
	bool is_interrupt = !strcmp(name, "kvm_inj_virq") || !strcmp(name, "kvm_apicv_accept_irq");
	bool is_from_vmm = !strcmp(name, "kvm_msi_set_irq") || !strcmp(name, "kvm_set_irq");
	struct ktrace_vm *vm;
	uintptr_t exit;

	if (!strcmp(name, "kvm_exit"))
		return ktrace_map_set(&host->last_exits, event->tid,
				      (void *)(uintptr_t)(event->ts | 1));
	if (!is_interrupt && !is_from_vmm && !is_doorbell(event))
		return 0;
	vm = get_vm(host, event);
	if (!vm)
		return -ENOMEM;
	if (is_interrupt)
		return ktrace_signals_add(&vm->with_guest.sent, event->ts);
	if (is_from_vmm)
		return ktrace_signals_add(&vm->with_vmm.received, event->ts);
	/* The guest rang when it left, a moment before KVM had worked out why. */
	exit = (uintptr_t)ktrace_map_remove(&host->last_exits, event->tid);
	return ktrace_signals_add(&vm->with_guest.received, exit ?: event->ts) ?:
		       ktrace_signals_add(&vm->with_vmm.sent, event->ts);
}

static void note_clocks(struct ktrace_host_view *host)
{
	const struct ktrace_timeline *timeline = ktrace_reader_timeline(host->reader);
	const struct ktrace_feed *feed;

	host->clock = timeline->clock;
	for_each_feed(feed, timeline) {
		if (feed->source->counter && feed->source->counter->rate)
			host->tsc_rate = feed->source->counter->rate;
	}
}

static int observe(void *context, const struct ktrace_read_event *event)
{
	struct ktrace_host_view *host = context;

	if (!host->first) {
		host->first = event->ts;
		note_clocks(host);
	}
	host->last = event->ts;
	if (ktrace_instances_observe(&host->instances, event))
		return -ENOMEM;
	if (event->type->source != KTRACE_READ_KERNEL)
		return 0;
	if (!strcmp(event->type->category, "kvm") && note_signal(host, event))
		return -ENOMEM;
	return ktrace_vcpus_observe(&host->vcpus, event);
}

int ktrace_host_view_read(struct ktrace_host_view *host, struct ktrace_reader *reader)
{
	int error;

	host->instances.catalog = ktrace_reader_catalog(reader);
	error = ktrace_read_ahead(reader, &host->reader, observe, host);
	host->tsc_rate = host->tsc_rate ?: host->vcpus.host.rate;
	if (!error && host->clock) {
		host->clock = ktrace_catalog_string(host->instances.catalog, host->clock,
						    KTRACE_MAX_NAME);
		if (!host->clock)
			return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	}
	return error;
}

static void free_vm(void *vm)
{
	ktrace_signals_clear(&((struct ktrace_vm *)vm)->with_guest);
	ktrace_signals_clear(&((struct ktrace_vm *)vm)->with_vmm);
	free(vm);
}

void ktrace_host_view_clear(struct ktrace_host_view *host)
{
	ktrace_array_clear(&host->vms, free_vm);
	ktrace_map_clear(&host->vms_by_pid, NULL);
	ktrace_map_clear(&host->last_exits, NULL);
	ktrace_vcpus_clear(&host->vcpus);
	ktrace_instances_clear(&host->instances);
	ktrace_reader_free(host->reader);
}

int ktrace_host_view_ask_pid(struct ktrace_reader *reader, const char *path, const __u32 *pids,
			     size_t count)
{
	char list[256] = "";
	size_t i;

	for (i = 0; i < count && i < 16; i++)
		sprintf(list + strlen(list), " %u", pids[i]);
	return ktrace_reader_fail(reader, -EDOM,
				  "%s: say with --guest-pid which VMM ran this guest, of:%s%s",
				  path, list, i < count ? " ..." : "");
}
