/* SPDX-License-Identifier: MIT */
/* A thread that runs a vCPU, and handles its exits, until the guest halts. */
#ifndef VMM_VCPU_H
#define VMM_VCPU_H

#include "device.h"
#include "machine.h"

struct vcpu_thread {
	struct vcpu *vcpu;
	struct device *device;
	pthread_t thread;
};

void vcpu_thread_start(struct vcpu_thread *thread, struct vcpu *vcpu, struct device *device);
void vcpu_thread_join(struct vcpu_thread *thread);

#endif /* VMM_VCPU_H */
