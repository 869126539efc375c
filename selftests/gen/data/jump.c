// SPDX-License-Identifier: MIT
/* Enters a scope once, and jumps past it twice: over the old scope, and over rubbish. */
#include "trace.h"

static __attribute__((noinline)) void soil_stack(void)
{
	volatile uint64_t words[64];

	for (size_t i = 0; i < 64; i++)
		words[i] = 0x4141414141414141;
	(void)words[0];
}

static __attribute__((noipa)) int handle(int skip)
{
	if (skip)
		goto out;
	trace_scope_start(gpu_flush, 1);
	skip = 0;
out:
	return skip;
}

int main(void)
{
	int skipped = handle(0);

	skipped += handle(1);
	soil_stack();
	return skipped + handle(1) != 2;
}
