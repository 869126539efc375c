// SPDX-License-Identifier: MIT
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "machine.h"

/* Three pages outside the guest's memory, which Intel's real mode needs. */
#define TSS_ADDRESS 0xfffbd000

int machine_call(int fd, unsigned long request, uintptr_t argument, const char *name)
{
	int result = ioctl(fd, request, argument);

	if (result < 0)
		err(EXIT_FAILURE, "%s", name);
	return result;
}

static void *map(size_t size, int flags, int fd)
{
	void *address = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (address == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	return address;
}

uint8_t *machine_add_memory(struct machine *machine, uint64_t address, size_t size, int fd)
{
	uint8_t *memory = map(size, fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd);
	struct kvm_userspace_memory_region region = { .slot = machine->slots++,
						      .guest_phys_addr = address,
						      .memory_size = size,
						      .userspace_addr = (uintptr_t)memory };

	KVM_CALL(machine->vm, KVM_SET_USER_MEMORY_REGION, &region);
	return memory;
}

void machine_create(struct machine *machine, size_t memory_size)
{
	machine->slots = 0;
	machine->kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC);
	if (machine->kvm < 0)
		err(EXIT_FAILURE, "/dev/kvm ('make demo' runs this program without it)");
	machine->vm = KVM_CALL(machine->kvm, KVM_CREATE_VM, 0);
	KVM_CALL(machine->vm, KVM_SET_TSS_ADDR, TSS_ADDRESS);
	machine->memory = machine_add_memory(machine, 0, memory_size, -1);
}

void machine_add_vcpu(struct machine *machine, struct vcpu *vcpu, int index)
{
	vcpu->index = index;
	vcpu->fd = KVM_CALL(machine->vm, KVM_CREATE_VCPU, index);
	vcpu->run = map(KVM_CALL(machine->kvm, KVM_GET_VCPU_MMAP_SIZE, 0), MAP_SHARED, vcpu->fd);
}

void machine_shift_tsc(const struct vcpu *vcpu, int64_t cycles)
{
	uint64_t offset = 0;
	struct kvm_device_attr attribute = { .group = KVM_VCPU_TSC_CTRL,
					     .attr = KVM_VCPU_TSC_OFFSET,
					     .addr = (uintptr_t)&offset };

	KVM_CALL(vcpu->fd, KVM_GET_DEVICE_ATTR, &attribute);
	offset += cycles;
	KVM_CALL(vcpu->fd, KVM_SET_DEVICE_ATTR, &attribute);
}
