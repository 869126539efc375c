// SPDX-License-Identifier: MIT
/* vm MICROSECONDS: serves requests that take at least so long, until its standard input ends. */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include <ktrace.h>

KTRACE_CATEGORY(blk, KTRACE_ON);

static void serve(unsigned int micros)
{
	KTRACE_SCOPE(blk, "serve");
	usleep(micros);
}

int main(int argc, char **argv)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	while (argc == 2 && !poll(&input, 1, 10))
		serve(strtoul(argv[1], NULL, 10));
	return 0;
}
