// SPDX-License-Identifier: MIT
/* Floods sites as a guest would. Each command, an argument or a line, is answered with the pid. */
#include <ktrace.h>
#include <ktrace/control.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../flood.h"

KTRACE_CATEGORY(guest, KTRACE_OFF);
KTRACE_CATEGORY(vmm, KTRACE_ON);

static void kicks(void)
{
	int i;

	for (i = 0; i < FLOOD; i++)
		KTRACE_EVENT(guest, "kick", i);
}

/* One site for each way into the library. */
static void shapes(void)
{
	const char *text = "text";
	int i;

	for (i = 0; i < FLOOD; i++) {
		KTRACE_EVENT(guest, "five", i, i, i, i, i);
		KTRACE_EVENT(guest, "string", i, text);
		KTRACE_EVENT(guest, "bytes", KTRACE_BYTES(text, 2));
		KTRACE_PRINT(guest, "%.2s", text);
		KTRACE_COUNTER(guest, "counter", i);
	}
}

static void spans(void)
{
	const char *text = "text";
	int i;

	for (i = 0; i < FLOOD; i++) {
		KTRACE_SCOPE(guest, "scope", i);
		struct ktrace_span span = KTRACE_BEGIN(guest, "valued", text);

		KTRACE_END(span, i);
	}
}

/* A queue whose IDs come again, and whose requests end in the opposite order. */
static void flows(void)
{
	int i, id;

	for (i = 0; i < FLOOD; i += QUEUE_DEPTH) {
		for (id = 0; id < QUEUE_DEPTH; id++)
			KTRACE_FLOW_BEGIN(guest, "submit", id, KTRACE_ARG("request", i + id));
		for (id = QUEUE_DEPTH; id--;) {
			KTRACE_FLOW_STEP(guest, "serve", id, KTRACE_ARG("request", i + id));
			KTRACE_FLOW_END(guest, "complete", id, KTRACE_ARG("request", i + id));
		}
	}
}

static void *kicker(void *unused)
{
	kicks();
	return unused;
}

/* Two processes of two threads. */
static void crowd(void)
{
	pid_t child = fork();
	pthread_t thread;

	if (child < 0 || pthread_create(&thread, NULL, kicker, NULL))
		exit(1);
	kicks();
	pthread_join(thread, NULL);
	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
}

/* Any system call but write() kills, and so at last does _exit(). */
static void jail(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	if (ktrace_seal() || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		exit(1);
	kicks();
	_exit(0);
}

static void switch_on(void)
{
	if (ktrace_set_state("guest", -1, 0) < 0 || ktrace_set_state("guest", -1, 1) < 0)
		exit(1);
}

static void obey(const char *command)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} commands[] = {
		{ "kicks", kicks },	 { "shapes", shapes }, { "spans", spans },
		{ "flows", flows },	 { "crowd", crowd },   { "jail", jail },
		{ "switch", switch_on },
	};
	size_t i;

	KTRACE_EVENT(vmm, "command", command);
	for (i = 0; i < sizeof(commands) / sizeof(*commands); i++) {
		if (!strcmp(command, commands[i].name))
			commands[i].run();
	}
	printf("%d\n", getpid());
	fflush(stdout);
}

int main(int argc, char **argv)
{
	char line[64];
	int i;

	for (i = 1; i < argc; i++)
		obey(argv[i]);
	while (argc == 1 && fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		obey(line);
	}
	return 0;
}
