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

void machine_create(struct machine *machine, size_t memory_size)
{
	struct kvm_userspace_memory_region region = { .memory_size = memory_size };

	machine->kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC);
	if (machine->kvm < 0)
		err(EXIT_FAILURE, "/dev/kvm ('make demo' runs this program without it)");
	machine->vm = KVM_CALL(machine->kvm, KVM_CREATE_VM, 0);
	KVM_CALL(machine->vm, KVM_SET_TSS_ADDR, TSS_ADDRESS);

	machine->memory = map(memory_size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	region.userspace_addr = (uintptr_t)machine->memory;
	KVM_CALL(machine->vm, KVM_SET_USER_MEMORY_REGION, &region);
}

void machine_add_vcpu(struct machine *machine, struct vcpu *vcpu, int index)
{
	vcpu->index = index;
	vcpu->fd = KVM_CALL(machine->vm, KVM_CREATE_VCPU, index);
	vcpu->run = map(KVM_CALL(machine->kvm, KVM_GET_VCPU_MMAP_SIZE, 0), MAP_SHARED, vcpu->fd);
}
