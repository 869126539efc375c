// SPDX-License-Identifier: MIT
/*
 * Plays a guest, as a process: threads are its CPUs and signals its interrupts. Tests also build it
 * with each kind of hook. Usage: subject SCENARIO BUFFER-FILE FLAGS RING-KIB [DUMP-FILE]
 */
#include <assert.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include <ktrace/guest.h>

#define CPUS 2
#define TRACED __attribute__((noinline))
#define QUIET KTRACE_GUEST_NOTRACE static

static __thread uint32_t cpu, task;
static volatile int sink;

QUIET uint32_t get_cpu(void)
{
	return cpu;
}

QUIET uint32_t get_task(void)
{
	return task;
}

struct pair {
	long low, high;
};

TRACED struct pair integers(long a, long b, long c, long d, long e, long f, long g)
{
	return (struct pair){ a + 2 * b + 3 * c + sink, d + 2 * e + 3 * f + 4 * g };
}

TRACED long double reals(double a, float b, long double c)
{
	return a * b + c + sink;
}

TRACED int leaf(int n)
{
	return n + sink;
}

TRACED int tail(int n)
{
	return leaf(n + 1);
}

TRACED int recurse(int n)
{
	int below = n ? recurse(n - 1) : 0;

	return below + 1 + sink;
}

QUIET void calls(void)
{
	struct pair pair = integers(1 + sink, 2, 3, 4, 5, 6, 7);

	assert(pair.low == 14 && pair.high == 60);
	assert(reals(1.5 + sink, 4, 0.25L) == 6.25L);
	assert(tail(1 + sink) == 2);
	assert(recurse(2 + sink) == 3);
	ktrace_guest_disable();
	sink = leaf(sink);
}

/* gcc saves a nested function's static chain around the hook. clang has no such functions. */
QUIET void nested(void)
{
#ifndef __clang__
	int sum = 3;

	__attribute__((noipa)) void add(int more)
	{
		sum += more;
	}

	add(1 + sink);
	assert(sum == 4);
#endif
	sink = leaf(sink);
}

QUIET void deep(void)
{
	assert(recurse(9999 + sink) == 10000);
}

static ucontext_t contexts[2];
static jmp_buf way_out;

TRACED void yield(void)
{
	task = !task;
	swapcontext(&contexts[!task], &contexts[task]);
	sink = 0;
}

TRACED void other_task(void)
{
	yield();
	cpu = 1;
	yield();
	abort();
}

TRACED void escape(void)
{
	longjmp(way_out, 1);
}

/* Calls that end on another CPU, in another order, or never. */
QUIET void tasks(void)
{
	static char stack[65536];

	getcontext(&contexts[1]);
	contexts[1].uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&contexts[1], other_task, 0);
	yield();
	yield();
	ktrace_guest_forget_stack(stack, sizeof(stack));
	task = 2;
	for (volatile int i = 0; i < 1000; i++) {
		if (!setjmp(way_out))
			escape();
	}
	sink = leaf(sink);
}

QUIET void values(void)
{
	struct {
		unsigned bits : 3;
	} field = { 5 };
	int negative = -7, evaluated = 0;

	KTRACE_GUEST_EVENT(Test, "none");
	KTRACE_GUEST_EVENT(Test, "mixed", negative, UINT64_MAX, KTRACE_HEX("port", 0x3f8),
			   (void *)8, field.bits, strcspn("a,\")", ","),
			   KTRACE_ARG("n", ++evaluated));
	ktrace_guest_disable();
	KTRACE_GUEST_EVENT(Test, "off", ++evaluated);
	assert(evaluated == 1);
	ktrace_guest_enable();
	cpu = CPUS;
	KTRACE_GUEST_EVENT(Test, "stray");
}

QUIET void count(void)
{
	for (uint64_t i = 0; i < 10000; i++)
		KTRACE_GUEST_EVENT(Test, "count", i, ~i);
}

static _Atomic uint64_t interrupts, written;

QUIET void interrupt(int number)
{
	KTRACE_GUEST_EVENT(Test, "interrupt", number);
	interrupts++;
}

QUIET void *busy_cpu(void *index)
{
	uint64_t i;

	cpu = (uintptr_t)index;
	for (i = 0; i < 500000 || interrupts < 200; i++)
		KTRACE_GUEST_EVENT(Test, "count", i, ~i);
	written += i;
	return NULL;
}

/* Prints how many records it tried to write. */
QUIET void storm(void)
{
	struct itimerval often = { { 0, 100 }, { 0, 100 } };
	pthread_t second;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	pthread_create(&second, NULL, busy_cpu, (void *)1);
	setitimer(ITIMER_REAL, &often, NULL);
	busy_cpu(NULL);
	pthread_join(second, NULL);
	signal(SIGALRM, SIG_IGN);
	printf("%" PRIu64 "\n", written + interrupts);
}

static int write_out(void *file, const void *data, size_t size)
{
	return fwrite(data, 1, size, file) == size ? 0 : 77;
}

QUIET void start(const char *path, uint32_t flags, size_t ring)
{
	struct ktrace_guest_config config = { .size = sizeof(config),
					      .flags = 1U << 31,
					      .cpus = CPUS,
					      .tsc_khz = 1000000,
					      .cpu = get_cpu,
					      .task = get_task };
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	size_t size = KTRACE_GUEST_BUFFER_SIZE(CPUS, ring);

	assert(!ftruncate(fd, size));
	config.buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	/* A guest's memory need not be clean. */
	memset((char *)config.buffer + 8, 0xa5, size - 8);
	assert(ktrace_guest_dump(write_out, NULL) == -KTRACE_GUEST_EINVAL);
	assert(ktrace_guest_init(&config) == -KTRACE_GUEST_EINVAL);
	config.flags = flags;
	config.buffer_size = 32768;
	assert(ktrace_guest_init(&config) == -KTRACE_GUEST_ENOSPC);
	config.buffer_size = size;
	assert(!ktrace_guest_init(&config));
	assert(ktrace_guest_init(&config) == -KTRACE_GUEST_EBUSY);
	ktrace_guest_enable();
}

KTRACE_GUEST_NOTRACE int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = { { "calls", calls },	{ "deep", deep },   { "tasks", tasks },
			  { "values", values }, { "count", count }, { "storm", storm },
			  { "nested", nested } };

	assert(argc >= 5);
	start(argv[2], atoi(argv[3]), atoi(argv[4]) * 1024UL);
	for (size_t i = 0; i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
		if (!strcmp(argv[1], scenarios[i].name))
			scenarios[i].run();
	}
	return argc > 5 ? ktrace_guest_dump(write_out, fopen(argv[5], "w")) : 0;
}
