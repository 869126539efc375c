// SPDX-License-Identifier: MIT
/* Writers that are interrupted, moved, stopped, stepped and killed. Each mode prints its totals. */
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/rseq.h>
#include <sys/time.h>

#include "../tick.h"
#include "write/thread.h"

#define MAX_SPANS (1 << 22)
#define SURVIVORS 3

static uint64_t spans[MAX_SPANS];
static size_t nr_spans;
static volatile uint64_t handled;
static volatile int in_a_row;
static volatile bool armed;

static void tick_in_a_span(uint64_t series, uint64_t n)
{
	struct ktrace_span span = KTRACE_BEGIN(misc, "span");

	spans[__atomic_fetch_add(&nr_spans, 1, __ATOMIC_RELAXED)] = span.id;
	tick(series, n);
	KTRACE_END(span);
}

static void on_timer(int signal)
{
	static const struct itimerval off;

	(void)signal;
	tick_in_a_span(1, handled++);
	/* Under emulation a handler outlasts the period, and the thread would never run again. */
	if (++in_a_row >= 3) {
		setitimer(ITIMER_REAL, &off, NULL);
		armed = false;
	}
}

static void signals(void)
{
	const struct itimerval period = { { 0, 30 }, { 0, 30 } };
	const struct sigaction action = { .sa_handler = on_timer };
	uint64_t n;

	CHECK(!sigaction(SIGALRM, &action, NULL));
	for (n = 0; handled < (uint64_t)amount && nr_spans < MAX_SPANS - 100; n++) {
		in_a_row = 0;
		if (!armed) {
			armed = true;
			CHECK(!setitimer(ITIMER_REAL, &period, NULL));
		}
		errno = 1234;
		tick_in_a_span(0, n);
		CHECK(errno == 1234);
	}
	signal(SIGALRM, SIG_IGN);
	/* So that both series end in the ring, however long the last timer took. */
	tick_in_a_span(0, n++);
	tick_in_a_span(1, handled++);
	check_distinct(spans, nr_spans);
	printf("%lu %lu\n", n, handled);
}

static void move(pid_t pid)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(random() % sysconf(_SC_NPROCESSORS_ONLN), &set);
	/* A CPU that we may not use just means no move. */
	sched_setaffinity(pid, sizeof(set), &set);
}

static struct {
	volatile int stop;
	volatile uint64_t written[256];
} * shared;

static pid_t start_writer(int series)
{
	pid_t child = fork();

	CHECK(child >= 0);
	if (child)
		return child;
	for (; !shared->stop; shared->written[series]++)
		tick(series, shared->written[series]);
	_exit(0);
}

/* Prints the least and the most that was written: a victim may die just after a record. */
static void kills(void)
{
	pid_t survivors[SURVIVORS];
	uint64_t total = 0;
	int i;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	for (i = 0; i < SURVIVORS; i++)
		survivors[i] = start_writer(i);
	for (i = SURVIVORS; i < SURVIVORS + amount; i++) {
		pid_t victim = start_writer(i), other = survivors[random() % SURVIVORS];

		while (!shared->written[i])
			usleep(100);
		move(victim);
		kill(other, SIGSTOP);
		usleep(random() % 500);
		kill(victim, SIGKILL);
		move(other);
		kill(other, SIGCONT);
		CHECK(waitpid(victim, NULL, 0) == victim);
	}
	shared->stop = 1;
	for (i = 0; i < SURVIVORS; i++)
		reap(survivors[i]);
	for (i = 0; i < SURVIVORS + amount; i++)
		total += shared->written[i];
	printf("%lu %lu\n", total, total + amount);
}

/* A child dies in the middle of a record, with the only spare ring. */
static void dead_claim(void)
{
	pid_t child = fork();

	if (!child) {
		KTRACE_EVENT(misc, "fatal", KTRACE_BYTES((void *)8, 8));
		_exit(0);
	}
	CHECK(waitpid(child, NULL, 0) == child);
	CHECK(ktrace_hot.heads[0].claim);
	ticks(0, 100);
}

/* A sequence never ends under a debugger's single step. */
static void stepped(void)
{
	pid_t child = fork();
	int status, steps;

	if (!child) {
		tick(0, 0);
		CHECK(!ptrace(PTRACE_TRACEME, 0, NULL, NULL));
		raise(SIGSTOP);
		tick(0, 1);
		_exit(0);
	}
	for (steps = 0; waitpid(child, &status, 0) == child && WIFSTOPPED(status); steps++) {
		if (steps == 20000)
			kill(child, SIGKILL);
		ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
	}
	CHECK(!status);
}

/* The kernel would read a descriptor that is left there, also after it has been unloaded. */
static void tidy(void)
{
	const volatile struct rseq *area =
		(void *)((char *)__builtin_thread_pointer() + __rseq_offset);
	uint64_t n;

	for (n = 0; n < 2000; n++) {
		tick(0, n);
		CHECK(!area->rseq_cs);
	}
}

/* Positions have 52 bits, so a ring that has been written for years starts again at 0. */
static void wrap(void)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	CHECK(!sched_setaffinity(0, sizeof(set), &set));
	ktrace_hot.heads[sched_getcpu()].commit = -(7ULL * KTRACE_BLOCK_WORDS
						    << KTRACE_COMMIT_COUNT_BITS);
	ticks(0, amount);
	CHECK(KTRACE_COMMIT_POSITION(ktrace_hot.heads[sched_getcpu()].commit) <
	      2 * KTRACE_BLOCK_WORDS);
}

static void *tick_away(void *series)
{
	ticks((uintptr_t)series, amount);
	return NULL;
}

static void crowd(void)
{
	pthread_t threads[64];
	int i;

	for (i = 0; i < 64; i++)
		threads[i] = spawn(tick_away, i);
	for (i = 0; i < 64; i++)
		CHECK(!pthread_join(threads[i], NULL));
	CHECK(!ktrace_producer.header->unclaimed);
}

/* Many records within a tick of a coarse clock leave a thread's time ahead, as this does. */
static void ahead(void)
{
	uint64_t last;

	tick(0, 0);
	ktrace_thread.last_time += 20000000;
	tick(0, 1);
	CHECK(!pthread_join(spawn(tick_away, 1), NULL));
	/* A reader takes no record from its own future, so let the clock catch up. */
	do {
		usleep(1000);
		last = ktrace_thread.last_time;
	} while (ktrace_clock_now() == last + 1);
}

static volatile int done;

static void *tick_until_done(void *series)
{
	uint64_t n;

	for (n = 0; !done; n++)
		tick((uintptr_t)series, n);
	return (void *)n;
}

static void until_told(void)
{
	pthread_t threads[3];
	uint64_t total = 0;
	void *count;
	int i;

	for (i = 0; i < 3; i++)
		threads[i] = spawn(tick_until_done, i);
	CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
	while (getchar() != EOF) {
	}
	done = 1;
	for (i = 0; i < 3; i++) {
		CHECK(!pthread_join(threads[i], &count));
		total += (uintptr_t)count;
	}
	printf("%lu\n", total);
}

MAIN_WITH_MODES({ "signals", signals }, { "kills", kills }, { "dead-claim", dead_claim },
		{ "stepped", stepped }, { "tidy", tidy }, { "wrap", wrap }, { "crowd", crowd },
		{ "ahead", ahead }, { "until-told", until_told })
