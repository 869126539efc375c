// SPDX-License-Identifier: MIT
#include <string.h>

#include "tiny_guest.h"

#define LOAD_ADDRESS 0x1000
#define RFLAGS_ALWAYS_SET 2

/* From tiny_guest_code.S, which says what the registers hold. */
extern const uint8_t tiny_guest_code[];
extern const uint32_t tiny_guest_size;

void tiny_guest_load(struct machine *machine, struct vcpu *vcpu, const struct options *options)
{
	struct kvm_regs regs = { .rip = LOAD_ADDRESS, .rflags = RFLAGS_ALWAYS_SET };
	struct kvm_sregs sregs;

	memcpy(machine->memory + LOAD_ADDRESS, tiny_guest_code, tiny_guest_size);
	KVM_CALL(vcpu->fd, KVM_GET_SREGS, &sregs);
	sregs.cs.base = 0;
	sregs.cs.selector = 0;
	KVM_CALL(vcpu->fd, KVM_SET_SREGS, &sregs);

	if (options->delay_stage == STAGE_GUEST) {
		regs.rsi = options->delay_request;
		regs.rdi = options->delay_ms;
		regs.rsp = KVM_CALL(vcpu->fd, KVM_GET_TSC_KHZ, 0);
	}
	KVM_CALL(vcpu->fd, KVM_SET_REGS, &regs);
}

uint32_t tiny_guest_correct(struct vcpu *vcpu)
{
	struct kvm_regs regs;

	KVM_CALL(vcpu->fd, KVM_GET_REGS, &regs);
	return regs.rbp;
}
