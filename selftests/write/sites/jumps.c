// SPDX-License-Identifier: MIT
/* Jumps past scopes, which only gcc allows. Each function records one span for a @skip of 0. */
#include <string.h>

#include <ktrace.h>

KTRACE_CATEGORY(Never, KTRACE_NEVER);

static volatile int work;

#ifndef __clang__
static __attribute__((noinline)) void by_goto(int skip)
{
	if (skip)
		goto out;
	KTRACE_SCOPE(misc, "by_goto", skip);
	KTRACE_SCOPE(Never, "never");
	work++;
out:
	work++;
}

static __attribute__((noinline)) void by_case(int skip)
{
	switch (skip) {
	case 0:;
		KTRACE_FUNCTION();
		break;
	default:
		work++;
	}
}
#else
#define by_goto(skip) (work += (skip))
#define by_case(skip) (work += (skip))
#endif

static __attribute__((noinline)) void soil_stack(int byte)
{
	char bytes[1024];

	memset(bytes, byte, sizeof(bytes));
	__asm__ volatile("" : : "r"(bytes) : "memory");
}

static void recurse(int levels)
{
	KTRACE_FUNCTION();

	if (levels > 1)
		recurse(levels - 1);
}

int main(int argc, char **argv)
{
	int byte;

	(void)argv;
	/* What a finished scope leaves on the stack is the likeliest to pass for an open one. */
	by_goto(argc - 1);
	by_goto(argc);
	by_case(argc - 1);
	by_case(argc);
	for (byte = 0; byte < 256; byte++) {
		soil_stack(byte);
		by_goto(argc);
		by_case(argc);
	}
	recurse(5);
	recurse(5);
	return 0;
}
