// SPDX-License-Identifier: MIT
/*
 * The source for a trace that was recorded inside a VM, by ktrace or by trace-cmd. A reader of its
 * own decodes it, so that nothing in it mixes with the host's. Each event is then handed on as the
 * guest's, at its time on the host. That time comes from the first of these that applies: an offset
 * that the user gave, trace-cmd's agent, the TSC offset in the host's recording, or the requests.
 */
#include <stdio.h>
#include <stdlib.h>

#include "guest.h"
#include "host_view.h"
#include "read/ahead.h"
#include "read/import/dat_header.h"
#include "read/kernel/event.h"
#include "read/sources.h"
#include "read/timeline.h"

#define MAX_VMS 1024

enum method {
	AS_THEY_ARE,
	BY_TSC,
	BY_REQUESTS,
};

struct guest_trace {
	struct ktrace_source source;
	struct ktrace_reader *reader;
	const struct ktrace_input *input;
	struct ktrace_reader *own_reader;
	struct ktrace_source *inner;
	struct ktrace_host_view host;
	__u32 pid; /* of the VMM, or 0 */
	const char *instance;
	bool started;

	enum method method;
	bool counts_ticks;
	struct ktrace_signals signals; /* only while they are being fitted */
	struct ktrace_alignment alignment;
	struct ktrace_vcpu_cursor *cursors; /* by vCPU */
	__u64 unplaced;
	__u64 inside; /* events within the host's recording */

	struct ktrace_array types; /* by the index of the inner type */
	struct ktrace_array producers; /* likewise, from 1; the first is the guest's kernel */
	struct ktrace_read_event event;
};

static int out_of_memory(struct guest_trace *self)
{
	return ktrace_reader_fail(self->reader, -ENOMEM, "out of memory");
}

static int fail_as(struct guest_trace *self, struct ktrace_reader *other, int error)
{
	return ktrace_reader_fail(self->reader, error, "%s", ktrace_reader_error(other));
}

/* An event's own time in ns. A guest's TSC is taken to run at the host's rate. */
static __u64 own_time(const struct guest_trace *self, __u64 ts)
{
	struct ktrace_clock ticks = { .rate = self->host.tsc_rate };

	return self->counts_ticks ? ktrace_clock_convert(&ticks, ts) : ts;
}

static int note_signal(void *context, const struct ktrace_read_event *event)
{
	struct guest_trace *self = context;
	struct ktrace_signals *signals = &self->signals;

	if (ktrace_event_is(event, "block", "block_rq_issue"))
		return ktrace_signals_add(&signals->sent, own_time(self, event->ts));
	if (ktrace_event_is(event, "irq", "irq_handler_entry") ||
	    ktrace_event_is(event, "block", "block_rq_complete"))
		return ktrace_signals_add(&signals->received, own_time(self, event->ts));
	return 0;
}

/* Finds the VM whose doorbells fit the guest's requests. Returns 1, 0 if none does, or -ENOMEM. */
static int fit_requests(struct guest_trace *self)
{
	int result = 0;
	size_t i;

	if (self->host.vms.count)
		result = ktrace_read_input_ahead(self->input, note_signal, self);
	for (i = 0; !result && i < self->host.vms.count; i++) {
		struct ktrace_vm *vm = self->host.vms.items[i];

		if (self->pid && self->pid != vm->pid && self->host.vms.count > 1)
			continue;
		result = ktrace_align(&self->signals, &vm->with_guest, &self->alignment);
		if (result > 0 && !self->pid)
			self->pid = vm->pid;
	}
	ktrace_signals_clear(&self->signals);
	return result;
}

/* Returns 1 if the host's recording has the TSC offset of the guest's VM, 0 if not, or an error. */
static int find_tsc_offset(struct guest_trace *self)
{
	const struct ktrace_clock *counter = self->inner->counter;
	__u32 pids[MAX_VMS];
	size_t count = ktrace_vcpus_pids(&self->host.vcpus, pids, MAX_VMS), i;

	if (!count || !self->host.vcpus.host.samples.length)
		return 0;
	if (!self->counts_ticks && (self->inner->clock || !counter || !counter->samples.length))
		return 0;
	if (!self->pid && count == 1)
		self->pid = pids[0];
	if (!self->pid && fit_requests(self) < 0)
		return out_of_memory(self);
	for (i = 0; i < count; i++) {
		if (pids[i] == self->pid)
			return 1;
	}
	return ktrace_host_view_ask_pid(self->reader, self->input->name, pids, count);
}

/* The host's file of a pair from trace-cmd's agent names its guests. Returns whether it is given. */
static bool find_agents_host(struct guest_trace *self)
{
	const struct ktrace_timeline *timeline = ktrace_reader_timeline(self->reader);
	struct ktrace_dat_header own, other;
	const struct ktrace_feed *feed;
	size_t i;

	if (!ktrace_dat_peek(self->input, &own) || !own.is_from_agent)
		return false;
	for_each_feed(feed, timeline) {
		if (!feed->input || !ktrace_dat_peek(feed->input, &other))
			continue;
		for (i = 0; i < other.nr_guests; i++) {
			if (other.guests[i].trace_id != own.trace_id)
				continue;
			self->pid = self->pid ?: other.guests[i].first_tid;
			self->instance = ktrace_catalog_string(ktrace_reader_catalog(self->reader),
							       other.guests[i].name,
							       KTRACE_MAX_NAME);
			return true;
		}
	}
	return false;
}

static int choose_method(struct guest_trace *self)
{
	int result;

	self->source.clock = KTRACE_TIMELINE_GUEST;
	if (ktrace_reader_setting(self->reader, KTRACE_SETTING_OFFSET KTRACE_TIMELINE_GUEST))
		return 0;
	if (find_agents_host(self)) {
		self->source.clock = self->inner->clock;
		self->counts_ticks = false;
		return 0;
	}
	result = find_tsc_offset(self);
	if (result) {
		self->method = BY_TSC;
		self->source.clock = self->host.clock;
		return result < 0 ? result : 0;
	}
	result = fit_requests(self);
	if (result <= 0)
		return result ? out_of_memory(self) : 0;
	self->method = BY_REQUESTS;
	self->source.clock = self->host.clock;
	ktrace_reader_warn(self->reader, "%s: aligned by its disk requests, to within %.1f us",
			   self->input->name, (double)self->alignment.error / 1000);
	return 0;
}

static int start(struct guest_trace *self)
{
	const struct ktrace_vm *vm;
	int error = ktrace_host_view_read(&self->host, self->reader);

	self->started = true;
	self->counts_ticks = self->inner->clock && !strcmp(self->inner->clock, "x86-tsc");
	error = error ?: choose_method(self);
	if (error)
		return error;
	vm = ktrace_array_get(&self->host.vms, 0);
	if (!self->pid && self->host.vms.count == 1)
		self->pid = vm->pid;
	if (!self->instance || !*self->instance)
		self->instance = ktrace_instances_name(&self->host.instances, self->pid);
	if (self->counts_ticks && self->method == AS_THEY_ARE && !self->host.tsc_rate)
		ktrace_reader_warn(self->reader,
				   "%s: no input gives the TSC's rate, so times are in ticks",
				   self->input->name);
	return 0;
}

/* The guest's TSC at a time on its CLOCK_MONOTONIC, along a line from the nearest sample before. */
static __u64 tsc_at(const struct ktrace_clock *clock, __u64 time)
{
	const struct ktrace_clock_sample *samples = (const void *)clock->samples.data;
	size_t count = clock->samples.length / sizeof(*samples), low = 0, high = count;
	__u64 rate = clock->rate ?: 1ULL << KTRACE_CLOCK_SHIFT;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (samples[middle].monotonic <= time)
			low = middle;
		else
			high = middle;
	}
	if (low + 1 < count && samples[low].monotonic <= time)
		rate = ktrace_clock_rate(&samples[low], &samples[low + 1]) ?: rate;
	return samples[low].counter + (__u64)((__int128)(__s64)(time - samples[low].monotonic) *
					      (1LL << KTRACE_CLOCK_SHIFT) / rate);
}

/* A vCPU that never ran during the host's recording shares its TSC with the others. */
static bool place_by_tsc(struct guest_trace *self, struct ktrace_read_event *event)
{
	struct ktrace_vcpus *vcpus = &self->host.vcpus;
	__u64 tsc = self->counts_ticks ? event->ts : tsc_at(self->inner->counter, event->ts);
	__u32 index = event->vcpu < 0 ? 0 : event->vcpu % KTRACE_DAT_MAX_CPUS;
	const struct ktrace_vcpu *vcpu = ktrace_vcpus_find(vcpus, self->pid, index);
	struct ktrace_vcpu_cursor *cursor = &self->cursors[index];

	if (!ktrace_vcpu_last_epoch(vcpu))
		vcpu = ktrace_vcpus_find_any(vcpus, self->pid);
	if (ktrace_vcpu_place(vcpus, vcpu, tsc, cursor) <= KTRACE_VCPU_MAX_MISFIT)
		event->ts = cursor->time;
	else
		event->ts = ktrace_vcpu_time_after(vcpus, vcpu, tsc);
	return event->ts;
}

/* Returns whether the event has a known time. */
static bool place(struct guest_trace *self, struct ktrace_read_event *event)
{
	if (self->method == BY_TSC)
		return place_by_tsc(self, event);
	event->ts = own_time(self, event->ts);
	if (self->method == BY_REQUESTS)
		event->ts = ktrace_clock_convert(&self->alignment.clock, event->ts);
	return true;
}

static const struct ktrace_read_type *guests_type(struct guest_trace *self,
						  const struct ktrace_read_type *inner)
{
	const struct ktrace_read_type *type = ktrace_array_get(&self->types, inner->index);
	struct ktrace_read_type model;

	if (type)
		return type;
	model = *inner;
	model.source = KTRACE_READ_GUEST;
	type = ktrace_catalog_type(ktrace_reader_catalog(self->reader), &model);
	return type && !ktrace_array_set(&self->types, inner->index, (void *)type) ? type : NULL;
}

static const struct ktrace_read_producer *guests_producer(struct guest_trace *self,
							  const struct ktrace_read_producer *inner)
{
	size_t index = inner ? inner->index + 1 : 0;
	struct ktrace_read_producer *producer = ktrace_array_get(&self->producers, index);

	if (producer)
		return producer;
	producer = ktrace_catalog_producer(ktrace_reader_catalog(self->reader),
					   &(struct ktrace_read_producer){
						   .pid = self->pid,
						   .id = inner ? inner->id : 0,
						   .comm = inner ? inner->comm : "guest",
						   .instance = self->instance,
					   });
	return producer && !ktrace_array_set(&self->producers, index, producer) ? producer : NULL;
}

static int finish(struct guest_trace *self)
{
	if (self->unplaced)
		ktrace_reader_warn(
			self->reader,
			"%s: left out %llu events that have no place in the recorded run of process %u",
			self->input->name, self->unplaced, self->pid);
	if (self->method == BY_TSC && !self->inside)
		ktrace_reader_warn(
			self->reader,
			"%s: none of it falls within the host's recording of process %u: it is of another VM or another time",
			self->input->name, self->pid);
	return 0;
}

static int trace_next(struct ktrace_source *source, struct ktrace_read_event **next)
{
	struct guest_trace *self = (struct guest_trace *)source;
	struct ktrace_read_event *event = &self->event, *inner;
	int result;

	while ((result = self->inner->next(self->inner, &inner)) > 0) {
		result = self->started ? 0 : start(self);
		if (result)
			return result;
		source->done = self->inner->done;
		*event = *inner;
		event->vcpu = inner->cpu;
		if (!place(self, event)) {
			self->unplaced++;
			continue;
		}
		self->inside += event->ts >= self->host.first && event->ts <= self->host.last;
		event->cpu = -1;
		event->realtime = 0;
		event->type = guests_type(self, inner->type);
		event->producer = guests_producer(self, inner->producer);
		if (!event->type || !event->producer)
			return out_of_memory(self);
		if (ktrace_read_is_break(event))
			event->producer = NULL;
		*next = event;
		return 1;
	}
	if (ktrace_reader_is_damaged(self->own_reader))
		ktrace_reader_set_damaged(self->reader);
	if (!result)
		return finish(self);
	return result == -EAGAIN ? result : fail_as(self, self->own_reader, result);
}

static void trace_wait(struct ktrace_source *source)
{
	struct guest_trace *self = (struct guest_trace *)source;

	if (ktrace_reader_is_stopped(self->reader))
		ktrace_reader_stop(self->own_reader);
	self->inner->wait(self->inner);
}

static void trace_close(struct ktrace_source *source)
{
	struct guest_trace *self = (struct guest_trace *)source;

	if (self->inner)
		self->inner->close(self->inner);
	ktrace_reader_free(self->own_reader);
	ktrace_host_view_clear(&self->host);
	ktrace_clock_clear(&self->alignment.clock);
	ktrace_array_clear(&self->types, NULL);
	ktrace_array_clear(&self->producers, NULL);
	free(self->cursors);
	free(self);
}

static int trace_open(struct ktrace_reader *reader, const struct ktrace_input *input,
		      struct ktrace_source **source)
{
	const struct ktrace_read_options options = {
		.size = sizeof(options),
		.warn = ktrace_reader_warn_callback,
		.context = reader,
	};
	struct guest_trace *self = calloc(1, sizeof(*self));
	int error;

	if (!self)
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	self->source = (struct ktrace_source){
		.next = trace_next,
		.wait = trace_wait,
		.close = trace_close,
		.flags = KTRACE_SOURCE_GUEST,
	};
	self->reader = reader;
	self->input = input;
	self->pid = ktrace_guest_given_pid(reader);
	self->cursors = calloc(KTRACE_DAT_MAX_CPUS, sizeof(*self->cursors));
	if (!self->cursors || ktrace_reader_new(&self->own_reader, &options))
		error = out_of_memory(self);
	else if ((error = ktrace_source_open_by_content(self->own_reader, input, &self->inner)))
		fail_as(self, self->own_reader, error);
	if (error) {
		trace_close(&self->source);
		return error;
	}
	self->source.total = self->inner->total;
	*source = &self->source;
	return 0;
}

static bool is_from_agent(const struct ktrace_input *input)
{
	struct ktrace_dat_header header;

	return ktrace_dat_peek(input, &header) && header.is_from_agent;
}

const struct ktrace_source_kind ktrace_source_guest_trace = { is_from_agent, trace_open };
