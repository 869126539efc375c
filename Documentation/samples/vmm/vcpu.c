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

static void handle_io(struct device *device, struct kvm_run *run)
{
	uint32_t *data = (void *)run + run->io.data_offset;

	if (run->io.size != sizeof(*data) || run->io.count != 1)
		errx(EXIT_FAILURE, "port %#x takes one 32-bit value at a time", run->io.port);
	if (run->io.direction == KVM_EXIT_IO_IN)
		handle_port_in(device, run->io.port, data);
	else
		handle_port_out(device, run->io.port, *data);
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
		if (TEMP_FAILURE_RETRY(ioctl(vcpu->fd, KVM_RUN, 0)))
			err(EXIT_FAILURE, "KVM_RUN");
		switch (vcpu->run->exit_reason) {
		case KVM_EXIT_IO:
			handle_io(thread->device, vcpu->run);
			break;
		case KVM_EXIT_HLT:
			handle_halt(vcpu);
			return NULL;
		default:
			errx(EXIT_FAILURE, "unexpected exit reason %u", vcpu->run->exit_reason);
		}
	}
}

void vcpu_thread_start(struct vcpu_thread *thread, struct vcpu *vcpu, struct device *device)
{
	*thread = (struct vcpu_thread){ .vcpu = vcpu, .device = device };
	errno = pthread_create(&thread->thread, NULL, vcpu_main, thread);
	if (errno)
		err(EXIT_FAILURE, "cannot start a vCPU's thread");
}

void vcpu_thread_join(struct vcpu_thread *thread)
{
	pthread_join(thread->thread, NULL);
}
