/* SPDX-License-Identifier: MIT */
/* What the traced programs here share. */
#ifndef KTRACE_TEST_TICK_H
#define KTRACE_TEST_TICK_H

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ktrace.h>

#include "tick_format.h"

#define CHECK(condition)                                                                    \
	((condition) ? (void)0 :                                                            \
		       (fprintf(stderr, "%s:%d: %s (%s)\n", __FILE__, __LINE__, #condition, \
				strerror(errno)),                                           \
			_exit(1)))

/* Number @n, from 0, of a series. Both kinds of sequence get their turn. */
static inline void tick(uint64_t series, uint64_t n)
{
	if (n % 3)
		KTRACE_EVENT(misc, "tick", series, n, tick_check(series, n));
	else
		KTRACE_EVENT(misc, "tick", series, n, tick_check(series, n), tick_text(n));
}

static inline void ticks(uint64_t series, uint64_t count)
{
	uint64_t n;

	for (n = 0; n < count; n++)
		tick(series, n);
}

static inline pthread_t spawn(void *(*run)(void *), uintptr_t argument)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, run, (void *)argument));
	return thread;
}

static inline void in_a_thread(void *(*run)(void *), uintptr_t argument)
{
	CHECK(!pthread_join(spawn(run, argument), NULL));
}

static inline void reap(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child);
	if (status)
		fprintf(stderr, "a child ended with the status %#x\n", status);
	CHECK(!status);
}

static inline int by_value(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Readers number spans afresh, so only the program can see that it was given one twice. */
static inline void check_distinct(uint64_t *spans, size_t count)
{
	size_t i;

	for (i = 0; i < count; i++)
		spans[i] &= (1ULL << 48) - 1;
	qsort(spans, count, sizeof(*spans), by_value);
	for (i = 1; i < count; i++)
		CHECK(spans[i] != spans[i - 1]);
}

struct mode {
	const char *name;
	void (*run)(void);
};

/* The second argument, for the modes that take a number. */
static long amount;

#define MAIN_WITH_MODES(...)                                                        \
	int main(int argc, char **argv)                                             \
	{                                                                           \
		static const struct mode modes[] = { __VA_ARGS__, { NULL, NULL } }; \
		const struct mode *mode = modes;                                    \
		while (argc > 1 && mode->name && strcmp(mode->name, argv[1]) != 0)  \
			mode++;                                                     \
		CHECK(argc > 1 && mode->name);                                      \
		amount = argc > 2 ? atol(argv[2]) : 0;                              \
		mode->run();                                                        \
		return 0;                                                           \
	}

#endif
