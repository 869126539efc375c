/* SPDX-License-Identifier: MIT */
/* A real-mode guest that makes requests until the device has none left. */
#ifndef VMM_TINY_GUEST_H
#define VMM_TINY_GUEST_H

#include "machine.h"
#include "options.h"

#define TINY_GUEST_MEMORY 0x10000

void tiny_guest_load(struct machine *machine, struct vcpu *vcpu, const struct options *options);
/* Once it has halted: how many of the device's answers it found to be right. */
uint32_t tiny_guest_correct(struct vcpu *vcpu);

#endif /* VMM_TINY_GUEST_H */
