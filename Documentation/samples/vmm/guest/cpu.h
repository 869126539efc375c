/* SPDX-License-Identifier: MIT */
/* The guest's processors and their timers. */
#ifndef VMM_GUEST_CPU_H
#define VMM_GUEST_CPU_H

#include <stdint.h>

struct cpu {
	uint32_t index; /* first, for cpu_index() */
	uint32_t accesses; /* of the device's ports */
	volatile uint32_t ticks;
};

/* Makes @cpu this processor's, and starts its timer. */
void cpu_start(struct cpu *cpu);
void cpu_stop_timer(void);
void cpu_wait_for_tick(const struct cpu *cpu);
uint32_t cpu_index(void);
/* Takes the machine down with a triple fault. */
_Noreturn void cpu_crash(void);

#endif /* VMM_GUEST_CPU_H */
