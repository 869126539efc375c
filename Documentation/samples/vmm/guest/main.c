// SPDX-License-Identifier: MIT
/* A guest with no operating system. It is built with -pg, so each function here is traced. */
#include <stdatomic.h>
#include <stdbool.h>

#include <ktrace/guest.h>

#include "../ports.h"
#include "boot.h"
#include "cpu.h"

_Noreturn void guest_start(const struct boot_info *boot, uint32_t index);

static struct cpu cpus[GUEST_CPUS];
static atomic_uint started, finished;

static KTRACE_GUEST_NOTRACE void out(uint16_t port, uint32_t value)
{
	__asm__ volatile("outl %0, %1" : : "a"(value), "d"(port) : "memory");
}

static uint32_t device_read(struct cpu *cpu, uint16_t port)
{
	uint32_t serial = ++cpu->accesses, value;

	KTRACE_GUEST_EVENT(Port, "before", KTRACE_HEX("port", port), serial);
	__asm__ volatile("inl %1, %0" : "=a"(value) : "d"(port) : "memory");
	KTRACE_GUEST_EVENT(Port, "after", KTRACE_HEX("port", port), serial);
	return value;
}

static void device_write(struct cpu *cpu, uint16_t port, uint32_t value)
{
	uint32_t serial = ++cpu->accesses;

	KTRACE_GUEST_EVENT(Port, "before", KTRACE_HEX("port", port), serial);
	out(port, value);
	KTRACE_GUEST_EVENT(Port, "after", KTRACE_HEX("port", port), serial);
}

static void spin(uint64_t cycles)
{
	for (uint64_t start = __builtin_ia32_rdtsc(); __builtin_ia32_rdtsc() - start < cycles;) {
	}
}

static bool make_request(const struct boot_info *boot, struct cpu *cpu, uint32_t number)
{
	if (number == boot->delay_request)
		spin((uint64_t)boot->delay_ms * boot->tsc_khz);
	if (number == boot->crash_request && !cpu->index)
		cpu_crash();
	device_write(cpu, PORT_SUBMIT, number);
	return device_read(cpu, PORT_RESULT) == number * number;
}

static uint32_t run(const struct boot_info *boot, struct cpu *cpu)
{
	uint32_t number, correct = 0;

	cpu_wait_for_tick(cpu);
	while ((number = device_read(cpu, PORT_NEXT)))
		correct += make_request(boot, cpu, number);
	cpu_stop_timer();
	return correct;
}

static int write_dump(__attribute__((unused)) void *context, const void *data, size_t size)
{
	struct guest_bytes bytes = { (uintptr_t)data, size };

	out(PORT_WRITE, (uintptr_t)&bytes);
	return 0;
}

static void start_tracing(const struct boot_info *boot)
{
	struct ktrace_guest_config config = {
		.size = sizeof(config),
		.flags = boot->flags & BOOT_STOP_WHEN_FULL ? KTRACE_GUEST_STOP_WHEN_FULL : 0,
		.buffer = (void *)boot->trace,
		.buffer_size = boot->trace_size,
		.cpus = GUEST_CPUS,
		.tsc_khz = boot->tsc_khz,
		.cpu = cpu_index,
	};

	if (ktrace_guest_init(&config))
		cpu_crash();
	ktrace_guest_enable();
}

/* The recorder asks for cpu_index(), so it starts once every processor can answer. */
KTRACE_GUEST_NOTRACE void guest_start(const struct boot_info *boot, uint32_t index)
{
	uint32_t correct;

	cpus[index].index = index;
	cpu_start(&cpus[index]);
	if (++started == GUEST_CPUS) {
		start_tracing(boot);
		started++;
	}
	while (started <= GUEST_CPUS)
		__asm__ volatile("hlt");

	correct = run(boot, &cpus[index]);
	if (++finished == GUEST_CPUS && boot->flags & BOOT_DUMP)
		ktrace_guest_dump(write_dump, NULL);
	for (;;)
		out(PORT_EXIT, correct);
}
