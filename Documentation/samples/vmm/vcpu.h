/* SPDX-License-Identifier: MIT */
/* A thread that runs a vCPU, and handles its exits, until the guest halts. */
#ifndef VMM_VCPU_H
#define VMM_VCPU_H

#include "device.h"
#include "elf_guest.h"

struct vcpu_thread {
	struct vcpu *vcpu;
	struct device *device;
	const struct elf_guest *guest; /* NULL for the tiny guest */
	pthread_t thread;
	uint32_t correct; /* what the guest wrote to PORT_EXIT */
	bool has_jumped;
};

void vcpu_thread_start(struct vcpu_thread *thread, struct vcpu *vcpu, struct device *device,
		       const struct elf_guest *guest);
void vcpu_thread_join(struct vcpu_thread *thread);

#endif /* VMM_VCPU_H */
