// SPDX-License-Identifier: MIT
/*
 * Serves as many requests as its argument says, each with every kind of event. With a second
 * argument, it only starts things and never ends them.
 */
#include <ktrace.h>
#include <stdlib.h>

KTRACE_CATEGORY(Disk, KTRACE_ON);

static __attribute__((noinline)) void copy_sector(unsigned long n)
{
	KTRACE_FUNCTION();
	KTRACE_PRINT(Disk, "sector %lu", n);
}

static __attribute__((noinline)) void serve(unsigned long n)
{
	KTRACE_FUNCTION();
	KTRACE_SCOPE(Disk, "request", n);

	KTRACE_FLOW_BEGIN(Disk, "popped", 1);
	KTRACE_COUNTER(Disk, "served", n, n % 2);
	copy_sector(n);
	KTRACE_FLOW_END(Disk, "done", 1);
}

static void leak(unsigned long n)
{
	struct ktrace_span span = KTRACE_BEGIN(Disk, "leaked", n);

	(void)span;
	KTRACE_FLOW_BEGIN(Disk, "dropped", n);
	KTRACE_COUNTER(Disk, "keyed", 1, n);
}

int main(int argc, char **argv)
{
	unsigned long count = argc > 1 ? strtoul(argv[1], NULL, 10) : 1, n;

	for (n = 0; n < count; n++)
		(argc > 2 ? leak : serve)(n);
	return 0;
}
