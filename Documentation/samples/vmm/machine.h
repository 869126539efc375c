/* SPDX-License-Identifier: MIT */
/* A virtual machine on /dev/kvm: memory and vCPUs, whatever the guest and the devices are. */
#ifndef VMM_MACHINE_H
#define VMM_MACHINE_H

#include <linux/kvm.h>
#include <stddef.h>
#include <stdint.h>

struct machine {
	int kvm;
	int vm;
	uint32_t slots;
	uint8_t *memory; /* guest-physical address 0 */
};

struct vcpu {
	int index;
	int fd;
	struct kvm_run *run;
};

/* A program this small has no use for a machine that is half set up: failures end it. */
#define KVM_CALL(fd, request, argument) machine_call(fd, request, (uintptr_t)(argument), #request)
int machine_call(int fd, unsigned long request, uintptr_t argument, const char *name);

void machine_create(struct machine *machine, size_t memory_size);
/* More memory, at @address: that of the file @fd, or with -1 fresh pages. */
uint8_t *machine_add_memory(struct machine *machine, uint64_t address, size_t size, int fd);
void machine_add_vcpu(struct machine *machine, struct vcpu *vcpu, int index);
/* Makes the vCPU's clock jump, as a migration may. */
void machine_shift_tsc(const struct vcpu *vcpu, int64_t cycles);

#endif /* VMM_MACHINE_H */
