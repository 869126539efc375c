// SPDX-License-Identifier: MIT
/* getsids N: makes N of a system call that nothing else makes, while its parent is stopped. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	long count = argc > 1 ? atol(argv[1]) : 1;

	kill(getppid(), SIGSTOP);
	while (count--)
		getsid(0);
	return kill(getppid(), SIGCONT);
}
