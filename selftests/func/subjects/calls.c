// SPDX-License-Identifier: MIT
/* Prints the ns that hooks add to a call, and the ns of one rdtsc. With a number, makes calls to count. */
#include <time.h>
#include <x86intrin.h>

#include "subject.h"

/* Short enough for most batches to run undisturbed on a busy machine. */
#define BATCH 20000
#define BATCHES 51

static TRACED long traced(long n)
{
	KEEP();
	return n + 1;
}

static TRACED UNTRACED long untraced(long n)
{
	KEEP();
	return n + 1;
}

static UNTRACED double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static TRACED void call_traced(void)
{
	for (long i = 0; i < BATCH;)
		i = traced(i);
}

static TRACED void call_untraced(void)
{
	for (long i = 0; i < BATCH;)
		i = untraced(i);
}

static TRACED void read_clock(void)
{
	for (long i = 0; i < BATCH; i++)
		__rdtsc();
}

static UNTRACED int by_size(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static UNTRACED void measure(void)
{
	void (*const cases[])(void) = { call_traced, call_untraced, read_clock };
	double ns[3][BATCHES];
	int batch, i;

	for (batch = 0; batch < BATCHES; batch++) {
		for (i = 0; i < 3; i++) {
			double began = now();

			cases[i]();
			ns[i][batch] = (now() - began) / BATCH;
		}
	}
	for (i = 0; i < 3; i++)
		qsort(ns[i], BATCHES, sizeof(double), by_size);
	printf("%.2f %.2f\n", ns[0][BATCHES / 2] - ns[1][BATCHES / 2], ns[2][BATCHES / 2]);
}

static TRACED long fibonacci(long n) /* NOLINT(misc-no-recursion) */
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static TRACED int by_digit(const void *a, const void *b)
{
	return *(const char *)a - *(const char *)b;
}

static TRACED long tail(long n)
{
	return traced(n);
}

int main(int argc, char **argv)
{
	char digits[] = "314159265358979323846264338327950288419716939937510";

	if (argc == 1) {
		measure();
		return 0;
	}
	qsort(digits, strlen(digits), 1, by_digit);
	CHECK(tail(fibonacci(strtol(argv[1], NULL, 10))) > 0);
	return 0;
}
