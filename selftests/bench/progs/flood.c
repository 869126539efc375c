// SPDX-License-Identifier: MIT
/* flood COUNT RATE: writes COUNT events of two counters, at RATE a second, or with 0 flat out. */
#include <ktrace.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

KTRACE_CATEGORY(bench, KTRACE_ON);

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Spins where a sleep would be too coarse. */
static void wait_until(double time)
{
	while (now() < time) {
		if (time - now() > 0.01)
			usleep((useconds_t)((time - now() > 1 ? 1 : time - now()) * 5e5));
	}
}

int main(int argc, char **argv)
{
	uint64_t count = argc > 2 ? strtoull(argv[1], NULL, 10) : 0, n;
	double rate = argc > 2 ? strtod(argv[2], NULL) : 0, began = now();
	uint64_t batch_mask = rate > 1e6 ? 4095 : 0;

	for (n = 0; n < count; n++) {
		uint64_t offset = n * 512;

		KTRACE_EVENT(bench, "request", n, offset);
		if (rate > 0 && !(n & batch_mask))
			wait_until(began + (double)n / rate);
	}
	printf("%.9f %.9f\n", began, now());
	return 0;
}
