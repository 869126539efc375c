/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Facts about this machine and its processes. Not for the kernel. */
#ifndef KTRACE_COMMON_HOST_H
#define KTRACE_COMMON_HOST_H

#include <sys/types.h>
#include <time.h>

#include "common/abi/base.h"

struct ktrace_process_stat {
	__u32 parent;
	__u64 start_time; /* in ticks since boot: it tells two uses of one pid apart */
};

ssize_t ktrace_host_read(int dir, const char *path, char *buffer, size_t size);
/* The number in a field of /proc/PID/stat's text, counted as in proc(5). 0 if there is none. */
__u64 ktrace_host_stat_field(const char *text, int number);
int ktrace_host_process(__u32 pid, struct ktrace_process_stat *process);
void ktrace_host_boot_id(__u8 id[16]);
void ktrace_host_sample(struct ktrace_clock_sample *sample);

/*
 * In a time namespace CLOCK_MONOTONIC is ahead of the machine's, which the kernel's events and all
 * other programs use. After ktrace_host_find_time_offset(), the times here are the machine's.
 */
extern __u64 ktrace_host_time_offset __attribute__((visibility("hidden")));
void ktrace_host_find_time_offset(void);

static inline __u64 ktrace_host_time(clockid_t clock)
{
	struct timespec now;
	__u64 ns;

	clock_gettime(clock, &now);
	ns = now.tv_sec * 1000000000ULL + now.tv_nsec;
	if (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE)
		ns -= __atomic_load_n(&ktrace_host_time_offset, __ATOMIC_RELAXED);
	return ns;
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
