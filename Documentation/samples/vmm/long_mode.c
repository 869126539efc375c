// SPDX-License-Identifier: MIT
#include <asm/processor-flags.h>

#include "guest/boot.h"
#include "long_mode.h"

#define GDT_ADDRESS 0x1000
#define PML4_ADDRESS 0x2000
#define PDPT_ADDRESS 0x3000
#define PD_ADDRESS 0x4000

#define PAGE_WRITABLE 0x3
#define PAGE_2MIB 0x80
#define EFER_LONG_MODE 0x500
#define MAX_CPUID_ENTRIES 256

void long_mode_write_tables(struct machine *machine)
{
	uint64_t *words = (uint64_t *)machine->memory;

	words[(GDT_ADDRESS + GUEST_CODE_SELECTOR) / 8] = 0x00af9b000000ffff;
	words[(GDT_ADDRESS + GUEST_DATA_SELECTOR) / 8] = 0x00cf93000000ffff;
	words[PML4_ADDRESS / 8] = PDPT_ADDRESS | PAGE_WRITABLE;
	words[PDPT_ADDRESS / 8] = PD_ADDRESS | PAGE_WRITABLE;
	for (uint64_t i = 0; i < 512; i++)
		words[PD_ADDRESS / 8 + i] = i << 21 | PAGE_2MIB | PAGE_WRITABLE;
}

/* Long mode and the x2APIC have to be on offer before they can be used. */
static void offer_all_features(const struct machine *machine, const struct vcpu *vcpu)
{
	union {
		struct kvm_cpuid2 list;
		char room[sizeof(struct kvm_cpuid2) +
			  MAX_CPUID_ENTRIES * sizeof(struct kvm_cpuid_entry2)];
	} cpuid = { .list.nent = MAX_CPUID_ENTRIES };

	KVM_CALL(machine->kvm, KVM_GET_SUPPORTED_CPUID, &cpuid);
	KVM_CALL(vcpu->fd, KVM_SET_CPUID2, &cpuid);
}

void long_mode_enter(const struct machine *machine, const struct vcpu *vcpu, struct kvm_regs regs)
{
	const struct kvm_segment flat = { .limit = UINT32_MAX, .present = 1, .s = 1, .g = 1 };
	const struct kvm_mp_state runnable = { KVM_MP_STATE_RUNNABLE };
	struct kvm_sregs sregs;

	offer_all_features(machine, vcpu);
	KVM_CALL(vcpu->fd, KVM_GET_SREGS, &sregs);
	sregs.cs = sregs.ds = flat;
	sregs.cs.selector = GUEST_CODE_SELECTOR;
	sregs.cs.type = 0xb;
	sregs.cs.l = 1;
	sregs.ds.selector = GUEST_DATA_SELECTOR;
	sregs.ds.type = 0x3;
	sregs.ds.db = 1;
	sregs.es = sregs.fs = sregs.gs = sregs.ss = sregs.ds;
	sregs.gdt = (struct kvm_dtable){ .base = GDT_ADDRESS, .limit = GUEST_DATA_SELECTOR + 7 };
	sregs.cr0 = X86_CR0_PE | X86_CR0_ET | X86_CR0_NE | X86_CR0_PG;
	sregs.cr3 = PML4_ADDRESS;
	sregs.cr4 = X86_CR4_PAE;
	sregs.efer = EFER_LONG_MODE;
	KVM_CALL(vcpu->fd, KVM_SET_SREGS, &sregs);

	regs.rflags = X86_EFLAGS_FIXED;
	KVM_CALL(vcpu->fd, KVM_SET_REGS, &regs);
	KVM_CALL(vcpu->fd, KVM_SET_MP_STATE, &runnable);
}
