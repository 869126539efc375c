// SPDX-License-Identifier: GPL-2.0-only
#include <linux/irqflags.h>
#include <linux/ktime.h>
#include <linux/timex.h>

#include "clock.h"

#define SAMPLE_TRIES 4

#ifdef CONFIG_X86_64
static bool counter_is_trusted(void)
{
	return tsc_khz && !check_tsc_unstable();
}

static u64 counter_read(void)
{
	return rdtsc_ordered();
}
#elif defined(CONFIG_ARM64)
/* The architecture promises one steady counter for all CPUs. */
static bool counter_is_trusted(void)
{
	return true;
}

/* On a CPU with a faulty counter, the kernel traps a program's reads and mends them in this way. */
static u64 counter_read(void)
{
	return __arch_counter_get_cntvct_stable();
}
#else
static bool counter_is_trusted(void)
{
	return false;
}

static u64 counter_read(void)
{
	return 0;
}
#endif

enum ktrace_clock_id ktrace_clock_choose(void)
{
	return counter_is_trusted() ? KTRACE_CLOCK_COUNTER : KTRACE_CLOCK_MONOTONIC;
}

/* Keeps the tightest of a few tries: a cold cache or a hypervisor can stretch any one of them. */
void ktrace_clock_sample(struct ktrace_clock_sample *sample)
{
	u64 tightest = U64_MAX;
	int i;

	for (i = 0; i < SAMPLE_TRIES; i++) {
		u64 before, now, width;
		unsigned long flags;

		local_irq_save(flags);
		before = counter_read();
		now = ktime_get_ns();
		width = counter_read() - before;
		local_irq_restore(flags);
		if (width <= tightest) {
			tightest = width;
			sample->counter = before + width / 2;
			sample->monotonic = now;
		}
	}
	sample->realtime = ktime_to_ns(ktime_mono_to_real(ns_to_ktime(sample->monotonic)));
}
