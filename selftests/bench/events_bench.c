// SPDX-License-Identifier: MIT
/* What an event costs, beside a bare read of the clock. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <ktrace.h>
#include <ktrace/read.h>

#include "common/host.h"

#define ROUNDS 101
#define LOOPS 100000

static const char *volatile sixteen_bytes = "0123456789abcdef";

#define CASE(name, statement)                                        \
	static __attribute__((noinline)) void name(const char *text) \
	{                                                            \
		uint64_t i;                                          \
		(void)text;                                          \
		for (i = 0; i < LOOPS; i++) {                        \
			statement;                                   \
		}                                                    \
	}

#ifdef __x86_64__
CASE(read_clock, __asm__ volatile("rdtsc" : : : "rax", "rdx"))
#else
CASE(read_clock, ktrace_host_counter())
#endif
CASE(two_words, KTRACE_EVENT(misc, "two", i, i + 1))
CASE(begin_end, KTRACE_SCOPE(misc, "scope"))
CASE(with_string, KTRACE_EVENT(misc, "string", i, text))
CASE(print, KTRACE_PRINT(misc, "%lu %s", i, text))

static struct {
	const char *name;
	void (*run)(const char *text);
	int records;
	double ns[ROUNDS];
} cases[] = {
	{ "read of the clock", read_clock, 0, { 0 } },
	{ "event of two u64", two_words, 1, { 0 } },
	{ "begin + end", begin_end, 2, { 0 } },
	{ "event of a u64 and 16 bytes", with_string, 1, { 0 } },
	{ "print of a u64 and 16 bytes", print, 1, { 0 } },
};

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static uint64_t count_written(void)
{
	const struct ktrace_read_event *event;
	struct ktrace_reader *reader;
	uint64_t count = 0;

	if (ktrace_reader_new(&reader, NULL))
		return 0;
	if (!ktrace_reader_add(reader, NULL)) {
		while (ktrace_reader_next(reader, &event) > 0)
			count += event->type->kind == KTRACE_READ_LOST ? event->count : 1;
	}
	ktrace_reader_free(reader);
	return count;
}

static int measure(void)
{
	uint64_t expected = 0;
	size_t round, i;

	ktrace_prefault();
	for (round = 0; round < ROUNDS; round++) {
		for (i = 0; i < KTRACE_ARRAY_SIZE(cases); i++) {
			uint64_t start = ktrace_host_time(CLOCK_THREAD_CPUTIME_ID);

			cases[i].run(sixteen_bytes);
			cases[i].ns[round] =
				(double)(ktrace_host_time(CLOCK_THREAD_CPUTIME_ID) - start) / LOOPS;
			expected += (uint64_t)cases[i].records * LOOPS;
		}
	}
	printf("%-30s %9s %15s %8s\n", "case", "median ns", "quartiles", "x clock");
	for (i = 0; i < KTRACE_ARRAY_SIZE(cases); i++) {
		double *ns = cases[i].ns;

		qsort(ns, ROUNDS, sizeof(*ns), by_value);
		printf("%-30s %9.2f %7.2f-%-7.2f %8.2f\n", cases[i].name, ns[ROUNDS / 2],
		       ns[ROUNDS / 4], ns[ROUNDS * 3 / 4],
		       ns[ROUNDS / 2] / cases[0].ns[ROUNDS / 2]);
	}
	if (count_written() == expected)
		return 0;
	fprintf(stderr, "the events were not all recorded: %s\n", ktrace_status_text());
	return 1;
}

/* The library attaches before main(), so the directory must be chosen by an earlier process. */
int main(int argc, char **argv)
{
	static const char script[] =
		"KTRACE_DIR=$(mktemp -d -p /dev/shm) || exit; export KTRACE_DIR; \"$0\"; status=$?; rm -rf \"$KTRACE_DIR\"; exit $status";

	if (argc == 1 && getenv("KTRACE_DIR"))
		return measure();
	execl("/bin/sh", "sh", "-c", script, argv[0], NULL);
	return 1;
}
