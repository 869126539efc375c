/* SPDX-License-Identifier: MIT */
/* Timing a loop. Each sample is a line of a name and a number, for results.py. */
#ifndef KTRACE_BENCH_MEASURE_H
#define KTRACE_BENCH_MEASURE_H

#include <stdio.h>
#include <stdlib.h>

#include "common/host.h"

#define REQUIRE(condition)       \
	((condition) ? (void)0 : \
		       (fprintf(stderr, "the benchmark is void: %s\n", #condition), exit(1)))

#ifdef __x86_64__
#define READ_CLOCK() __asm__ volatile("rdtsc" : : : "rax", "rdx")
#else
#define READ_CLOCK() ktrace_host_counter()
#endif

/* A function that runs @statements @count times, with the turn in i. */
#define LOOP(name, statements)                                                  \
	static __attribute__((noinline, aligned(64))) void name(uint64_t count) \
	{                                                                       \
		uint64_t i;                                                     \
		for (i = 0; i < count; i++) {                                   \
			statements;                                             \
		}                                                               \
	}

/* CPU time, so that a busy neighbour's turns are not counted. */
static inline double ns_a_turn(void (*loop)(uint64_t count), uint64_t count)
{
	uint64_t start = ktrace_host_time(CLOCK_THREAD_CPUTIME_ID);

	loop(count);
	return (double)(ktrace_host_time(CLOCK_THREAD_CPUTIME_ID) - start) / (double)count;
}

#define SAMPLE(name, loop, count) printf("%s %.4f\n", name, ns_a_turn(loop, count))

#endif
