/* SPDX-License-Identifier: MIT */
/* Starting vCPUs in 64-bit mode, with the first GiB mapped one to one. */
#ifndef VMM_LONG_MODE_H
#define VMM_LONG_MODE_H

#include "machine.h"

/* The tables take the guest's memory below this. */
#define LONG_MODE_TABLES_END 0x5000

void long_mode_write_tables(struct machine *machine);
void long_mode_enter(const struct machine *machine, const struct vcpu *vcpu, struct kvm_regs regs);

#endif /* VMM_LONG_MODE_H */
