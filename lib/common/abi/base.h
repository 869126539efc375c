/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the common code needs from its host, which is the kernel or libc. */
#ifndef KTRACE_COMMON_ABI_BASE_H
#define KTRACE_COMMON_ABI_BASE_H

#ifdef __KERNEL__
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/sched.h>
#include <linux/string.h>
#else
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#endif

#include <linux/ktrace.h>

#define KTRACE_ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* For loops whose length a user chooses: the kernel may not be preemptible. */
static inline void ktrace_relax(void)
{
#ifdef __KERNEL__
	cond_resched();
#endif
}

/* @unit is a power of two. */
static inline __u64 ktrace_round_up(__u64 n, __u64 unit)
{
	return (n + unit - 1) & ~(unit - 1);
}

static inline __u64 ktrace_min(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

static inline __u64 ktrace_max(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

#endif
