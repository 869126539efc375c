// SPDX-License-Identifier: MIT
/* A traced program that shares its host with others. */
#include <ktrace.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

KTRACE_CATEGORY(Tenant, KTRACE_ON);
KTRACE_CATEGORY(Secret, KTRACE_OFF);

static void pause_at(const char *step)
{
	printf("%s\n", step);
	fflush(stdout);
	getchar();
}

static int count(long events)
{
	for (long i = 0; i < events; i++)
		KTRACE_EVENT(Tenant, "tick", i);
	return ktrace_status() != 0;
}

static int say(const char *text)
{
	KTRACE_SCOPE(Tenant, "scope", text);
	KTRACE_PRINT(Tenant, "%s", text);
	return 0;
}

static int report(void)
{
	KTRACE_EVENT(Secret, "key");
	printf("secret %s: %s\n", KTRACE_ENABLED(Secret) ? "on" : "off", ktrace_status_text());
	return ktrace_status() != 0;
}

/* Each byte on @orders is taken by one child. The first makes it attach, and the end ends it. */
static void __attribute__((noreturn)) idle_child(int orders, int done, int end)
{
	char byte = 0;

	if (write(done, &byte, 1) != 1 || read(orders, &byte, 1) != 1)
		_exit(1);
	byte = ktrace_attach() != 0;
	KTRACE_EVENT(Tenant, "own");
	_exit(write(done, &byte, 1) != 1 || read(end, &byte, 1) != 0);
}

static bool hear_from(int done, long children)
{
	char byte = 0;

	while (children-- && !byte) {
		if (read(done, &byte, 1) != 1)
			return false;
	}
	return !byte;
}

/* Pauses with @children that share one producer, and again once each has its own. */
static int idle(long children)
{
	int orders[2], done[2], end[2];

	if (pipe(orders) || pipe(done) || pipe(end))
		return 1;
	/* The children write nothing yet, so all page tables that a producer needs are still to come. */
	KTRACE_EVENT(Tenant, "shared");
	for (long i = 0; i < children; i++) {
		pid_t child = fork();

		if (child < 0)
			return 1;
		if (!child) {
			close(end[1]);
			close(orders[1]);
			idle_child(orders[0], done[1], end[0]);
		}
	}
	if (!hear_from(done[0], children))
		return 1;
	pause_at("forked");
	for (long i = 0; i < children; i++) {
		if (write(orders[1], "", 1) != 1 || !hear_from(done[0], 1))
			return 1;
	}
	pause_at("attached");
	close(end[1]);
	while (wait(NULL) > 0)
		continue;
	return 0;
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "count"))
		return count(strtol(argv[2], NULL, 10));
	if (argc == 3 && !strcmp(argv[1], "say"))
		return say(argv[2]);
	if (argc == 3 && !strcmp(argv[1], "idle"))
		return idle(strtol(argv[2], NULL, 10));
	if (argc == 3 && !strcmp(argv[1], "quiet")) {
		count(strtol(argv[2], NULL, 10));
		pause_at("written");
		return 0;
	}
	return report();
}
