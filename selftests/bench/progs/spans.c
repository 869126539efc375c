// SPDX-License-Identifier: MIT
/* spans COUNT: writes COUNT spans of four names on eight queues, slowly enough to be recorded. */
#include <ktrace.h>
#include <stdlib.h>
#include <unistd.h>

KTRACE_CATEGORY(bench, KTRACE_ON);

static void serve(unsigned long queue, unsigned long sector)
{
	KTRACE_SCOPE(bench, "request", queue, sector);

	{
		KTRACE_SCOPE(bench, "pop", queue);
	}
	{
		KTRACE_SCOPE(bench, "read", queue, sector);
	}
	{
		KTRACE_SCOPE(bench, "notify", queue);
	}
}

int main(int argc, char **argv)
{
	unsigned long count = argc > 1 ? strtoul(argv[1], NULL, 10) : 0, n;

	for (n = 0; n < count / 4; n++) {
		serve(n % 8, n * 8);
		if (n % 1024 == 0)
			usleep(1000);
	}
	return 0;
}
