/* SPDX-License-Identifier: MIT */
/* What the VMM and its 64-bit guest agree on. */
#ifndef VMM_GUEST_BOOT_H
#define VMM_GUEST_BOOT_H

#include <stdint.h>

#define GUEST_CPUS 2

#define PORT_EXIT 0x20 /* out: this vCPU is done; the value is how many answers were right */
#define PORT_WRITE 0x24 /* out: the address of a struct guest_bytes, to append to the dump */

#define BOOT_STOP_WHEN_FULL (1U << 0)
#define BOOT_DUMP (1U << 1)

/*
 * Each vCPU starts in long mode, with the first GiB mapped one to one and a stack of its own, as if
 * the entry point were called with this and the vCPU's index.
 */
struct boot_info {
	uint64_t trace;
	uint64_t trace_size;
	uint32_t flags;
	uint32_t tsc_khz;
	uint32_t delay_request; /* 0 for none */
	uint32_t delay_ms;
	uint32_t crash_request; /* 0 for none */
};

struct guest_bytes {
	uint64_t address;
	uint64_t size;
};

/* The VMM provides the descriptor table. */
#define GUEST_CODE_SELECTOR 0x08
#define GUEST_DATA_SELECTOR 0x10

#endif /* VMM_GUEST_BOOT_H */
