// SPDX-License-Identifier: MIT
/*
 * Prints how many instructions each kind of site runs, with its test and its call, by taking a trap
 * after every one. A trap would abort a real sequence, so the writer is given an area that the kernel
 * knows nothing of; with one thread, that is safe.
 */
#include <ktrace.h>
#include <signal.h>
#include <stdio.h>

#include "write/arch.h"

#define UNTRACED __attribute__((no_instrument_function, noinline))
#define USE(n) __asm__ volatile("" : : "r"(n) : "memory")
#define TRAP_FLAG 0x100ULL
#define ROUNDS 5

static volatile sig_atomic_t steps;
static const char text[] __attribute__((aligned(64))) = "sixteen letters.";

static UNTRACED void step(int signal)
{
	(void)signal;
	steps++;
}

/* The least of a few rounds leaves out the first use, and a change of block. */
static UNTRACED int count(void (*body)(uint64_t number))
{
	int least = INT32_MAX, round;

	for (round = 0; round < ROUNDS; round++) {
		steps = 0;
		if (round)
			__builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
		body(round);
		__builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~TRAP_FLAG);
		if (round && steps < least)
			least = steps;
	}
	return least;
}

#define CASE(name, statements)                \
	static UNTRACED void name(uint64_t n) \
	{                                     \
		USE(n);                       \
		statements;                   \
	}

CASE(empty, )
CASE(two, KTRACE_EVENT(misc, "two", n, n))
CASE(five, KTRACE_EVENT(misc, "five", n, n, n, n, n))
CASE(print, KTRACE_PRINT(misc, "%d", (int)n))
CASE(string, KTRACE_EVENT(misc, "string", n, text))
CASE(strings, KTRACE_EVENT(misc, "strings", n, text, text))
CASE(bytes, KTRACE_EVENT(misc, "bytes", n, KTRACE_BYTES(text, 16)))
CASE(scope, KTRACE_SCOPE(misc, "scope", n))
CASE(valued, struct ktrace_span span = KTRACE_BEGIN(misc, "valued", text); KTRACE_END(span, n))
CASE(capped, KTRACE_EVENT(misc, "capped", n, n))

static __attribute__((noinline)) void call(uint64_t n)
{
	USE(n);
}

/* The hooks are quickest under a traced caller, as in a real program. */
static __attribute__((noinline)) void caller(uint64_t n)
{
	USE(n);
}

static __attribute__((noinline)) void caller_and_call(uint64_t n)
{
	call(n);
	USE(0);
}

#define SHOW(name) printf("%s %d\n", #name, count(name) - count(empty))

UNTRACED int main(void)
{
	if (ktrace_status() || ktrace_producer.clock != KTRACE_CLOCK_COUNTER || !ktrace_hot.cpus)
		return 77;
	ktrace_thread.no_rseq.cpu_id = 0;
	ktrace_hot.rseq_offset = (char *)&ktrace_thread.no_rseq - ktrace_arch_thread_pointer();
	signal(SIGTRAP, step);
	capped(0);
	SHOW(two);
	SHOW(five);
	SHOW(print);
	SHOW(string);
	SHOW(strings);
	SHOW(bytes);
	SHOW(scope);
	SHOW(valued);
	printf("call %d\n", count(caller_and_call) - count(caller));
	return 0;
}
