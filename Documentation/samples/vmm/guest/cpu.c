// SPDX-License-Identifier: MIT
#include <ktrace/guest.h>

#include "boot.h"
#include "cpu.h"

#define MSR_APIC_BASE 0x1b
#define MSR_APIC_EOI 0x80b
#define MSR_APIC_SPURIOUS 0x80f
#define MSR_APIC_TIMER 0x832
#define MSR_APIC_TIMER_COUNT 0x838
#define MSR_APIC_TIMER_DIVIDE 0x83e
#define MSR_GS_BASE 0xc0000101

#define APIC_BASE_X2APIC 0xfee00c00
#define APIC_ENABLED 0x100
#define APIC_DIVIDE_BY_1 0xb
#define GATE_INTERRUPT 0x8e00
#define RFLAGS_IF 0x200
#define TIMER_VECTOR 32
#define TICK_NS 2000000 /* KVM's APIC counts ns */

struct gate {
	uint16_t low, selector, flags, middle;
	uint32_t high, reserved;
};

struct table_pointer {
	uint16_t limit;
	const void *base;
} __attribute__((packed));

static struct gate gates[GUEST_CPUS][TIMER_VECTOR + 1];
static struct cpu *cpus[GUEST_CPUS];

static void write_msr(uint32_t msr, uint64_t value)
{
	__asm__ volatile("wrmsr" : : "c"(msr), "a"((uint32_t)value), "d"(value >> 32) : "memory");
}

/* The recorder calls it. */
KTRACE_GUEST_NOTRACE uint32_t cpu_index(void)
{
	uint32_t index;

	__asm__("mov %%gs:0, %0" : "=r"(index));
	return index;
}

/* One shot at a time, so that a slow machine still gets to its work between ticks. */
static __attribute__((no_caller_saved_registers)) void timer_tick(void)
{
	struct cpu *cpu = cpus[cpu_index()];

	cpu->ticks++;
	KTRACE_GUEST_EVENT(Timer, "tick", KTRACE_ARG("count", cpu->ticks));
	write_msr(MSR_APIC_EOI, 0);
	write_msr(MSR_APIC_TIMER_COUNT, TICK_NS);
}

struct interrupt_frame {
	uint64_t rip, cs, rflags;
};

/* KVM under QEMU's emulation now and then delivers a masked interrupt, which cannot be traced. */
static KTRACE_GUEST_NOTRACE __attribute__((no_caller_saved_registers)) void skip_tick(void)
{
	__asm__ volatile("wrmsr" : : "c"(MSR_APIC_EOI), "a"(0), "d"(0));
	__asm__ volatile("wrmsr" : : "c"(MSR_APIC_TIMER_COUNT), "a"(TICK_NS), "d"(0));
}

/* Nothing called this, so it has no return address for -pg to replace. */
static KTRACE_GUEST_NOTRACE __attribute__((interrupt)) void timer_entry(
	struct interrupt_frame *frame)
{
	if (frame->rflags & RFLAGS_IF)
		timer_tick();
	else
		skip_tick();
}

static void load_gates(const struct gate *table, uint16_t limit)
{
	struct table_pointer pointer = { limit, table };

	__asm__ volatile("lidt %0" : : "m"(pointer) : "memory");
}

void cpu_start(struct cpu *cpu)
{
	struct gate *gate = &gates[cpu->index][TIMER_VECTOR];
	uintptr_t entry = (uintptr_t)timer_entry;

	cpus[cpu->index] = cpu;
	write_msr(MSR_GS_BASE, (uintptr_t)cpu);
	gate->low = entry;
	gate->middle = entry >> 16;
	gate->high = entry >> 32;
	gate->selector = GUEST_CODE_SELECTOR;
	gate->flags = GATE_INTERRUPT;
	load_gates(gates[cpu->index], sizeof(gates[0]) - 1);

	write_msr(MSR_APIC_BASE, APIC_BASE_X2APIC);
	write_msr(MSR_APIC_SPURIOUS, APIC_ENABLED | 0xff);
	write_msr(MSR_APIC_TIMER_DIVIDE, APIC_DIVIDE_BY_1);
	write_msr(MSR_APIC_TIMER, TIMER_VECTOR);
	write_msr(MSR_APIC_TIMER_COUNT, TICK_NS);
	__asm__ volatile("sti" : : : "memory");
}

void cpu_stop_timer(void)
{
	__asm__ volatile("cli" : : : "memory");
	write_msr(MSR_APIC_TIMER_COUNT, 0);
}

void cpu_wait_for_tick(const struct cpu *cpu)
{
	for (uint32_t before = cpu->ticks; cpu->ticks == before;)
		__asm__ volatile("hlt");
}

void cpu_crash(void)
{
	cpu_stop_timer();
	load_gates(NULL, 0);
	__builtin_trap();
}
