/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Facts about this machine and its processes. Not for the kernel. */
#ifndef KTRACE_COMMON_HOST_H
#define KTRACE_COMMON_HOST_H

#include <sys/types.h>
#include <time.h>

#include "base.h"

struct ktrace_process_stat {
	__u32 parent;
	__u64 start_time; /* in ticks since boot: it tells two uses of one pid apart */
};

ssize_t ktrace_host_read(int dir, const char *path, char *buffer, size_t size);
int ktrace_host_process(__u32 pid, struct ktrace_process_stat *process);
void ktrace_host_boot_id(__u8 id[16]);
void ktrace_host_sample(struct ktrace_clock_sample *sample);

static inline __u64 ktrace_host_time(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* KTRACE_CLOCK_COUNTER, after all earlier instructions. */
static inline __u64 ktrace_host_counter(void)
{
#if defined(__x86_64__)
	__u32 low, high;

	__asm__ volatile("lfence; rdtsc" : "=a"(low), "=d"(high) : : "memory");
	return (__u64)high << 32 | low;
#elif defined(__aarch64__)
	__u64 count;

	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(count) : : "memory");
	return count;
#else
	return 0;
#endif
}

#endif
