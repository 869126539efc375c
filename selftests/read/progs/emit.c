// SPDX-License-Identifier: MIT
/*
 * Writes events as its arguments say or, with none, as the lines of its input do. After a line it
 * prints "done N".
 */
#include <ktrace.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../stress.h"

KTRACE_CATEGORY(blk, KTRACE_ON);
KTRACE_CATEGORY(net, KTRACE_ON);
KTRACE_CATEGORY(extra, KTRACE_OFF);

static uint64_t next_tick;

static void tick(long count)
{
	for (; count; count--) {
		uint64_t n = next_tick++;

		KTRACE_EVENT(blk, "tick", n, KTRACE_ARG("triple", 3 * n));
	}
}

static void request(long ms)
{
	KTRACE_SCOPE(blk, "request", ms);

	if (ms)
		usleep(ms * 1000);
}

static void kinds(long id)
{
	struct ktrace_span span = KTRACE_BEGIN(blk, "request", id);
	int status = -5, depth = 7, queue = 2;

	KTRACE_EVENT(net, "kick", queue, KTRACE_HEX("gpa", 0xfee00000));
	KTRACE_PRINT(blk, "read %d bytes of %s\n", 512, "disk.img");
	KTRACE_COUNTER(blk, "inflight", depth, queue);
	KTRACE_FLOW_BEGIN(blk, "popped", id);
	KTRACE_FLOW_STEP(blk, "served", id);
	KTRACE_FLOW_END(blk, "pushed", id);
	KTRACE_END(span, status);
	KTRACE_EVENT(extra, "detail", id);
}

static void values(long size)
{
	char bytes[256], *large = calloc(1, size + 1);
	const char *nothing = NULL;
	int i;

	for (i = 0; i < 255; i++)
		bytes[i] = (char)(i + 1);
	bytes[255] = '\0';
	memset(large, 'x', size);
	KTRACE_EVENT(blk, "numbers", KTRACE_ARG("max", UINT64_MAX), KTRACE_ARG("min", INT64_MIN),
		     KTRACE_ARG("yes", (_Bool)1), KTRACE_ARG("tenth", 0.1),
		     KTRACE_ARG("nan", (double)NAN), KTRACE_ARG("low", (double)-INFINITY), i, i);
	KTRACE_EVENT(blk, "strings", nothing, KTRACE_ARG("all", bytes),
		     KTRACE_ARG("unicode", "caf\xc3\xa9 \xc2\x9b \xe2\x80\xa8"),
		     KTRACE_BYTES("\0\1\377", 3));
	KTRACE_PRINT(blk, "%s", "one\n     1.000000000 forged\033[2J");
	KTRACE_EVENT(blk, "large", large);
	free(large);
}

static void in_child(long count)
{
	pid_t child = fork();

	if (!child) {
		tick(count);
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

static long stress_count;

static void *stress_thread(void *argument)
{
	uint64_t thread = (uintptr_t)argument, n;

	for (n = 0; n < (uint64_t)stress_count; n++) {
		uint64_t check = stress_check(thread, n);

		KTRACE_EVENT(blk, "stress", thread, n, KTRACE_ARG("text", stress_text(check)),
			     check);
		if (n % 256 == 255)
			usleep(50);
	}
	return NULL;
}

static void stress(long count)
{
	pthread_t threads[STRESS_THREADS];
	uintptr_t i;

	stress_count = count;
	for (i = 0; i < STRESS_THREADS; i++)
		pthread_create(&threads[i], NULL, stress_thread, (void *)i);
	for (i = 0; i < STRESS_THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* The parent ends at once, as a daemon's does. */
static void detach(long unused)
{
	(void)unused;
	if (daemon(1, 0))
		exit(EXIT_FAILURE);
}

/* A pair of plain events, as QEMU has in place of a span. */
static void pair(long ms)
{
	KTRACE_EVENT(blk, "submit", ms);
	usleep(ms * 1000);
	KTRACE_EVENT(blk, "complete", ms);
}

static void nap(long ms)
{
	usleep(ms * 1000);
}

static void quit(long status)
{
	exit((int)status);
}

static void die(long signal)
{
	raise((int)signal);
}

/* A word is NAME or NAME=NUMBER. */
static void obey(const char *word)
{
	static const struct {
		const char *name;
		void (*run)(long number);
	} commands[] = {
		{ "tick", tick },     { "request", request }, { "kinds", kinds },
		{ "values", values }, { "fork", in_child },   { "stress", stress },
		{ "sleep", nap },     { "exit", quit },	      { "raise", die },
		{ "daemon", detach }, { "pair", pair },
	};
	size_t length = strcspn(word, "="), i;

	for (i = 0; i < sizeof(commands) / sizeof(commands[0]); i++) {
		if (!strncmp(word, commands[i].name, length)) {
			commands[i].run(word[length] ? strtol(word + length + 1, NULL, 10) : 0);
			return;
		}
	}
	abort();
}

int main(int argc, char **argv)
{
	char line[256], *rest, *word;
	int i;

	for (i = 1; i < argc; i++)
		obey(argv[i]);
	for (i = 1; argc == 1 && fgets(line, sizeof(line), stdin); i++) {
		for (rest = line; (word = strtok_r(rest, " \n", &rest));)
			obey(word);
		printf("done %d\n", i);
		fflush(stdout);
	}
	return 0;
}
