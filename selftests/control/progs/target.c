// SPDX-License-Identifier: MIT
/* A traced program that takes a command a line, and answers each with a line. */
#include <ktrace.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

KTRACE_CATEGORY(blk, KTRACE_OFF);
KTRACE_CATEGORY(net, KTRACE_OFF);
KTRACE_CATEGORY(irq, KTRACE_ON);

/* What generated code has, and the macros lack. */
static struct ktrace_site declared[] = {
	KTRACE_SITE_INIT(KTRACE_SITE_INSTANT, KTRACE_SITE_VCPU, KTRACE_VALUE_UNSIGNED, "guest_exit",
			 "cpu\0trace-events\0vcpu\0\0", 1),
	KTRACE_SITE_INIT(KTRACE_SITE_INSTANT, KTRACE_SITE_UNAVAILABLE, 0, "guest_gone",
			 "old\0trace-events\0\0", 2),
};

/* A value is evaluated only if its site is on, so the answer lists the sites that are. */
static int say(const char *name)
{
	return printf("%s ", name);
}

static void fire_net(void);

static void fire(void)
{
	KTRACE_EVENT(blk, "read", KTRACE_ARG("sector", say("blk:read")));
	KTRACE_SCOPE(blk, "write", KTRACE_ARG("sector", say("blk:write")));
	KTRACE_EVENT(irq, "raise", KTRACE_ARG("line", say("irq:raise")));
	fire_net();
	if (KTRACE_ENABLED(net))
		say("net?");
}

static void fire_vcpus(void)
{
	uint64_t vcpu;

	for (vcpu = 0; vcpu < 4 && ktrace_site_is_on(&declared[0]); vcpu++)
		ktrace_emitv(&declared[0], &vcpu);
}

/* The child takes the commands until it is told to exit. */
static void hand_over(char *program)
{
	pid_t child = fork();

	if (child)
		waitpid(child, NULL, 0);
	else if (program && execl(program, program, NULL))
		_exit(127);
	printf("%d", getpid());
}

static void obey(const char *command, char *program)
{
	if (!strcmp(command, "fire"))
		fire();
	else if (!strcmp(command, "vcpus"))
		fire_vcpus();
	else if (!strcmp(command, "fork"))
		hand_over(NULL);
	else if (!strcmp(command, "spawn"))
		hand_over(program);
	else if (!strcmp(command, "seal"))
		printf("%d", ktrace_seal());
	else
		exit(strcmp(command, "exit") != 0);
}

int main(int argc, char **argv)
{
	static struct ktrace_sites set;
	char line[64];

	ktrace_sites_add(&set, declared, declared + 2);
	if (argc > 1) {
		obey(argv[1], argv[0]);
		return 0;
	}
	setvbuf(stdin, NULL, _IONBF, 0);
	printf("%d\n", getpid());
	while (!fflush(stdout) && fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		obey(line, argv[0]);
		putchar('\n');
	}
	return 0;
}

#line 1 "../hw/virtio/net.c"
static void fire_net(void)
{
	KTRACE_EVENT(net, "read", KTRACE_ARG("size", say("net:read")));
	KTRACE_COUNTER(net, "queued", KTRACE_ARG("count", say("net:queued")));
}
