// SPDX-License-Identifier: MIT
/* Makes children in every way, while other threads emit. Each writer prints "series pid tid". */
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../tick.h"

#define TICKS 50
#define MAX_SPANS 4096

static struct {
	size_t count;
	uint64_t spans[MAX_SPANS];
} * shared;

static volatile int done;

static void announce(int series)
{
	char line[64];
	int length = snprintf(line, sizeof(line), "%d %ld %ld\n", series, syscall(SYS_getpid),
			      syscall(SYS_gettid));

	CHECK(write(STDOUT_FILENO, line, length) == length);
}

static void *work(void *series)
{
	int n;

	announce((int)(uintptr_t)series);
	for (n = 0; n < TICKS; n++) {
		struct ktrace_span span = KTRACE_BEGIN(misc, "span");

		if (shared)
			shared->spans[__atomic_fetch_add(&shared->count, 1, __ATOMIC_RELAXED)] =
				span.id;
		tick((uintptr_t)series, n);
		KTRACE_END(span);
	}
	return NULL;
}

static void *background(void *unused)
{
	for (; !done; usleep(50)) {
		KTRACE_SCOPE(misc, "background");
	}
	return unused;
}

static void by_fork(void)
{
	pid_t child = fork();

	if (!child) {
		/* A flag that said "forked" would be cleared by this thread, and fool the first. */
		in_a_thread(work, 1);
		work((void *)2);
		_exit(0);
	}
	reap(child);
}

static void by_raw_clone(void)
{
	pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, NULL);

	if (!child) {
		work((void *)3);
		_exit(0);
	}
	reap(child);
}

static void by_daemon(void)
{
	int alive[2];
	pid_t child;
	char byte;

	CHECK(!pipe(alive));
	child = fork();
	if (!child) {
		work((void *)4);
		CHECK(!daemon(1, 1));
		work((void *)5);
		_exit(0);
	}
	reap(child);
	close(alive[1]);
	CHECK(!read(alive[0], &byte, 1));
}

static void by_exec(void)
{
	char *arguments[] = { "family", "work", "6", NULL };
	pid_t child;

	CHECK(!posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environ));
	reap(child);
	child = fork();
	if (!child) {
		work((void *)7);
		execl("/proc/self/exe", "family", "work", "8", NULL);
		_exit(1);
	}
	reap(child);
}

static void all(void)
{
	pthread_t threads[2];

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	work((void *)0);
	threads[0] = spawn(background, 0);
	threads[1] = spawn(background, 0);
	by_fork();
	by_raw_clone();
	by_daemon();
	by_exec();
	work((void *)9);
	done = 1;
	CHECK(!pthread_join(threads[0], NULL) && !pthread_join(threads[1], NULL));
	check_distinct(shared->spans, shared->count);
}

static void only_work(void)
{
	work((void *)amount);
}

/* Two children that are each pid 1. The parent knows their outer pids. */
static void namespaces(void)
{
	int series;

	for (series = 0; series < 2; series++) {
		pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD | CLONE_NEWUSER | CLONE_NEWPID,
					     NULL, NULL, NULL, NULL);

		if (!child) {
			CHECK(syscall(SYS_getpid) == 1);
			ticks(series, TICKS);
			_exit(0);
		}
		CHECK(child > 0);
		printf("%d %d %d\n", series, child, child);
		reap(child);
	}
}

MAIN_WITH_MODES({ "all", all }, { "work", only_work }, { "namespaces", namespaces })
