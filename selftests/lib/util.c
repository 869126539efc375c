// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "internal.h"

#define NS_PER_SECOND 1000000000ULL

char *kt_vformat(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		abort();
	return text;
}

char *kt_format(const char *format, ...)
{
	return FORMAT_ARGUMENTS(format);
}

void kt_die(const char *format, ...)
{
	fprintf(stderr, "# %s\n", FORMAT_ARGUMENTS(format));
	abort();
}

bool kt_in_guest(void)
{
	return getenv("KTRACE_TEST_KERNEL");
}

uint64_t kt_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* Naps grow with the wait, so that a slow condition is not slowed further by the polling. */
bool kt_pause(uint64_t began_ns)
{
	uint64_t waited = kt_now_ns() - began_ns;

	usleep(waited < NS_PER_SECOND / 10 ? 1000 : 20000);
	return waited < KT_WAIT_SECONDS * NS_PER_SECOND;
}
