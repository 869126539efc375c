// SPDX-License-Identifier: MIT
/* Every way for control to leave a function. */
#include <execinfo.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "subject.h"

#define STACK_BYTES 65536
#define STORM_SIGNALS 200

static sigjmp_buf landing, inside;
static ucontext_t home, away;
static volatile int handled;

static TRACED void leaf(void)
{
	KEEP();
}

static TRACED void after(void)
{
	volatile char larger_frame[512];

	larger_frame[0] = 0;
	leaf();
	CHECK(!larger_frame[0]);
}

static TRACED void plain(void)
{
	leaf();
	after();
	KEEP();
}

static TRACED int tail_last(int n)
{
	KEEP();
	return n + 1;
}

static TRACED int tail_first(int n)
{
	return tail_last(n * 2);
}

static TRACED void tail(void)
{
	CHECK(tail_first(20) == 41);
	after();
	KEEP();
}

/* NOLINTBEGIN(misc-no-recursion) */
static int is_odd(int n);

static TRACED int is_even(int n)
{
	return n ? is_odd(n - 1) : 1;
}

static TRACED int is_odd(int n)
{
	return n ? is_even(n - 1) : 0;
}

static TRACED void tail_chain(void)
{
	CHECK(is_even(2000));
	after();
	KEEP();
}

static TRACED void dive(int depth)
{
	if (depth > 0)
		dive(depth - 1);
	else if (!handled)
		siglongjmp(landing, 1);
	KEEP();
}

static TRACED long recurse(long depth)
{
	long sum = depth ? recurse(depth - 1) : 0;

	KEEP();
	return sum + 1;
}
/* NOLINTEND(misc-no-recursion) */

static TRACED void jump(void)
{
	volatile int round;

	for (round = 0; round < 2; round++) {
		if (!sigsetjmp(landing, 0))
			dive(1);
	}
	after();
	KEEP();
}

static TRACED void deep(void)
{
	CHECK(recurse(39999) == 40000);
	after();
	KEEP();
}

static TRACED void grow(int bytes)
{
	char *volatile memory = __builtin_alloca(bytes);

	memory[0] = 0;
	leaf();
	KEEP();
}

static TRACED void dynamic(void)
{
	grow(5000);
	after();
	KEEP();
}

static TRACED void yield(void)
{
	swapcontext(&away, &home);
	KEEP();
}

static TRACED void coroutine(void)
{
	yield();
	leaf();
	KEEP();
}

static TRACED void resume(void)
{
	swapcontext(&home, &away);
	KEEP();
}

static UNTRACED void prepare(void (*body)(void), void *stack)
{
	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_BYTES };
	away.uc_link = &home;
	makecontext(&away, body, 0);
}

static TRACED void heap_stack(void)
{
	prepare(coroutine, malloc(STACK_BYTES));
	resume();
	after();
	resume();
	free(away.uc_stack.ss_sp);
	KEEP();
}

/* The coroutine's frames lie above those of its resumer's other callees. */
static TRACED void local_stack(void)
{
	char stack[STACK_BYTES];

	prepare(coroutine, stack);
	swapcontext(&home, &away);
	after();
	resume();
	KEEP();
}

static TRACED void *adopter(void *unused)
{
	resume();
	KEEP();
	return unused;
}

static UNTRACED void in_thread(void *(*body)(void *))
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, body, NULL));
	CHECK(!pthread_join(thread, NULL));
}

static TRACED void migrate(void)
{
	static char stack[STACK_BYTES];

	prepare(coroutine, stack);
	resume();
	in_thread(adopter);
	after();
	KEEP();
}

/* As in QEMU: swapcontext() to start, and siglongjmp() from then on. */
static TRACED void hop(sigjmp_buf from, sigjmp_buf to)
{
	if (!sigsetjmp(from, 0))
		siglongjmp(to, 1);
}

static TRACED void hopper(void)
{
	for (;;) {
		hop(inside, landing);
		leaf();
	}
}

static TRACED void qemu(void)
{
	static char stack[STACK_BYTES];

	prepare(hopper, stack);
	if (!sigsetjmp(landing, 0))
		swapcontext(&home, &away);
	hop(landing, inside);
	after();
	KEEP();
}

static TRACED void handler(int signal)
{
	handled++;
	leaf();
	if (signal == SIGUSR2)
		siglongjmp(landing, 1);
}

static TRACED void signaller(int signal)
{
	CHECK(!raise(signal));
	leaf();
	KEEP();
}

static TRACED void signals(void)
{
	const struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };
	char stack[STACK_BYTES];

	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
	signaller(SIGUSR1);
	CHECK(!sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL));
	signaller(SIGUSR1);
	if (!sigsetjmp(landing, 1))
		signaller(SIGUSR2);
	after();
	CHECK(handled == 3);
}

static TRACED void busy_handler(int signal)
{
	static const struct itimerval never;

	handler(signal);
	/* On a slow machine the next signal is always due, and the loop would never go on. */
	if (handled >= STORM_SIGNALS) {
		/* NOLINTNEXTLINE(bugprone-signal-handler): it is a bare system call */
		setitimer(ITIMER_REAL, &never, NULL);
	}
	KEEP();
}

/* Most of these signals arrive inside a hook. Prints how many came, and how often it called. */
static TRACED void storm(void)
{
	struct itimerval timer = { { 0, 20 }, { 0, 20 } };
	long calls;

	signal(SIGALRM, busy_handler);
	setitimer(ITIMER_REAL, &timer, NULL);
	for (calls = 0; handled < STORM_SIGNALS && calls < 3000; calls++)
		after();
	signal(SIGALRM, SIG_IGN);
	printf("%d %ld\n", handled, calls);
}

static TRACED void quit(void)
{
	pthread_exit(NULL);
}

static TRACED void *quitter(void *unused)
{
	quit();
	KEEP();
	return unused;
}

static TRACED void thread_exit(void)
{
	in_thread(quitter);
	after();
	KEEP();
}

static UNTRACED void reap(pid_t child)
{
	int status;

	CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static TRACED pid_t forker(void)
{
	pid_t child = fork();

	KEEP();
	return child;
}

static TRACED void forks(void)
{
	pid_t child = forker();

	if (!child) {
		after();
		_exit(0);
	}
	reap(child);
	leaf();
	KEEP();
}

static TRACED int borrower(void *unused)
{
	(void)unused;
	after();
	_exit(0);
}

static TRACED void vforks(void)
{
	static char stack[STACK_BYTES];
	pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

	if (!child)
		borrower(NULL); /* NOLINT(clang-analyzer-unix.Vfork): programs do this */
	reap(child);
	reap(clone(borrower, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL));
	leaf();
	KEEP();
}

static TRACED int count_frames(void)
{
	void *frames[64];
	int count = backtrace(frames, 64);

	KEEP();
	return count;
}

static TRACED int count_from_deeper(void)
{
	int count = count_frames();

	KEEP();
	return count;
}

static TRACED void unwind(void)
{
	int near = count_frames();

	CHECK(near >= 4 && count_from_deeper() > near);
}

#ifndef __clang__
/* GNU C passes the outer function's frame in a register, which gcc saves around the hook. */
static TRACED void nested(void)
{
	int sum = 3;

	TRACED void add(int more)
	{
		leaf();
		sum += more;
	}

	add(1);
	add(2);
	add(3);
	after();
	CHECK(sum == 9);
}
#endif

static const struct scenario scenarios[] = {
	{ "plain", plain },
	{ "tail", tail },
	{ "tail_chain", tail_chain },
	{ "jump", jump },
	{ "deep", deep },
	{ "dynamic", dynamic },
	{ "heap_stack", heap_stack },
	{ "local_stack", local_stack },
	{ "migrate", migrate },
	{ "qemu", qemu },
	{ "signals", signals },
	{ "storm", storm },
	{ "thread_exit", thread_exit },
	{ "forks", forks },
	{ "vforks", vforks },
	{ "unwind", unwind },
#ifndef __clang__
	{ "nested", nested },
#endif
	{ 0 },
};

UNTRACED int main(int argc, char **argv)
{
	return run_scenario(scenarios, argv[argc > 0]);
}
