/* SPDX-License-Identifier: MIT */
/* The 64-bit guest of guest/: loading it, giving it a trace buffer, and its own ports. */
#ifndef VMM_ELF_GUEST_H
#define VMM_ELF_GUEST_H

#include <stdio.h>

#include "guest/boot.h"
#include "machine.h"
#include "options.h"

#define ELF_GUEST_MEMORY 0x400000

struct elf_guest {
	const struct options *options;
	const struct machine *machine;
	const uint8_t *trace;
	size_t trace_size;
	FILE *dump;
};

/* Makes GUEST_CPUS vCPUs, ready to run. */
void elf_guest_load(struct elf_guest *guest, struct machine *machine, struct vcpu *vcpus,
		    const struct options *options);
/* The guest has written @address to PORT_WRITE. */
void elf_guest_write(const struct elf_guest *guest, uint32_t address);

#endif /* VMM_ELF_GUEST_H */
