// SPDX-License-Identifier: MIT
/*
 * renames N: N times, moves to the other CPU and calls getsid(STEP) a few times. On CPU 1 it first
 * takes the name "step-STEP". Its parent is stopped meanwhile.
 */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static void call_on(int cpu, const char *name, int step)
{
	cpu_set_t only = { 0 };
	int i;

	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only) || (name && prctl(PR_SET_NAME, name)))
		perror("renames");
	for (i = 0; i < 3; i++)
		getsid(step);
}

int main(int argc, char **argv)
{
	int count = argc > 1 ? atoi(argv[1]) : 1, step;
	char name[24];

	kill(getppid(), SIGSTOP);
	for (step = 1; step <= count; step++) {
		snprintf(name, sizeof(name), "step-%d", step);
		call_on(1, name, step);
		call_on(0, NULL, step);
	}
	return kill(getppid(), SIGCONT);
}
