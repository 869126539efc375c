// SPDX-License-Identifier: MIT
/*
 * Aligns a QEMU log when no input relates the wall clock. QEMU logs a notification just before KVM
 * gets the interrupt, and logs a queue's kick after KVM has seen the doorbell.
 */
#include <stdlib.h>

#include "ahead.h"
#include "guest/host_view.h"
#include "timeline.h"

#define LOG_RESOLUTION_NS 1000

static int note_signal(void *context, const struct ktrace_read_event *event)
{
	struct ktrace_signals *signals = context;
	const char *name = event->type->name;

	if (!strcmp(name, "virtio_notify_irqfd") || !strcmp(name, "virtio_notify"))
		return ktrace_signals_add(&signals->sent, event->ts);
	if (!strcmp(name, "virtio_queue_notify"))
		return ktrace_signals_add(&signals->received, event->ts);
	return 0;
}

/* Returns 1 if the signals fit some VM's, 0 if not, or -ENOMEM. */
static int fit(struct ktrace_feed *feed, struct ktrace_signals *signals,
	       const struct ktrace_host_view *host)
{
	int result = 0;
	size_t i;

	feed->alignment = calloc(1, sizeof(*feed->alignment));
	if (!feed->alignment)
		return -ENOMEM;
	for (i = 0; !result && i < host->vms.count; i++) {
		struct ktrace_vm *vm = host->vms.items[i];

		result = ktrace_align(signals, &vm->with_vmm, feed->alignment);
	}
	return result;
}

int ktrace_timeline_align_log(struct ktrace_timeline *timeline, struct ktrace_feed *feed)
{
	struct ktrace_signals signals = { 0 };
	struct ktrace_host_view host = { 0 };
	int result = ktrace_read_input_ahead(feed->input, note_signal, &signals);

	if (!result && signals.sent.length)
		result = ktrace_host_view_read(&host, timeline->reader);
	if (!result && !(host.clock && !strcmp(host.clock, KTRACE_TIMELINE_REALTIME)))
		result = fit(feed, &signals, &host);
	if (result > 0) {
		feed->counter = &feed->alignment->clock;
		feed->source->clock = host.clock;
		ktrace_reader_warn(timeline->reader,
				   "%s: aligned by its doorbells and interrupts, to within %.1f us",
				   feed->input->name,
				   (double)(feed->alignment->error + LOG_RESOLUTION_NS) / 1000);
	}
	ktrace_host_view_clear(&host);
	ktrace_signals_clear(&signals);
	if (result == -ENOMEM)
		return ktrace_reader_fail(timeline->reader, result, "out of memory");
	return result < 0 ? result : 0;
}
