// SPDX-License-Identifier: MIT
/* For musl, where a thread keeps a spare ring between records. Each mode prints its count of ticks. */
#include <signal.h>
#include <sys/time.h>

#include "../../safety/tick.h"

static volatile uint64_t handled;
static pthread_barrier_t barrier;

static void on_timer(int number)
{
	(void)number;
	tick(1, handled++);
}

static void signals(void)
{
	const struct itimerval often = { { 0, 50 }, { 0, 50 } }, never = { { 0, 0 }, { 0, 0 } };
	uint64_t n;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_timer }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	for (n = 0; handled < 2000; n++)
		tick(0, n);
	setitimer(ITIMER_REAL, &never, NULL);
	printf("%lu\n", n + handled);
}

/* The child must leave its parent's ring alone. */
static void forks(void)
{
	pid_t child;

	tick(0, 0);
	child = fork();
	ticks(child ? 1 : 2, 20000);
	if (!child)
		_exit(0);
	reap(child);
	puts("40001");
}

static void *tick_and_sleep(void *series)
{
	ticks((uintptr_t)series, 10);
	pthread_barrier_wait(&barrier);
	pause();
	return NULL;
}

/* More threads than rings sleep after their last record. */
static void sleepers(void)
{
	uintptr_t i;

	pthread_barrier_init(&barrier, NULL, 2);
	for (i = 0; i < 20; i++) {
		spawn(tick_and_sleep, i);
		pthread_barrier_wait(&barrier);
	}
	puts("200");
}

MAIN_WITH_MODES({ "signals", signals }, { "forks", forks }, { "sleepers", sleepers })
