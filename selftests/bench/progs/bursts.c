// SPDX-License-Identifier: MIT
/*
 * bursts CASE: times events as a VMM emits them, and not in a hot loop. Each line is one round's cost
 * in reads of the clock. The case "call" needs a build with function hooks.
 */
#include <unistd.h>

#include <ktrace.h>

#include "measure.h"

#define ROUNDS 301
#define BURST 1000
#define PAUSE_US 2000
#define OTHER_WORK_NS 1000000
#define OTHER_BYTES (64 << 20)

#define UNTRACED __attribute__((no_instrument_function))

static __attribute__((noinline)) void traced(void)
{
	__asm__ volatile("");
}

static __attribute__((noinline)) UNTRACED void untraced(void)
{
	__asm__ volatile("");
}

LOOP(read_clock, READ_CLOCK())
LOOP(two, KTRACE_EVENT(misc, "two", i, i * 512))
LOOP(nothing, __asm__ volatile(""))
LOOP(calls, traced())
LOOP(plain_calls, untraced())

static void sleep_a_while(void)
{
	usleep(PAUSE_US);
}

/* Writes to fresh lines, far more of them than the core's own caches hold. */
static void empty_caches(void)
{
	static volatile char memory[OTHER_BYTES];
	uint64_t end = ktrace_host_time(CLOCK_MONOTONIC) + OTHER_WORK_NS;
	static size_t at;
	int i;

	do {
		for (i = 0; i < 32768; i++, at += 64)
			memory[at % OTHER_BYTES]++;
	} while (ktrace_host_time(CLOCK_MONOTONIC) < end);
}

static double ticks_after(void (*pause)(void), void (*loop)(uint64_t count), uint64_t count)
{
	uint64_t start;

	pause();
	start = ktrace_host_counter();
	loop(count);
	return (double)(ktrace_host_counter() - start) / (double)count;
}

static double one_round(const char *name)
{
	if (!strcmp(name, "two"))
		return ticks_after(sleep_a_while, two, BURST);
	if (!strcmp(name, "cold"))
		return ticks_after(empty_caches, two, 1) - ticks_after(empty_caches, nothing, 1);
	REQUIRE(!strcmp(name, "call"));
	return ticks_after(sleep_a_while, calls, BURST) -
	       ticks_after(sleep_a_while, plain_calls, BURST);
}

int main(int argc, char **argv)
{
	int round;

	REQUIRE(argc == 2 && !ktrace_status());
	ktrace_prefault();
	for (round = 0; round < ROUNDS; round++) {
		double clock = ticks_after(sleep_a_while, read_clock, BURST);

		printf("%.4f\n", one_round(argv[1]) / clock);
	}
	return 0;
}
