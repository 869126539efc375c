// SPDX-License-Identifier: MIT
/* Arguments and results in every kind of register, and a libc that destroys them all. */
#include <complex.h>
#include <errno.h>
#include <immintrin.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/time.h>
#include <unistd.h>

#include "subject.h"

/* Or clang would work out the result at compile time. */
#define OPAQUE TRACED __attribute__((weak))

struct pair {
	long a;
	long b;
};

struct mixed {
	double d;
	long l;
};

struct large {
	long items[9];
};

static volatile int has_avx;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker sends all slow paths through here */
int *__real___errno_location(void);

UNTRACED int *__wrap___errno_location(void)
{
	if (has_avx)
		__asm__ volatile("vzeroall");
	return __real___errno_location();
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* The hooks call this, and it is traced. */
TRACED size_t strlen(const char *s)
{
	const volatile char *end = s;

	while (*end)
		end++;
	return end - s;
}

OPAQUE long integers(long a, long b, long c, long d, long e, long f, long g)
{
	return a + 10 * (b + 10 * (c + 10 * (d + 10 * (e + 10 * (f + 10 * g)))));
}

OPAQUE double reals(double a, double b, double c, double d, double e, double f, double g, float h)
{
	return a + 10 * (b + 10 * (c + 10 * (d + 10 * (e + 10 * (f + 10 * (g + 10 * h))))));
}

static TRACED double variadic(int count, ...)
{
	double sum = 0;
	va_list more;

	va_start(more, count);
	while (count--)
		sum += va_arg(more, double);
	va_end(more);
	return sum;
}

OPAQUE struct pair swap(struct pair in)
{
	return (struct pair){ in.b, in.a };
}

OPAQUE struct mixed twice(struct mixed in)
{
	return (struct mixed){ 2 * in.d, 2 * in.l };
}

static TRACED struct large bump(struct large in)
{
	in.items[8]++;
	return in;
}

static TRACED long double complex turn(long double complex in)
{
	return conjl(in) + 1;
}

OPAQUE __attribute__((target("avx"))) __m256d add256(__m256d a, __m256d b)
{
	return a + b;
}

static TRACED __attribute__((target("avx"))) void use256(void)
{
	__m256d sum = add256((__m256d){ 1, 2, 3, 4 }, (__m256d){ 10, 20, 30, 40 });

	CHECK(sum[0] == 11 && sum[1] == 22 && sum[2] == 33 && sum[3] == 44);
}

OPAQUE __attribute__((target("avx512f"))) __m512d add512(__m512d a, __m512d b)
{
	return a + b;
}

static TRACED __attribute__((target("avx512f"))) void use512(void)
{
	__m512d in = { 1, 2, 3, 4, 5, 6, 7, 8 };
	__m512d sum = add512(in, 10 * in);

	CHECK(sum[0] == 11 && sum[7] == 88);
}

/* gcc realigns this stack before it sets the frame pointer. */
static TRACED long realigned(int count, long a, long b, long c, long d, long e, long f)
{
	volatile long aligned __attribute__((aligned(128))) = a + b + c + d + e;
	volatile long items[count];

	items[0] = f;
	return aligned + items[0] + ((unsigned long)&aligned & 127);
}

static TRACED void values(void)
{
	struct mixed mixed = twice((struct mixed){ 1.5, 4 });
	struct pair pair = swap((struct pair){ 1, 2 });

	errno = EDOM;
	CHECK(pair.a == 2 && pair.b == 1 && mixed.d == 3 && mixed.l == 8);
	CHECK(integers(1, 2, 3, 4, 5, 6, 7) == 7654321);
	CHECK(reals(1, 2, 3, 4, 5, 6, 7, 8) == 87654321);
	CHECK(variadic(3, 0.5, 1.5, 2.5) == 4.5);
	CHECK(bump((struct large){ .items[8] = 8 }).items[8] == 9);
	CHECK(turn(2 + 3 * I) == 3 - 3 * I);
	CHECK(realigned(3, 1, 2, 3, 4, 5, 6) == 21);
	CHECK(errno == EDOM);
}

static UNTRACED void registers(void)
{
	int round;

	has_avx = __builtin_cpu_supports("avx");
	/* The first round makes the edges, and the second finds them. */
	for (round = 0; round < 2; round++) {
		values();
		if (has_avx)
			use256();
		if (__builtin_cpu_supports("avx512f"))
			use512();
	}
}

static UNTRACED void no_profiling(void)
{
	struct itimerval timer;
	struct sigaction action;

	CHECK(!getitimer(ITIMER_PROF, &timer) && !timer.it_interval.tv_usec);
	CHECK(!sigaction(SIGPROF, NULL, &action) && action.sa_handler == SIG_DFL);
}

static const struct scenario scenarios[] = {
	{ "registers", registers },
	{ "no_profiling", no_profiling },
	{ 0 },
};

UNTRACED int main(int argc, char **argv)
{
	return run_scenario(scenarios, argv[argc > 0]);
}
