// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <ktrace.h>

#include "vcpu.h"

KTRACE_CATEGORY(Vcpu, KTRACE_ON);

static void handle_port_in(struct device *device, uint16_t port, uint32_t *value)
{
	KTRACE_SCOPE(Vcpu, "port_in", KTRACE_HEX("port", port));
	*value = device_read(device, port);
}

static void handle_port_out(struct device *device, uint16_t port, uint32_t value)
{
	KTRACE_SCOPE(Vcpu, "port_out", KTRACE_HEX("port", port), value);
	device_write(device, port, value);
}

/* Returns whether the guest goes on. */
static bool handle_io(struct vcpu_thread *thread)
{
	struct kvm_run *run = thread->vcpu->run;
	uint32_t *data = (void *)run + run->io.data_offset;

	if (run->io.size != sizeof(*data) || run->io.count != 1)
		errx(EXIT_FAILURE, "port %#x takes one 32-bit value at a time", run->io.port);
	if (run->io.direction == KVM_EXIT_IO_IN)
		handle_port_in(thread->device, run->io.port, data);
	else if (thread->guest && run->io.port == PORT_EXIT)
		thread->correct = *data;
	else if (thread->guest && run->io.port == PORT_WRITE)
		elf_guest_write(thread->guest, *data);
	else
		handle_port_out(thread->device, run->io.port, *data);
	return run->io.port != PORT_EXIT;
}

static void jump_if_due(struct vcpu_thread *thread)
{
	const struct options *options = thread->device->options;

	if (!options->tsc_jump || thread->has_jumped ||
	    thread->device->served < options->tsc_jump_request)
		return;
	machine_shift_tsc(thread->vcpu, (uint64_t)options->tsc_jump * (thread->vcpu->index + 1));
	thread->has_jumped = true;
}

static void handle_halt(const struct vcpu *vcpu)
{
	KTRACE_SCOPE(Vcpu, "halt");
	KTRACE_PRINT(Vcpu, "vCPU %d has halted", vcpu->index);
}

static void *vcpu_main(void *argument)
{
	struct vcpu_thread *thread = argument;
	struct vcpu *vcpu = thread->vcpu;
	char name[16];

	snprintf(name, sizeof(name), "vcpu%d", vcpu->index);
	pthread_setname_np(pthread_self(), name);
	for (;;) {
		jump_if_due(thread);
		if (TEMP_FAILURE_RETRY(ioctl(vcpu->fd, KVM_RUN, 0)))
			err(EXIT_FAILURE, "KVM_RUN");
		switch (vcpu->run->exit_reason) {
		case KVM_EXIT_IO:
			if (handle_io(thread))
				break;
			handle_halt(vcpu);
			return NULL;
		case KVM_EXIT_HLT:
			handle_halt(vcpu);
			return NULL;
		case KVM_EXIT_SHUTDOWN:
			errx(EXIT_FAILURE, "the guest has crashed on vCPU %d", vcpu->index);
		default:
			errx(EXIT_FAILURE, "unexpected exit reason %u", vcpu->run->exit_reason);
		}
	}
}

void vcpu_thread_start(struct vcpu_thread *thread, struct vcpu *vcpu, struct device *device,
		       const struct elf_guest *guest)
{
	*thread = (struct vcpu_thread){ .vcpu = vcpu, .device = device, .guest = guest };
	errno = pthread_create(&thread->thread, NULL, vcpu_main, thread);
	if (errno)
		err(EXIT_FAILURE, "cannot start a vCPU's thread");
}

void vcpu_thread_join(struct vcpu_thread *thread)
{
	pthread_join(thread->thread, NULL);
}
