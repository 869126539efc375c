// SPDX-License-Identifier: MIT
/* A VMM's part in these tests: one event as it starts. It is also preloaded into a real QEMU. */
#include <ktrace.h>
#include <stdio.h>
#include <unistd.h>

KTRACE_CATEGORY(vm, KTRACE_ON);

#ifdef PRELOADED
__attribute__((constructor)) static void announce(void)
{
	KTRACE_PRINT(vm, "started");
}
#else
int main(void)
{
	KTRACE_PRINT(vm, "started");
	puts("ready");
	fflush(stdout);
	return getchar() != EOF;
}
#endif
