// SPDX-License-Identifier: MIT
/* The source that reads a guest's buffer from a file, aligned by the recordings among the inputs. */
#include <stdio.h>
#include <stdlib.h>

#include "guest.h"
#include "host_view.h"
#include "util/heap.h"

#define MAX_LISTED 1024

struct guest_source {
	struct ktrace_source source; /* it counts the rings that have ended */
	struct ktrace_reader *reader;
	struct ktrace_guest guest;
	struct ktrace_host_view host;
	struct ktrace_heap rings;
	struct ktrace_guest_ring *used; /* gave the last event, and has yet to move on */
	bool started;
};

static int fail(struct guest_source *self, int error)
{
	return ktrace_reader_fail(self->reader, error, "%s: %s", self->guest.path,
				  strerror(-error));
}

/* Leaves the pid 0 if the inputs tell of no VMM. */
static int find_vmm(struct guest_source *self)
{
	__u32 pids[MAX_LISTED], given = self->guest.pid;
	size_t count = ktrace_vcpus_pids(&self->host.vcpus, pids, MAX_LISTED), i;

	self->guest.pid = 0;
	if (!count || !self->host.vcpus.host.samples.length)
		return 0;
	if (!given)
		self->guest.pid = ktrace_guest_pick_vmm(self->guest.path, pids, count);
	for (i = 0; i < count; i++)
		self->guest.pid = pids[i] == given ? given : self->guest.pid;
	return self->guest.pid ?
		       0 :
		       ktrace_host_view_ask_pid(self->reader, self->guest.path, pids, count);
}

/* Moves the ring's cursor to its event, and returns whether that has a known time. */
static bool place(struct guest_source *self, __u32 index)
{
	const struct ktrace_vcpu *vcpu = ktrace_vcpus_find(&self->host.vcpus, self->guest.pid,
							   index);
	struct ktrace_guest_ring *ring = &self->guest.rings[index];
	__u32 khz = ktrace_guest_buffer_tsc_khz(self->guest.buffer);
	unsigned __int128 ns;

	if (self->guest.pid)
		return vcpu && ktrace_vcpu_place(&self->host.vcpus, vcpu, ring->tsc,
						 &ring->cursor) <= KTRACE_VCPU_MAX_MISFIT;
	ns = khz ? (unsigned __int128)ring->tsc * 1000000 / khz : ring->tsc;
	ring->cursor.time = ns > INT64_MAX ? INT64_MAX : (__u64)ns;
	return true;
}

static int advance(struct guest_source *self, struct ktrace_guest_ring *ring)
{
	__u32 index = ring - self->guest.rings;
	int result;

	while ((result = ktrace_guest_fetch(&self->guest, index)) > 0 && !place(self, index))
		ktrace_guest_drop(&self->guest, index);
	self->source.done += !result;
	if (result > 0)
		result = ktrace_heap_push(&self->rings, ring->cursor.time, ring);
	return result ? fail(self, result) : 0;
}

static int start(struct guest_source *self)
{
	int error = ktrace_host_view_read(&self->host, self->reader) ?: find_vmm(self);
	__u32 i;

	self->started = true;
	if (error)
		return error;
	self->guest.instance = ktrace_instances_name(&self->host.instances, self->guest.pid);
	if (!self->guest.pid) {
		self->source.clock = KTRACE_TIMELINE_GUEST;
		if (!ktrace_guest_buffer_tsc_khz(self->guest.buffer))
			ktrace_reader_warn(self->reader,
					   "%s: the guest gave no tsc_khz, so times are in ticks",
					   self->guest.path);
	}
	for (i = 0; !error && i < self->guest.nr_rings; i++)
		error = advance(self, &self->guest.rings[i]);
	return error;
}

static int guest_next(struct ktrace_source *source, struct ktrace_read_event **event)
{
	struct guest_source *self = (struct guest_source *)source;
	int error = !self->started ? start(self) : self->used ? advance(self, self->used) : 0;
	__u32 index;

	if (error)
		return error;
	self->used = ktrace_heap_pop(&self->rings);
	if (!self->used) {
		if (ktrace_guest_buffer_damage(self->guest.buffer))
			ktrace_reader_set_damaged(self->reader);
		ktrace_guest_sum_up(&self->guest);
		return 0;
	}
	index = self->used - self->guest.rings;
	*event = ktrace_guest_take(&self->guest, index,
				   ktrace_vcpus_find(&self->host.vcpus, self->guest.pid, index));
	return *event ? 1 : fail(self, -ENOMEM);
}

static void guest_close(struct ktrace_source *source)
{
	struct guest_source *self = (struct guest_source *)source;

	ktrace_heap_clear(&self->rings, NULL);
	ktrace_host_view_clear(&self->host);
	ktrace_guest_close(&self->guest);
	free(self);
}

static bool buffer_probe(const struct ktrace_input *input)
{
	return ktrace_guest_buffer_probe(input->head, input->head_length);
}

static int open_buffer(struct guest_source *self, const struct ktrace_input *input)
{
	struct ktrace_guest *guest = &self->guest;
	__u64 offset = 0;
	int error = buffer_probe(input) ? 0 : ktrace_guest_memory_find(input->fd, &offset);

	if (!error && !S_ISREG(input->stat.st_mode))
		error = ktrace_guest_pipe_keep(input->fd, input->head, input->head_length);
	error = error ?: ktrace_guest_open(guest, input->fd, offset);
	if (error == -EBADMSG || error == -EAGAIN)
		return ktrace_reader_fail(self->reader, -EBADMSG,
					  "%s: this guest buffer has a damaged or cut header",
					  guest->path);
	if (error)
		return fail(self, error);
	error = ktrace_guest_name_functions(guest);
	if (error && guest->elf)
		return ktrace_reader_fail(self->reader, error, "%s: %s", guest->elf,
					  ktrace_guest_elf_problem(error));
	if (error)
		ktrace_reader_warn(self->reader, "%s.elf: %s", guest->path,
				   ktrace_guest_elf_problem(error));
	return 0;
}

static int guest_open(struct ktrace_reader *reader, const struct ktrace_input *input,
		      struct ktrace_source **source)
{
	struct guest_source *self = calloc(1, sizeof(*self));
	int error;

	if (!self)
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	self->source.next = guest_next;
	self->source.close = guest_close;
	self->source.flags = KTRACE_SOURCE_GUEST;
	self->reader = reader;
	self->guest = (struct ktrace_guest){
		.catalog = ktrace_reader_catalog(reader),
		.path = input->name,
		.elf = ktrace_reader_setting(reader, KTRACE_SETTING_GUEST_ELF),
		.pid = ktrace_guest_given_pid(reader),
		.warn = ktrace_reader_warn_callback,
		.context = reader,
	};
	error = open_buffer(self, input);
	if (error) {
		guest_close(&self->source);
		return error;
	}
	self->source.total = self->guest.nr_rings;
	*source = &self->source;
	return 0;
}

static bool memory_probe(const struct ktrace_input *input)
{
	__u64 offset;

	return S_ISREG(input->stat.st_mode) && !ktrace_guest_memory_find(input->fd, &offset);
}

const struct ktrace_source_kind ktrace_source_guest = { buffer_probe, guest_open };
const struct ktrace_source_kind ktrace_source_guest_memory = { memory_probe, guest_open };
