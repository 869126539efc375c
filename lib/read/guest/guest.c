// SPDX-License-Identifier: MIT
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "guest.h"

int ktrace_guest_open(struct ktrace_guest *guest, int fd, __u64 offset)
{
	int error = ktrace_guest_buffer_open_at(&guest->buffer, guest->catalog, fd, offset);

	if (error) {
		guest->buffer = NULL;
		return error;
	}
	guest->nr_rings = ktrace_guest_buffer_rings(guest->buffer);
	guest->rings = calloc(guest->nr_rings + 1, sizeof(*guest->rings));
	if (guest->rings)
		return 0;
	ktrace_guest_close(guest);
	return -ENOMEM;
}

int ktrace_guest_name_functions(struct ktrace_guest *guest)
{
	char beside[PATH_MAX];
	int error;

	snprintf(beside, sizeof(beside), "%s.elf", guest->path);
	if (!guest->elf && access(beside, F_OK))
		return 0;
	error = ktrace_guest_buffer_use_elf(guest->buffer, guest->elf ?: beside);
	guest->has_names = !error;
	return error;
}

__attribute__((format(printf, 2, 3))) static void warn(const struct ktrace_guest *guest,
						       const char *format, ...)
{
	char message[PATH_MAX + 256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	if (guest->warn)
		guest->warn(guest->context, message);
}

void ktrace_guest_sum_up(const struct ktrace_guest *guest)
{
	const char *damage = ktrace_guest_buffer_damage(guest->buffer);

	if (damage)
		warn(guest, "%s: the guest's buffer %s", guest->path, damage);
	if (guest->has_calls && !guest->has_names)
		warn(guest, "%s: functions show as addresses without --guest-elf FILE",
		     guest->path);
	if (guest->unplaced)
		warn(guest,
		     "%s: left out %llu events that have no place in the recorded run of process %u",
		     guest->path, guest->unplaced, guest->pid);
}

void ktrace_guest_close(struct ktrace_guest *guest)
{
	if (guest->buffer)
		ktrace_guest_buffer_close(guest->buffer);
	free(guest->rings);
	guest->buffer = NULL;
	guest->rings = NULL;
	guest->nr_rings = 0;
}

int ktrace_guest_fetch(struct ktrace_guest *guest, __u32 index)
{
	struct ktrace_guest_ring *ring = &guest->rings[index];
	int result;

	if (ring->event)
		return 1;
	result = ktrace_guest_buffer_next(guest->buffer, index, &ring->event);
	if (result > 0)
		ring->tsc = ring->event->ts;
	else
		ring->event = NULL;
	return result;
}

void ktrace_guest_drop(struct ktrace_guest *guest, __u32 index)
{
	struct ktrace_guest_ring *ring = &guest->rings[index];
	bool is_loss = ring->event->type->kind == KTRACE_READ_LOST;

	ring->unplaced += is_loss ? ring->event->count : 1;
	guest->unplaced += !is_loss;
	ring->event = NULL;
}

struct ktrace_read_event *ktrace_guest_take(struct ktrace_guest *guest, __u32 index,
					    const struct ktrace_vcpu *vcpu)
{
	const struct ktrace_read_producer model = {
		.pid = guest->pid,
		.comm = "guest",
		.instance = guest->instance,
	};
	struct ktrace_guest_ring *ring = &guest->rings[index];
	struct ktrace_read_event *event = ring->event;

	if (ring->unplaced) {
		event = &guest->loss;
		*event = (struct ktrace_read_event){
			.type = ktrace_catalog_lost(guest->catalog, KTRACE_READ_GUEST),
			.count = ring->unplaced,
		};
		ring->unplaced = 0;
	} else {
		ring->event = NULL;
	}
	guest->producer = guest->producer ?: ktrace_catalog_producer(guest->catalog, &model);
	if (!event->type || !guest->producer)
		return NULL;
	guest->has_calls |= event->type->flags & KTRACE_READ_TYPE_NESTED;
	event->ts = ring->cursor.time;
	event->realtime = 0;
	event->producer = guest->producer;
	event->comm = vcpu ? vcpu->comm : "";
	event->pid = guest->pid;
	event->cpu = -1;
	event->vcpu = index;
	/* Calls nest by tid, so each vCPU needs one of its own. */
	if (!ktrace_guest_buffer_has_tasks(guest->buffer))
		event->tid = vcpu && vcpu->tid ? vcpu->tid : index + 1;
	return event;
}

__u32 ktrace_guest_given_pid(const struct ktrace_reader *reader)
{
	return strtoul(ktrace_reader_setting(reader, KTRACE_SETTING_GUEST_PID) ?: "", NULL, 10);
}

__u32 ktrace_guest_pick_vmm(const char *path, const __u32 *pids, size_t count)
{
	const char *slash = strrchr(path, '/');
	char *end;
	unsigned long named = strtoul(slash ? slash + 1 : path, &end, 10);
	size_t i;

	for (i = 0; !*end && i < count; i++) {
		if (pids[i] == named)
			return pids[i];
	}
	return count == 1 ? pids[0] : 0;
}
